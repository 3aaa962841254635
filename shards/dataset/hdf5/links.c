/* Walks a file's links. */
#include "dataset/hdf5/links.h"

#include <fnmatch.h>
#include <string.h>

#include "base/file.h"

typedef struct walk {
    const char *parent, *pattern;
    shl_bytes *paths;
    shl_error failure;
} walk;

static H5I_type_t kind_of(hid_t place, const char *name) {
    hid_t object = H5Oopen(place, name, H5P_DEFAULT);
    if (object < 0)
        return H5I_BADID;
    H5I_type_t kind = H5Iget_type(object);
    H5Oclose(object);
    return kind;
}

static void add(walk *w, const char *name) {
    shl_bytes_put(w->paths, w->parent, strlen(w->parent));
    shl_bytes_put(w->paths, "/", 1);
    shl_bytes_put_text(w->paths, name);
}

/* A link that leads nowhere may have been a group of samples. */
static herr_t match(hid_t place, const char *name, const H5L_info_t *link, void *context) {
    walk *w = context;
    if (fnmatch(w->pattern, name, 0) != 0)
        return 0;
    H5I_type_t kind = kind_of(place, name);
    if (kind == H5I_GROUP)
        add(w, name);
    if (kind != H5I_BADID)
        return 0;
    SHL_WITHIN(SHL_FAIL_H5(&w->failure, "open it"), &w->failure, "%s/%s: ", w->parent, name);
    return 1;
}

static shl_status match_level(hid_t file, const shl_bytes *parents, walk *w, shl_error *error) {
    for (shl_cursor in = {parents->data, parents->size}; in.left;) {
        w->parent = shl_cursor_text(&in);
        herr_t result = H5Literate_by_name(file, *w->parent ? w->parent : "/", H5_INDEX_NAME,
                                           H5_ITER_INC, NULL, match, w, H5P_DEFAULT);
        if (result != 0)
            return result > 0 ? shl_error_copy(error, &w->failure)
                              : SHL_FAIL_H5(error, "list its groups");
    }
    return SHL_OK;
}

shl_status shl_h5_match_groups(hid_t file, const char *pattern, shl_bytes *groups,
                               shl_error *error) {
    groups->size = 0;
    shl_bytes_put_text(groups, "");
    for (const char *at = pattern + strspn(pattern, "/"); *at; at += strspn(at, "/")) {
        shl_path level;
        int length = (int)strcspn(at, "/");
        SHL_TRY(shl_path_format(&level, error, "%.*s", length, at));
        at += length;
        shl_bytes parents = *groups;
        *groups = (shl_bytes){.failed = parents.failed};
        shl_status status = match_level(file, &parents, &(walk){NULL, level.text, groups}, error);
        shl_bytes_free(&parents);
        SHL_TRY(status);
    }
    if (groups->failed)
        return SHL_FAIL_MEMORY(error);
    return groups->size ? SHL_OK : SHL_FAIL(error, SHL_ERR_DATA, "no group matches %s", pattern);
}

static herr_t note_link(hid_t place, const char *name, const H5L_info_t *link, void *context) {
    H5I_type_t kind = kind_of(place, name);
    if (kind != H5I_DATATYPE)
        add((walk *)context + (kind == H5I_GROUP), name);
    return 0;
}

shl_status shl_h5_list_links(hid_t file, shl_bytes *leaves, shl_bytes *groups, shl_error *error) {
    walk lists[] = {{"", NULL, leaves}, {"", NULL, groups}};
    if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note_link, lists) < 0)
        return SHL_FAIL_H5(error, "list its datasets");
    return leaves->failed || groups->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

/* A path is a file, a folder of HDF5 files, or a pattern. Each gives its files in the order of the
 * bytes of their names, whatever the locale. */
#include "dataset/described/listing.h"

#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "source/source.h"

static void add(shl_bytes *listing, uint64_t owner, const char *path) {
    shl_bytes_put_u64(listing, owner);
    shl_bytes_put_text(listing, path);
}

static bool is_named_like_hdf5(const char *name) {
    static const char *const endings[] = {".h5", ".hdf5", ".hdf", ".he5", ".nc", ".nc4", ".mat"};
    const char *dot = *name == '.' ? NULL : strrchr(name, '.');
    for (size_t i = 0; dot && i < SHL_COUNT(endings); i++)
        if (strcasecmp(dot, endings[i]) == 0)
            return true;
    return false;
}

static shl_status add_folder(const char *folder, uint64_t owner, shl_bytes *listing,
                             shl_error *error) {
    shl_listing entries;
    SHL_TRY(shl_folder_list(folder, &entries, error));
    size_t before = listing->size;
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    shl_status status = SHL_OK;
    for (int i = 0; i < entries.count && status == SHL_OK; i++) {
        shl_path path;
        status = shl_path_format(&path, error, "%s%s%s", folder, slash, entries.entries[i]->d_name);
        if (status == SHL_OK && is_named_like_hdf5(entries.entries[i]->d_name))
            add(listing, owner, path.text);
    }
    shl_listing_free(&entries);
    if (status == SHL_OK && listing->size == before && !listing->failed)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "%s: no file in it is named like HDF5; name them by a pattern", folder);
    return status;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static shl_status add_matches(const char *pattern, uint64_t owner, shl_bytes *listing,
                              shl_error *error) {
    glob_t matches = {0};
    int result = glob(pattern, GLOB_NOSORT, NULL, &matches);
    if (result == 0)
        qsort(matches.gl_pathv, matches.gl_pathc, sizeof(char *), compare_names);
    for (size_t i = 0; result == 0 && i < matches.gl_pathc; i++)
        add(listing, owner, matches.gl_pathv[i]);
    globfree(&matches);
    if (result == GLOB_NOSPACE)
        return SHL_FAIL_MEMORY(error);
    return result ? SHL_FAIL(error, SHL_ERR_IO, "%s: no file matches", pattern) : SHL_OK;
}

shl_status shl_list_path(const char *path, uint64_t owner, shl_bytes *listing, shl_error *error) {
    struct stat about;
    if (!path)
        return SHL_FAIL_NULL(error);
    bool is_path = shl_address_is_path(path);
    if (is_path && stat(path, &about) != 0)
        SHL_TRY(strpbrk(path, "*?[") ? add_matches(path, owner, listing, error)
                                     : SHL_FAIL_ERRNO(error, "%s", path));
    else if (is_path && S_ISDIR(about.st_mode))
        SHL_TRY(add_folder(path, owner, listing, error));
    else
        add(listing, owner, path);
    return listing->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

shl_status shl_list_files(const char *const *paths, size_t count, const shl_description *d,
                          shl_bytes *listing, shl_error *error) {
    for (size_t i = 0; i < count; i++)
        SHL_TRY(shl_list_path(paths[i], SHL_ANY_VARIABLE, listing, error));
    for (size_t s = 0; s < d->variable_count; s++)
        if (d->variables[s].files)
            SHL_TRY(shl_list_path(d->variables[s].files, s, listing, error));
    return SHL_OK;
}

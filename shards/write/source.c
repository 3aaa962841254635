/* Walks class folders. */
#include "write/source.h"

#include <dirent.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/size.h"

typedef struct walk {
    shl_source *source;
    shl_path path;      /* of the entry at hand */
    size_t root_length; /* with its slash */
    const char *class_name;
    int64_t label; /* -1: the other dataset lacks this class */
} walk;

/* The folders above, by which a link that leads back up is known. */
typedef struct ancestor {
    dev_t device;
    ino_t inode;
    const struct ancestor *parent;
} ancestor;

/* Pictures that cannot be read yet count too: they must be refused by name, not left out. */
static bool is_named_like_a_picture(const char *name) {
    static const char *const endings[] = {".jpg",  ".jpeg", ".jpe",  ".jfif", ".png",
                                          ".ppm",  ".pgm",  ".bmp",  ".tif",  ".tiff",
                                          ".webp", ".gif",  ".heic", ".avif"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < SHL_COUNT(endings); i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    return false;
}

static bool is_hidden(const char *name) {
    return name[0] == '.' || strcmp(name, "__MACOSX") == 0;
}

/* Sets the path to an entry of the folder that its first `length` bytes name. */
static shl_status step_to(walk *w, size_t length, const char *name, shl_error *error) {
    w->path.text[length] = '\0';
    if (length + strlen(name) + 2 > sizeof w->path.text)
        return SHL_FAIL(error, SHL_ERR_IO, "%.200s...: the path is too long", w->path.text);
    w->path.text[length] = '/';
    memcpy(w->path.text + length + 1, name, strlen(name) + 1);
    return SHL_OK;
}

/* Asks the file system only if the listing does not tell, which spares a metadata server. */
static bool is_folder(const walk *w, const struct dirent *entry) {
    struct stat about;
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return stat(w->path.text, &about) == 0 && S_ISDIR(about.st_mode);
}

static shl_status add_picture(walk *w, shl_error *error) {
    if (w->label < 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "%s: the dataset of --classes-from has no class %s",
                        w->path.text, w->class_name);
    shl_source_item item = {w->source->names.size, w->label};
    shl_bytes_put_text(&w->source->names, w->path.text + w->root_length);
    shl_bytes_put(&w->source->items, &item, sizeof item);
    return SHL_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds the depth */
static shl_status add_folder(walk *w, const ancestor *parent, shl_error *error) {
    struct stat about;
    if (stat(w->path.text, &about) != 0)
        return SHL_FAIL_ERRNO(error, "%s", w->path.text);
    for (const ancestor *above = parent; above; above = above->parent)
        if (above->device == about.st_dev && above->inode == about.st_ino)
            return SHL_FAIL(error, SHL_ERR_DATA, "%s: this link leads in a circle; remove it",
                            w->path.text);
    const ancestor self = {about.st_dev, about.st_ino, parent};

    shl_listing listing;
    shl_status status = shl_folder_list(w->path.text, &listing, error);
    size_t length = strlen(w->path.text);
    for (int i = 0; status == SHL_OK && i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        status = step_to(w, length, name, error);
        if (status != SHL_OK)
            break;
        if (!is_hidden(name) && is_folder(w, listing.entries[i]))
            status = add_folder(w, &self, error);
        else if (!is_hidden(name) && is_named_like_a_picture(name))
            status = add_picture(w, error);
        else
            w->source->passed_over++;
    }
    shl_listing_free(&listing);
    return status;
}

static int64_t find_class(const shl_dataset_info *dataset, const char *name) {
    for (size_t i = 0; i < dataset->class_count; i++)
        if (strcmp(dataset->classes[i], name) == 0)
            return (int64_t)i;
    return -1;
}

static shl_status add_classes(walk *w, const shl_listing *listing,
                              const shl_dataset_info *labels_like, shl_error *error) {
    for (size_t i = 0; labels_like && i < labels_like->class_count; i++)
        shl_bytes_put_text(&w->source->classes, labels_like->classes[i]);
    int64_t folders = 0;
    for (int i = 0; i < listing->count; i++) {
        w->class_name = listing->entries[i]->d_name;
        SHL_TRY(step_to(w, w->root_length - 1, w->class_name, error));
        if (is_hidden(w->class_name) || !is_folder(w, listing->entries[i])) {
            w->source->passed_over++;
            continue;
        }
        if (!labels_like)
            shl_bytes_put_text(&w->source->classes, w->class_name);
        w->label = labels_like ? find_class(labels_like, w->class_name) : folders++;
        SHL_TRY(add_folder(w, NULL, error));
    }
    return SHL_OK;
}

shl_status shl_source_scan(shl_source *source, const char *folder,
                           const shl_dataset_info *labels_like, shl_error *error) {
    walk w = {.source = source, .root_length = strlen(folder) + 1};
    SHL_TRY(shl_path_format(&w.path, error, "%s", folder));
    shl_listing listing;
    SHL_TRY(shl_folder_list(folder, &listing, error));
    shl_status status = add_classes(&w, &listing, labels_like, error);
    shl_listing_free(&listing);
    SHL_TRY(status);
    if (source->classes.failed || source->names.failed || source->items.failed)
        return SHL_FAIL_MEMORY(error);
    if (shl_source_count(source) == 0)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "%s: no pictures in class folders; the layout is SOURCE/CLASS/picture.jpg",
                        folder);
    return SHL_OK;
}

void shl_source_free(shl_source *source) {
    shl_bytes_free(&source->classes);
    shl_bytes_free(&source->names);
    shl_bytes_free(&source->items);
}

/* Writing, checking and replacing the copies. */
#include "stage/depot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "format/file_hash.h"
#include "stage/marks.h"

#define WORK SHL_STAGED_NAME "/work"
#define TOKEN SHL_STAGED_NAME "/token"

static shl_status path_in(shl_path *path, const char *folder, const char *name, shl_error *error) {
    return shl_path_format(path, error, "%s/%s", folder, name);
}

static shl_status work_path(shl_path *path, const shl_depot *d, size_t item, shl_error *error) {
    return shl_path_format(path, error, "%s/" WORK "/%" PRIu64 "-%zu", d->folder, d->node, item);
}

shl_status shl_depot_open(shl_depot *d, const shl_cargo *cargo, const char *folder, uint64_t node,
                          shl_error *error) {
    *d = (shl_depot){cargo, folder, node, -1, .missing = calloc(cargo->count, sizeof *d->missing)};
    if (!d->missing)
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_folder_make(folder, error));
    shl_path real;
    d->descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (d->descriptor < 0 || !realpath(folder, real.text))
        return SHL_FAIL_ERRNO(error, "%s", folder);
    size_t length = strlen(real.text);
    for (const shl_item *item = cargo->items; item < cargo->items + cargo->count; item++)
        if (strncmp(item->path, real.text, length) == 0 &&
            strrchr(item->path, '/') == item->path + length)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%s cannot be staged onto itself", item->path);
    return SHL_OK;
}

static shl_status check_free(const shl_depot *d, const shl_item *item, shl_error *error) {
    if (!item->name || shl_mark_read(d->folder, item->name, &(uint64_t){0}) != SHL_FOREIGN)
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_IO,
                    "%s/%s was not staged, or has been changed since; remove it, or name a new "
                    "folder on each node's own disk",
                    d->folder, item->name);
}

/* Where the file system has no locks, it goes on without. */
shl_status shl_depot_try_to_lock(shl_depot *d, uint64_t token, shl_error *error) {
    if (flock(d->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return SHL_OK;
    SHL_TRY(check_free(d, &d->cargo->manifest, error));
    for (size_t i = 0; i < d->cargo->count; i++)
        SHL_TRY(check_free(d, &d->cargo->items[i], error));
    d->has_lock = true;
    shl_path path;
    SHL_TRY(path_in(&path, d->folder, WORK, error));
    SHL_TRY(shl_folder_make(path.text, error));
    SHL_TRY(path_in(&path, d->folder, SHL_MARKS, error));
    SHL_TRY(shl_folder_make(path.text, error));
    SHL_TRY(path_in(&path, d->folder, TOKEN, error));
    return shl_file_write(path.text, &token, sizeof token, false, error);
}

bool shl_depot_is_ours(const shl_depot *d, uint64_t token) {
    shl_path path;
    shl_bytes stored = {0};
    bool is_ours = d->has_lock ||
                   (path_in(&path, d->folder, TOKEN, NULL) == SHL_OK &&
                    shl_file_read(path.text, sizeof token, &stored, NULL) == SHL_OK &&
                    stored.size == sizeof token && memcmp(stored.data, &token, sizeof token) == 0);
    shl_bytes_free(&stored);
    return is_ours;
}

void shl_depot_unlock(shl_depot *d) {
    flock(d->descriptor, LOCK_UN);
    d->has_lock = false;
}

static bool has_copy(const shl_depot *d, const shl_item *item) {
    uint64_t key;
    return shl_mark_read(d->folder, item->name, &key) == SHL_STAGED && key == item->key;
}

static void remove_if_unwanted(const shl_depot *d, const char *name) {
    const shl_item *item = shl_cargo_find(d->cargo, name);
    if (!item || !shl_item_is_for(item, d->node) || !has_copy(d, item))
        shl_mark_remove(d->folder, name);
}

static void remove_work(const shl_depot *d, const char *name) {
    shl_path path;
    if (shl_path_format(&path, NULL, "%s/" WORK "/%s", d->folder, name) == SHL_OK)
        unlink(path.text);
}

static shl_status for_each_in(const shl_depot *d, const char *folder,
                              void (*visit)(const shl_depot *, const char *), shl_error *error) {
    shl_path path;
    shl_listing listing;
    SHL_TRY(path_in(&path, d->folder, folder, error));
    SHL_TRY(shl_folder_list(path.text, &listing, error));
    for (int i = 0; i < listing.count; i++)
        visit(d, listing.entries[i]->d_name);
    shl_listing_free(&listing);
    return SHL_OK;
}

shl_status shl_depot_clear(shl_depot *d, shl_error *error) {
    if (!d->has_lock)
        return SHL_OK;
    remove_if_unwanted(d, SHL_MANIFEST_NAME);
    SHL_TRY(for_each_in(d, SHL_MARKS, remove_if_unwanted, error));
    return for_each_in(d, WORK, remove_work, error);
}

static bool is_intact_shard(const shl_item *item, const char *path) {
    int fd;
    uint64_t size, hash;
    if (shl_file_open(path, &fd, &size, NULL) != SHL_OK)
        return false;
    bool is_intact = shl_file_hash(fd, size, &hash, NULL) == SHL_OK && hash == item->key;
    close(fd);
    return is_intact;
}

void shl_depot_check(shl_depot *d, size_t number) {
    const shl_item *item = &d->cargo->items[number];
    if (!shl_item_is_for(item, d->node))
        return;
    shl_path path;
    bool is_there = has_copy(d, item) && path_in(&path, d->folder, item->name, NULL) == SHL_OK &&
                    (!shl_cargo_has_shards(d->cargo) || is_intact_shard(item, path.text));
    d->missing[number] = is_there ? 0 : item->size + 1;
}

/* Bales of as many files as there are nodes come in turn, so none of those is kept open. */
shl_status shl_depot_store(shl_depot *d, const shl_bale *bale, const void *bytes,
                           shl_error *error) {
    uint64_t *missing = &d->missing[bale->item];
    if (*missing == 0)
        return SHL_OK;
    shl_path path;
    SHL_TRY(work_path(&path, d, bale->item, error));
    int fd = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return SHL_FAIL_ERRNO(error, "%s: cannot create", path.text);
    shl_status status = shl_write_at(fd, bytes, bale->size, bale->offset, error);
    bool is_full = status != SHL_OK && (errno == ENOSPC || errno == EDQUOT);
    status = shl_file_finish(fd, path.text, false, status, error);
    if (is_full)
        shl_error_append(error, "; --parts gives each node only its part");
    if ((*missing -= bale->size) == 1)
        shl_bytes_put(&d->whole, &bale->item, sizeof bale->item);
    return status == SHL_OK && d->whole.failed ? SHL_FAIL_MEMORY(error) : status;
}

/* No hash would show what a crash loses of other files, so they go to the disk first. */
static shl_status finish(shl_depot *d, size_t number, shl_error *error) {
    const shl_item *item = &d->cargo->items[number];
    shl_path path;
    SHL_TRY(work_path(&path, d, number, error));
    if (!shl_cargo_has_shards(d->cargo))
        SHL_TRY(
            shl_file_finish(open(path.text, O_WRONLY | O_CLOEXEC), path.text, true, SHL_OK, error));
    else if (!is_intact_shard(item, path.text))
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "%s: its copy does not match the manifest; `shardline verify` tells "
                        "whether the source is damaged",
                        item->path);
    SHL_TRY(shl_mark_and_move(d->folder, item, path.text, error));
    d->missing[number] = 0;
    return SHL_OK;
}

shl_status shl_depot_finish(shl_depot *d, shl_error *error) {
    for (size_t i = 0; i < d->whole.size / sizeof i; i++)
        SHL_TRY(finish(d, ((const size_t *)d->whole.data)[i], error));
    d->whole.size = 0;
    return SHL_OK;
}

shl_status shl_depot_commit(shl_depot *d, shl_error *error) {
    const shl_cargo *cargo = d->cargo;
    if (!shl_cargo_has_shards(cargo) || !d->has_lock)
        return SHL_OK;
    shl_path path;
    SHL_TRY(work_path(&path, d, cargo->count, error));
    SHL_TRY(shl_file_write(path.text, cargo->manifest_bytes, cargo->manifest.size, false, error));
    return shl_mark_and_move(d->folder, &cargo->manifest, path.text, error);
}

void shl_depot_close(shl_depot *d) {
    if (!d->cargo)
        return;
    shl_path path;
    for (size_t i = 0; d->missing && i < d->cargo->count; i++)
        if (d->missing[i] && work_path(&path, d, i, NULL) == SHL_OK)
            unlink(path.text);
    if (d->descriptor >= 0)
        close(d->descriptor);
    free(d->missing);
    shl_bytes_free(&d->whole);
}

/* Writing, checking and replacing the copies. */
#include "stage/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "dataset/packed/file_hash.h"
#include "stage/marks.h"

#define WORK SHL_STAGED_NAME "/work"
#define TOKEN SHL_STAGED_NAME "/token"

static shl_status path_in(shl_path *path, const char *folder, const char *name, shl_error *error) {
    return shl_path_format(path, error, "%s/%s", folder, name);
}

static shl_status work_path(shl_path *path, const shl_stage_folder *f, size_t item,
                            shl_error *error) {
    return shl_path_format(path, error, "%s/" WORK "/%" PRIu64 "-%zu", f->path, f->node, item);
}

shl_status shl_stage_folder_open(shl_stage_folder *f, const shl_stage_plan *plan,
                                 const char *folder, uint64_t node, shl_error *error) {
    *f = (shl_stage_folder){plan, folder, node, -1,
                            .missing = calloc(plan->count, sizeof *f->missing)};
    if (!f->missing)
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_folder_make(folder, error));
    shl_path real;
    f->descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (f->descriptor < 0 || !realpath(folder, real.text))
        return SHL_FAIL_ERRNO(error, "%s", folder);
    size_t length = strlen(real.text);
    for (const shl_stage_item *item = plan->items; item < plan->items + plan->count; item++)
        if (strncmp(item->path, real.text, length) == 0 && item->path[length] == '/' &&
            (strrchr(item->path, '/') == item->path + length ||
             strcmp(item->path + length + 1, item->name) == 0))
            return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%s cannot be staged onto itself", item->path);
    return SHL_OK;
}

static shl_status check_free(const shl_stage_folder *f, const shl_stage_item *item,
                             shl_error *error) {
    if (!item->name || shl_mark_read(f->path, item->name, &(uint64_t){0}) != SHL_FOREIGN)
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_IO,
                    "%s/%s was not staged, or has been changed since; remove it, or name a new "
                    "folder on each node's own disk",
                    f->path, item->name);
}

/* Where the file system has no locks, it goes on without. */
shl_status shl_stage_folder_try_to_lock(shl_stage_folder *f, uint64_t token, shl_error *error) {
    if (flock(f->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return SHL_OK;
    SHL_TRY(check_free(f, &f->plan->manifest, error));
    for (size_t i = 0; i < f->plan->count; i++)
        SHL_TRY(check_free(f, &f->plan->items[i], error));
    f->has_lock = true;
    shl_path path;
    SHL_TRY(path_in(&path, f->path, WORK, error));
    SHL_TRY(shl_folder_make(path.text, error));
    SHL_TRY(path_in(&path, f->path, SHL_MARKS, error));
    SHL_TRY(shl_folder_make(path.text, error));
    SHL_TRY(path_in(&path, f->path, TOKEN, error));
    return shl_file_write(path.text, &token, sizeof token, false, error);
}

bool shl_stage_folder_is_ours(const shl_stage_folder *f, uint64_t token) {
    shl_path path;
    shl_bytes stored = {0};
    bool is_ours = f->has_lock ||
                   (path_in(&path, f->path, TOKEN, NULL) == SHL_OK &&
                    shl_file_read(path.text, sizeof token, &stored, NULL) == SHL_OK &&
                    stored.size == sizeof token && memcmp(stored.data, &token, sizeof token) == 0);
    shl_bytes_free(&stored);
    return is_ours;
}

void shl_stage_folder_unlock(shl_stage_folder *f) {
    flock(f->descriptor, LOCK_UN);
    f->has_lock = false;
}

static bool has_copy(const shl_stage_folder *f, const shl_stage_item *item) {
    uint64_t key;
    return shl_mark_read(f->path, item->name, &key) == SHL_STAGED && key == item->key;
}

/* A Zarr array opens without its chunks, so its metadata is there only while all of those are. */
static bool comes_last(const shl_stage_item *item) {
    const char *slash = strrchr(item->name, '/');
    return slash && (strcmp(slash, "/.zarray") == 0 || strcmp(slash, "/zarr.json") == 0);
}

static void remove_if_unwanted(const shl_stage_folder *f, const char *name) {
    const shl_stage_item *item = shl_stage_plan_find(f->plan, name);
    if (!item || !shl_stage_item_is_for(item, f->node) || !has_copy(f, item))
        shl_mark_remove(f->path, name);
}

static void remove_work(const shl_stage_folder *f, const char *name) {
    shl_path path;
    if (shl_path_format(&path, NULL, "%s/" WORK "/%s", f->path, name) == SHL_OK)
        unlink(path.text);
}

/* Each file within `folder`/`inner`, at any depth, by its path from `folder`. */
/* NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds the depth */
static shl_status for_each_in(const shl_stage_folder *f, const char *folder, const char *inner,
                              void (*visit)(const shl_stage_folder *, const char *),
                              shl_error *error) {
    shl_path path;
    shl_listing listing;
    struct stat about;
    SHL_TRY(shl_path_format(&path, error, "%s/%s/%s", f->path, folder, inner));
    if (*inner && (lstat(path.text, &about) != 0 || !S_ISDIR(about.st_mode))) {
        visit(f, inner);
        return SHL_OK;
    }
    SHL_TRY(shl_folder_list(path.text, &listing, error));
    shl_status status = SHL_OK;
    for (int i = 0; i < listing.count && status == SHL_OK; i++)
        if ((status = shl_path_format(&path, error, "%s%s%s", inner, *inner ? "/" : "",
                                      listing.entries[i]->d_name)) == SHL_OK)
            status = for_each_in(f, folder, path.text, visit, error);
    shl_listing_free(&listing);
    return status;
}

shl_status shl_stage_folder_clear(shl_stage_folder *f, shl_error *error) {
    if (!f->has_lock)
        return SHL_OK;
    remove_if_unwanted(f, SHL_MANIFEST_NAME);
    const shl_stage_item *items = f->plan->items, *end = items + f->plan->count, *lacking = items;
    while (lacking < end && has_copy(f, lacking))
        lacking++;
    for (const shl_stage_item *item = items; lacking < end && item < end; item++)
        if (comes_last(item))
            shl_mark_remove(f->path, item->name);
    SHL_TRY(for_each_in(f, SHL_MARKS, "", remove_if_unwanted, error));
    return for_each_in(f, WORK, "", remove_work, error);
}

static bool is_intact_shard(const shl_stage_item *item, const char *path) {
    uint64_t size, hash;
    return shl_file_hash_at(path, &size, &hash, NULL) == SHL_OK && hash == item->key;
}

void shl_stage_folder_check(shl_stage_folder *f, size_t number) {
    const shl_stage_item *item = &f->plan->items[number];
    if (!shl_stage_item_is_for(item, f->node))
        return;
    shl_path path;
    bool is_there = has_copy(f, item) && path_in(&path, f->path, item->name, NULL) == SHL_OK &&
                    (!shl_stage_plan_has_shards(f->plan) || is_intact_shard(item, path.text));
    f->missing[number] = is_there ? 0 : item->size + 1;
}

/* Chunks of as many files as there are nodes come in turn, so none of those is kept open. */
shl_status shl_stage_folder_store(shl_stage_folder *f, const shl_stage_chunk *chunk,
                                  const void *bytes, shl_error *error) {
    uint64_t *missing = &f->missing[chunk->item];
    if (*missing == 0)
        return SHL_OK;
    shl_path path;
    SHL_TRY(work_path(&path, f, chunk->item, error));
    int fd = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return SHL_FAIL_ERRNO(error, "%s: cannot create", path.text);
    shl_status status = shl_write_at(fd, bytes, chunk->size, chunk->offset, error);
    bool is_full = status != SHL_OK && (errno == ENOSPC || errno == EDQUOT);
    status = shl_file_finish(fd, path.text, false, status, error);
    if (is_full)
        shl_error_append(error, "; --parts gives each node only its part");
    if ((*missing -= chunk->size) == 1 && !comes_last(&f->plan->items[chunk->item]))
        shl_bytes_put(&f->whole, &chunk->item, sizeof chunk->item);
    return status == SHL_OK && f->whole.failed ? SHL_FAIL_MEMORY(error) : status;
}

/* No hash would show what a crash loses of other files, so they go to the disk first. */
static shl_status finish(shl_stage_folder *f, size_t number, shl_error *error) {
    const shl_stage_item *item = &f->plan->items[number];
    shl_path path;
    SHL_TRY(work_path(&path, f, number, error));
    if (!shl_stage_plan_has_shards(f->plan))
        SHL_TRY(
            shl_file_finish(open(path.text, O_WRONLY | O_CLOEXEC), path.text, true, SHL_OK, error));
    else if (!is_intact_shard(item, path.text))
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "%s: its copy does not match the manifest; `shardline verify` tells "
                        "whether the source is damaged",
                        item->path);
    SHL_TRY(shl_mark_and_move(f->path, item, path.text, error));
    f->missing[number] = 0;
    return SHL_OK;
}

shl_status shl_stage_folder_finish(shl_stage_folder *f, shl_error *error) {
    for (size_t i = 0; i < f->whole.size / sizeof i; i++)
        SHL_TRY(finish(f, ((const size_t *)f->whole.data)[i], error));
    f->whole.size = 0;
    return SHL_OK;
}

shl_status shl_stage_folder_commit(shl_stage_folder *f, shl_error *error) {
    const shl_stage_plan *plan = f->plan;
    for (size_t i = 0; i < plan->count; i++)
        if (f->missing[i] == 1 && comes_last(&plan->items[i]))
            SHL_TRY(finish(f, i, error));
    if (!shl_stage_plan_has_shards(plan) || !f->has_lock)
        return SHL_OK;
    shl_path path;
    SHL_TRY(work_path(&path, f, plan->count, error));
    SHL_TRY(shl_file_write(path.text, plan->manifest_bytes, plan->manifest.size, false, error));
    return shl_mark_and_move(f->path, &plan->manifest, path.text, error);
}

void shl_stage_folder_close(shl_stage_folder *f) {
    if (!f->plan)
        return;
    shl_path path;
    for (size_t i = 0; f->missing && i < f->plan->count; i++)
        if (f->missing[i] && work_path(&path, f, i, NULL) == SHL_OK)
            unlink(path.text);
    if (f->descriptor >= 0)
        close(f->descriptor);
    free(f->missing);
    shl_bytes_free(&f->whole);
}

/* Writing, checking and replacing the copies. */
#include "stage/depot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/file_hash.h"
#include "format/manifest.h"

/* A folder that has this holds only copies, which may be replaced. */
#define MARK ".staged"

static shl_status path_in(shl_path *path, const char *folder, const char *name, shl_error *error) {
    return shl_path_format(path, error, "%s/%s", folder, name);
}

static bool exists_in(const char *folder, const char *name) {
    shl_path path;
    struct stat about;
    return path_in(&path, folder, name, NULL) == SHL_OK && lstat(path.text, &about) == 0;
}

static void remove_from(const char *folder, const char *name) {
    shl_path path;
    if (path_in(&path, folder, name, NULL) == SHL_OK)
        unlink(path.text);
}

static shl_status claim(const shl_depot *d, shl_error *error) {
    if (exists_in(d->folder, MARK))
        return SHL_OK;
    const char *taken = exists_in(d->folder, SHL_MANIFEST_NAME) ? SHL_MANIFEST_NAME : NULL;
    for (size_t i = 0; !taken && i < d->cargo->count; i++)
        taken = exists_in(d->folder, d->cargo->items[i].name) ? d->cargo->items[i].name : NULL;
    if (taken)
        return SHL_FAIL(error, SHL_ERR_IO,
                        "%s has a %s that was not staged; name a new folder, on each node's own disk",
                        d->folder, taken);
    shl_path mark;
    SHL_TRY(path_in(&mark, d->folder, MARK, error));
    return shl_file_write(mark.text, "", 0, false, error);
}

static void remove_work(const char *work) {
    shl_listing files = {0};
    shl_folder_list(work, &files, NULL);
    for (int i = 0; i < files.count; i++)
        remove_from(work, files.entries[i]->d_name);
    shl_listing_free(&files);
    rmdir(work);
}

/* A descriptor that holds the folder's lock, or -1. */
static int lock_folder(const char *path, int how) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, how) != 0 && errno == EWOULDBLOCK) {
        close(fd);
        return -1;
    }
    return fd;
}

/* Takes away what killed runs left on this host, and the shards of another dataset. */
static shl_status clear_out(const shl_depot *d, const char *work_prefix, shl_error *error) {
    shl_path path;
    shl_bytes theirs = {0};
    shl_value ours = d->cargo->manifest;
    SHL_TRY(path_in(&path, d->folder, SHL_MANIFEST_NAME, error));
    bool is_other = exists_in(d->folder, SHL_MANIFEST_NAME) &&
                    (shl_file_read(path.text, ours.size, &theirs, NULL) != SHL_OK ||
                     theirs.size != ours.size || memcmp(theirs.data, ours.data, ours.size) != 0);
    shl_bytes_free(&theirs);
    if (is_other)
        unlink(path.text);
    shl_listing listing;
    SHL_TRY(shl_folder_list(d->folder, &listing, error));
    for (int i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        if (is_other && shl_is_shard_name(name, &(uint64_t){0}))
            remove_from(d->folder, name);
        int fd = strncmp(name, work_prefix, strlen(work_prefix)) == 0 &&
                         path_in(&path, d->folder, name, NULL) == SHL_OK
                     ? lock_folder(path.text, LOCK_EX | LOCK_NB)
                     : -1;
        if (fd >= 0) {
            remove_work(path.text);
            close(fd);
        }
    }
    shl_listing_free(&listing);
    return SHL_OK;
}

static shl_status prepare(shl_depot *d, uint64_t host, shl_error *error) {
    char prefix[32];
    snprintf(prefix, sizeof prefix, ".staging-%016" PRIx64 "-", host);
    SHL_TRY(claim(d, error));
    SHL_TRY(clear_out(d, prefix, error));
    SHL_TRY(shl_path_format(&d->work, error, "%s/%sXXXXXX", d->folder, prefix));
    if (!mkdtemp(d->work.text) || (d->work_lock = lock_folder(d->work.text, LOCK_EX)) < 0)
        return SHL_FAIL_ERRNO(error, "%s: cannot write there", d->folder);
    return SHL_OK;
}

/* A shard is known by its hash, and another file by its size and time. */
static bool is_copy(const shl_depot *d, const shl_item *item, const char *path) {
    int fd;
    uint64_t size, hash;
    struct stat about;
    if (shl_file_open(path, &fd, &size, NULL) != SHL_OK)
        return false;
    bool is_same = size == item->size &&
                   (d->cargo->manifest.size
                        ? shl_file_hash(fd, size, &hash, NULL) == SHL_OK && hash == item->hash
                        : fstat(fd, &about) == 0 && (uint64_t)about.st_mtime == item->seconds &&
                              (uint64_t)about.st_mtim.tv_nsec == item->nanoseconds);
    close(fd);
    return is_same;
}

shl_status shl_depot_open(shl_depot *d, const shl_cargo *cargo, const char *folder, uint64_t node,
                          uint64_t host, shl_error *error) {
    *d = (shl_depot){cargo, folder, .missing = calloc(cargo->count, sizeof *d->missing)};
    if (!d->missing)
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_folder_make(folder, error));
    int lock = lock_folder(folder, LOCK_EX); /* against another job that is as far as this */
    shl_status status = lock < 0 ? SHL_FAIL_ERRNO(error, "%s", folder) : prepare(d, host, error);
    if (lock >= 0)
        close(lock);
    for (size_t i = 0; status == SHL_OK && i < cargo->count; i++) {
        const shl_item *item = &cargo->items[i];
        shl_path path;
        status = path_in(&path, folder, item->name, error);
        if (status == SHL_OK && shl_item_is_for(item, node) && !is_copy(d, item, path.text))
            d->missing[i] = item->size + 1;
    }
    return status;
}

static shl_status move_out(const shl_depot *d, const char *from, const char *name,
                           shl_error *error) {
    shl_path to;
    SHL_TRY(path_in(&to, d->folder, name, error));
    return rename(from, to.text) == 0 ? SHL_OK : SHL_FAIL_ERRNO(error, "%s", to.text);
}

static shl_status finish(const shl_depot *d, const shl_item *item, const char *path,
                         shl_error *error) {
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {(time_t)item->seconds, (long)item->nanoseconds}};
    if (!d->cargo->manifest.size)
        utimensat(AT_FDCWD, path, times, 0);
    else if (!is_copy(d, item, path))
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "%s: its copy does not match the manifest; `shardline verify` tells "
                        "whether the source is damaged",
                        item->path);
    return move_out(d, path, item->name, error);
}

/* Bales of as many files as there are nodes come in turn, so none of those is kept open. */
shl_status shl_depot_store(shl_depot *d, const shl_bale *bale, const void *bytes,
                           shl_error *error) {
    const shl_item *item = &d->cargo->items[bale->item];
    uint64_t *missing = &d->missing[bale->item];
    if (*missing == 0)
        return SHL_OK;
    shl_path path;
    SHL_TRY(path_in(&path, d->work.text, item->name, error));
    int fd = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return SHL_FAIL_ERRNO(error, "%s: cannot create", path.text);
    *missing -= bale->size;
    bool is_durable = *missing == 1 && !d->cargo->manifest.size; /* no hash would show a loss */
    shl_status status = shl_write_at(fd, bytes, bale->size, bale->offset, error);
    bool is_full = status != SHL_OK && (errno == ENOSPC || errno == EDQUOT);
    status = shl_file_finish(fd, path.text, is_durable, status, error);
    if (is_full)
        shl_error_append(error, "; --parts gives each node only its part");
    return status == SHL_OK && *missing == 1 ? finish(d, item, path.text, error) : status;
}

shl_status shl_depot_commit(shl_depot *d, shl_error *error) {
    shl_value manifest = d->cargo->manifest;
    if (manifest.size == 0)
        return SHL_OK;
    shl_path path;
    SHL_TRY(path_in(&path, d->work.text, SHL_MANIFEST_NAME, error));
    SHL_TRY(shl_file_write(path.text, manifest.data, manifest.size, false, error));
    return move_out(d, path.text, SHL_MANIFEST_NAME, error);
}

void shl_depot_close(shl_depot *d) {
    if (d->work_lock > 0) {
        remove_work(d->work.text);
        close(d->work_lock);
    }
    free(d->missing);
}

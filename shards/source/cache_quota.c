/* Sharing a folder between processes, by flock. */
#include "source/cache_quota.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"

enum {
    KEY_DIGITS = 16,
    LEFT_FREE = 256 << 20 /* on the disk, or a twentieth of it if that is less */
};

/* A process that is stopped while it has the lock must not hold up the others for good. */
static const double longest_wait = 10;

typedef struct file_name {
    char text[KEY_DIGITS + 8];
} file_name;

static file_name name_of(uint64_t key, const char *ending) {
    file_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 ".%s", key, ending);
    return name;
}

static bool lock(int fd, int how) {
    for (double start = shl_now(); flock(fd, how | LOCK_NB) != 0; shl_pause_since(start))
        if (errno != EWOULDBLOCK || shl_now() - start > longest_wait)
            return false;
    return true;
}

static int open_in(const shl_cache_quota *quota, uint64_t key, const char *ending, int flags) {
    return openat(quota->folder, name_of(key, ending).text,
                  O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0600);
}

static bool is_unused(const shl_cache_quota *quota, uint64_t key) {
    int fd = open_in(quota, key, "pages", 0);
    bool unused = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0;
    if (fd >= 0)
        close(fd);
    return unused;
}

typedef struct survey {
    uint64_t used, free; /* by all datasets; on the disk, beyond what is to be left */
    bool has_spare;
    uint64_t spare; /* the key that has gone unused the longest */
    time_t spare_time;
} survey;

static void add_dataset(const shl_cache_quota *quota, uint64_t key, bool seeks_spare, survey *s) {
    struct stat pages, table;
    if (fstatat(quota->folder, name_of(key, "pages").text, &pages, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    s->used += (uint64_t)pages.st_size;
    if (fstatat(quota->folder, name_of(key, "table").text, &table, AT_SYMLINK_NOFOLLOW) == 0)
        s->used += (uint64_t)table.st_blocks * 512; /* it has holes */
    if (seeks_spare && (!s->has_spare || pages.st_mtime < s->spare_time) && is_unused(quota, key))
        *s = (survey){s->used, s->free, true, key, pages.st_mtime};
}

static bool take_survey(const shl_cache_quota *quota, bool seeks_spare, survey *s) {
    struct statvfs disk;
    struct dirent **entries;
    int count =
        fstatvfs(quota->folder, &disk) ? -1 : scandirat(quota->folder, ".", &entries, NULL, NULL);
    if (count < 0)
        return false;
    uint64_t available = disk.f_bavail * disk.f_frsize;
    uint64_t left = SHL_MIN(disk.f_blocks * disk.f_frsize / 20, LEFT_FREE);
    /* A tmpfs without a size reports no blocks at all. */
    *s = (survey){.free = disk.f_blocks ? available - SHL_MIN(available, left) : INT64_MAX};
    for (int i = 0; i < count; free(entries[i++])) {
        uint64_t key = strtoull(entries[i]->d_name, NULL, 16);
        if (strcmp(entries[i]->d_name, name_of(key, "pages").text) == 0)
            add_dataset(quota, key, seeks_spare, s);
    }
    free(entries);
    return true;
}

static bool fits(const shl_cache_quota *quota, const survey *s, uint64_t size) {
    size += size / 64; /* for the table's part */
    return s->used + size <= quota->limit && size <= s->free;
}

/* The table goes first: without its pages' file, nothing would find it. */
static bool make_room(const shl_cache_quota *quota, uint64_t size) {
    for (survey s; take_survey(quota, false, &s);) {
        if (fits(quota, &s, size))
            return true;
        if (!take_survey(quota, true, &s) || !s.has_spare)
            return false;
        unlinkat(quota->folder, name_of(s.spare, "table").text, 0);
        if (unlinkat(quota->folder, name_of(s.spare, "pages").text, 0) != 0)
            return false;
    }
    return false;
}

bool shl_cache_quota_reserve(shl_cache_quota *quota, uint64_t size, uint64_t *offset) {
    if (!lock(quota->folder, LOCK_EX))
        return false;
    struct stat about;
    bool is_made =
        fstat(quota->pages, &about) == 0 && about.st_nlink > 0 &&
        (*offset = shl_round_up((uint64_t)about.st_size, 4096)) + size <= quota->longest &&
        make_room(quota, size) && ftruncate(quota->pages, (off_t)(*offset + size)) == 0;
    flock(quota->folder, LOCK_UN);
    return is_made;
}

static bool open_files(shl_cache_quota *quota, uint64_t key) {
    survey s;
    if ((quota->pages = open_in(quota, key, "pages", O_CREAT)) < 0 ||
        !lock(quota->pages, LOCK_SH) ||
        (quota->table = open_in(quota, key, "table", O_CREAT)) < 0 ||
        !take_survey(quota, false, &s))
        return false;
    futimens(quota->pages, NULL);
    quota->limit = quota->limit ? quota->limit : (s.used + s.free) / 2;
    return true;
}

static shl_status refuse(const char *path, shl_error *error) {
    if (errno == ENOSPC || errno == EDQUOT || errno == EWOULDBLOCK)
        return SHL_END;
    if (errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP)
        return SHL_FAIL(error, SHL_ERR_IO,
                        "%s: its file system has no flock; put the cache on the node's own disk",
                        path);
    return SHL_FAIL_ERRNO(error, "%s: cannot use it as a cache", path);
}

shl_status shl_cache_quota_open(shl_cache_quota *quota, const char *path, uint64_t limit,
                                uint64_t key, shl_error *error) {
    struct rlimit longest = {RLIM_INFINITY}; /* beyond it, a write would raise a signal */
    getrlimit(RLIMIT_FSIZE, &longest);
    *quota = (shl_cache_quota){-1, -1, -1, limit, SHL_MIN(longest.rlim_cur, UINT64_C(1) << 43)};
    shl_status status = shl_folder_make(path, error);
    if (status != SHL_OK)
        return status == SHL_ERR_IO ? refuse(path, error) : status;
    quota->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (quota->folder < 0 || !lock(quota->folder, LOCK_EX))
        return refuse(path, error);
    status = open_files(quota, key) ? SHL_OK : refuse(path, error);
    flock(quota->folder, LOCK_UN);
    return status;
}

void shl_cache_quota_close(shl_cache_quota *quota) {
    const int descriptors[] = {quota->table, quota->pages, quota->folder};
    for (size_t i = 0; i < SHL_COUNT(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}

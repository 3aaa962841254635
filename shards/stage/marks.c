/* A mark is a small file under its copy's name. It comes before the copy, and goes after it. */
#include "stage/marks.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct mark {
    uint64_t key;
    int64_t size, seconds, nanoseconds;
} mark;

static mark mark_of(uint64_t key, const struct stat *about) {
    return (mark){key, about->st_size, about->st_mtime, about->st_mtim.tv_nsec};
}

static shl_status locate(const char *folder, const char *name, shl_path *file, shl_path *its_mark,
                         shl_error *error) {
    SHL_TRY(shl_path_format(file, error, "%s/%s", folder, name));
    return shl_path_format(its_mark, error, "%s/" SHL_MARKS "/%s", folder, name);
}

shl_provenance shl_mark_read(const char *folder, const char *name, uint64_t *key) {
    shl_path file, its_mark;
    struct stat about;
    if (locate(folder, name, &file, &its_mark, NULL) != SHL_OK || lstat(file.text, &about) != 0)
        return SHL_ABSENT;
    shl_bytes stored = {0};
    bool matches = shl_file_read(its_mark.text, sizeof(mark), &stored, NULL) == SHL_OK &&
                   stored.size == sizeof(mark);
    if (matches) {
        memcpy(key, stored.data, sizeof *key);
        mark expected = mark_of(*key, &about);
        matches = memcmp(stored.data, &expected, sizeof expected) == 0;
    }
    shl_bytes_free(&stored);
    return matches ? SHL_STAGED : SHL_FOREIGN;
}

static shl_status make_parents(shl_path path, shl_error *error) {
    *strrchr(path.text, '/') = '\0';
    return shl_folder_make(path.text, error);
}

/* With the item's time, nodes that share the folder make equal files and marks. */
shl_status shl_mark_and_move(const char *folder, const shl_stage_item *item, const char *path,
                             shl_error *error) {
    shl_path file, its_mark;
    struct stat about;
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {(time_t)item->seconds, (long)item->nanoseconds}};
    SHL_TRY(locate(folder, item->name, &file, &its_mark, error));
    if (utimensat(AT_FDCWD, path, times, 0) != 0 || stat(path, &about) != 0)
        return SHL_FAIL_ERRNO(error, "%s", path);
    if (strchr(item->name, '/')) {
        SHL_TRY(make_parents(file, error));
        SHL_TRY(make_parents(its_mark, error));
    }
    mark made = mark_of(item->key, &about);
    SHL_TRY(shl_file_write(its_mark.text, &made, sizeof made, false, error));
    return rename(path, file.text) == 0 ? SHL_OK : SHL_FAIL_ERRNO(error, "%s", file.text);
}

void shl_mark_remove(const char *folder, const char *name) {
    shl_path file, its_mark;
    if (locate(folder, name, &file, &its_mark, NULL) != SHL_OK)
        return;
    if (shl_mark_read(folder, name, &(uint64_t){0}) == SHL_STAGED)
        unlink(file.text);
    unlink(its_mark.text);
    for (const char *slash = name;
         (slash = strchr(slash + 1, '/'));) { /* folders that are empty now */
        *strrchr(file.text, '/') = *strrchr(its_mark.text, '/') = '\0';
        rmdir(file.text);
        rmdir(its_mark.text);
    }
}

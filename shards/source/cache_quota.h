/* A cache folder's files, and the room that they may take. A dataset has two: KEY.pages, whose size
 * is what has been reserved for it, and KEY.table. Whoever uses them holds a shared lock on the
 * first, and whoever makes, grows or removes them holds the folder's. The kernel drops both when a
 * process dies, so there is nothing to clean up. */
#pragma once

#include "base/file.h"

typedef struct shl_cache_quota {
    int folder, pages, table; /* descriptors, or -1 */
    uint64_t limit;           /* for all datasets in the folder */
    uint64_t longest;         /* that this process may make a file */
} shl_cache_quota;

/* Close it also if this fails. SHL_END means that there is no space for even the empty files. */
shl_status shl_cache_quota_open(shl_cache_quota *quota, const char *path, uint64_t limit,
                                uint64_t key, shl_error *error);
void shl_cache_quota_close(shl_cache_quota *quota);

/* Adds `size` bytes to the pages' file for the caller alone, if need be by removing datasets that
 * nobody uses. False if there is no room. One thread at a time. */
bool shl_cache_quota_reserve(shl_cache_quota *quota, uint64_t size, uint64_t *offset);

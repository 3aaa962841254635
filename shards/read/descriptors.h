/* Keeps shard files open for all threads, well within the process's limit on descriptors. */
#pragma once

#include <pthread.h>

#include "format/manifest.h"

typedef struct shl_descriptors {
    char *folder;
    const shl_manifest *manifest;
    pthread_mutex_t lock;        /* guards all below; never held over a call to the file system */
    struct shl_open_file *files; /* per shard */
    size_t *cached;              /* the shards that are open */
    size_t count, capacity, hand;
} shl_descriptors;

/* A descriptor that stays open until it is given back. */
typedef struct shl_lease {
    int fd;
    size_t shard;
    bool cached;
} shl_lease;

/* The manifest stays the caller's. Free it also if this fails. */
shl_status shl_descriptors_init(shl_descriptors *descriptors, const char *folder,
                                const shl_manifest *manifest, shl_error *error);
void shl_descriptors_free(shl_descriptors *descriptors);

/* Opens a shard afresh, past the cache. Refuses a file whose size is not the manifest's. Messages
 * leave its name to the caller. */
shl_status shl_descriptors_open(const shl_descriptors *descriptors, size_t shard, int *fd,
                                shl_error *error);

/* The same through the cache. */
shl_status shl_descriptors_lease(shl_descriptors *descriptors, size_t shard, shl_lease *lease,
                                 shl_error *error);
void shl_descriptors_give_back(shl_descriptors *descriptors, shl_lease lease);

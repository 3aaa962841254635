/* Keeps a dataset's files open for all threads, well within the process's limit on descriptors. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/file.h"

typedef shl_status (*shl_locator)(void *context, size_t file, shl_path *path, shl_error *error);

typedef struct shl_identity {
    uint64_t inode, modified;
} shl_identity;

shl_identity shl_identity_of(const struct stat *about);

typedef struct shl_descriptors {
    shl_locator locate;
    void *context;
    uint64_t *sizes;          /* that the files must have; their owner sets them */
    shl_identity *identities; /* likewise, or NULL */
    uint64_t known_since;
    atomic_bool is_direct; /* until the file system refuses that */

    pthread_mutex_t lock; /* guards all below; never held over a call to the file system */
    pthread_cond_t opened;
    struct shl_open_file *files; /* per file */
    size_t *cached;              /* the files that are open */
    size_t count, capacity, hand;
} shl_descriptors;

/* A descriptor that stays open until it is given back. */
typedef struct shl_lease {
    int fd;
    size_t file;
    bool is_cached, is_direct;
    bool is_new; /* it took an open, also if that failed */
} shl_lease;

/* For each dataset. */
size_t shl_descriptors_allowed(void);

/* Free it also if this fails. */
shl_status shl_descriptors_init(shl_descriptors *descriptors, size_t files, shl_locator locate,
                                void *context, shl_error *error);
void shl_descriptors_free(shl_descriptors *descriptors);

/* From now on refuses files that are replaced, which no checksum would show. Then set identities.
 */
shl_status shl_descriptors_refuse_others(shl_descriptors *descriptors, size_t files,
                                         shl_error *error);

/* Opens a file afresh and plainly, past the cache. Refuses a file whose size has changed. Messages
 * leave its name to the caller. */
shl_status shl_descriptors_open(const shl_descriptors *descriptors, size_t file, int *fd,
                                shl_error *error);

/* The same through the cache, in one try. After SHL_ERR_IO, errno has the cause. */
shl_status shl_descriptors_lease(shl_descriptors *descriptors, size_t file, shl_lease *lease,
                                 shl_error *error);

/* A descriptor that `has_failed` is lent no more. It leaves errno as it is. */
void shl_descriptors_give_back(shl_descriptors *descriptors, shl_lease lease, bool has_failed);

/* A group's state, and the collective calls that are not public. All end by the group's deadline.
 * `purpose` completes "waiting for the other ranks to ...". */
#pragma once

#include <stdatomic.h>

#include "base/bytes.h"
#include "base/error.h"
#include "ranks/placement.h"
#include "ranks/stopper.h"
#include "shared/messenger.h"

enum {
    SHL_MAX_WORDS = 32
};

/* An shl_spread, with the statistics that it points to. */
typedef struct shl_summary {
    shl_spread spread;
    shl_statistics least, mean, most, slowest;
} shl_summary;

/* For each rank in turn, from 0. */
void shl_summary_add(shl_summary *summary, const shl_statistics *own, int rank, int world);

struct shl_group {
    shl_collectives table;
    shl_group_options options;
    shl_group_info info;

    uint64_t node;        /* the same for the ranks of one node */
    shl_rank_info *ranks; /* NULL until the group is open */
    int *leaders;         /* each node's first rank */
    int memory_sharers;

    bool has_gpu_barrier;
    int barrier_gpu;
    char barrier_reason[256];
    double barrier_seconds; /* since statistics were last taken */
    shl_summary summary;

    shl_messages messages;    /* none, */
    shl_messenger *messenger; /* and NULL, before the first shared cache */
    uint32_t shared_caches;

    shl_stopper stopper; /* of shl_group_end_step */
    shl_step_verdict verdict;
    atomic_bool wants_stop;

    /* A request that was given up cannot be cancelled, and may still touch its buffers. So requests
     * use the ones here, and a broken group is never freed. */
    shl_error broken;
    uint64_t words[SHL_MAX_WORDS];
    shl_error shared_error;
    int32_t *sizes, *offsets; /* of a gather, for each rank */
    shl_bytes abandoned, exchanged;
};

/* The loader's, with the barriers. It involves no other rank. */
shl_statistics shl_group_take_own_statistics(shl_group *group, shl_loader *loader);

/* Collective. Sets the GPU barrier up for this loader, if the group has none yet and all ranks can
 * use one; otherwise notes why not. `error` is not NULL. */
shl_status shl_group_open_barrier(shl_group *group, const shl_loader_info *loader,
                                  shl_error *error);

/* Collective. Gives the dataset the shared cache that the options ask for, unless it has one.
 * `error` is not NULL. */
shl_status shl_group_share(shl_group *group, shl_dataset *dataset,
                           const shl_loader_options *options, bool *is_new, shl_error *error);

/* These two do not check that all ranks make the same call. Sums are in place, modulo 2^64, of up
 * to SHL_MAX_WORDS values; uniting replaces bytes, equally many on all ranks, with their or. */
shl_status shl_group_sum(shl_group *group, uint64_t *values, size_t count, const char *purpose,
                         shl_error *error);
shl_status shl_group_unite(shl_group *group, shl_bytes *bytes, const char *purpose,
                           shl_error *error);

/* Replaces every rank's `bytes` with those of `root`. */
shl_status shl_group_broadcast(shl_group *group, int root, shl_bytes *bytes, const char *purpose,
                               shl_error *error);

/* Replaces `all` with every rank's `size` bytes, in rank order. */
shl_status shl_group_gather(shl_group *group, const void *mine, size_t size, shl_bytes *all,
                            const char *purpose, shl_error *error);

/* The same where each rank has any number of bytes. */
shl_status shl_group_join(shl_group *group, shl_value mine, shl_bytes *all, const char *purpose,
                          shl_error *error);

/* A rank's share of its node: from what all ranks report. */
#pragma once

#include <stdbool.h>

#include "base/thread.h"

enum {
    SHL_HOST_SIZE = 64
};

typedef struct shl_rank_info {
    uint64_t node;
    shl_cpu_mask cpus;
    uint64_t memory_group;
    char host[SHL_HOST_SIZE];
} shl_rank_info;

typedef struct shl_node_share {
    int local_rank, local_world;
    int cpus; /* at least 1 */
    int memory_sharers;
} shl_node_share;

/* Writes the first rank of each node, in ascending order, and returns their number. `firsts` has
 * room for `world`. */
int shl_find_nodes(const shl_rank_info *ranks, int world, int *firsts);

/* Whether each of so many equal runs of ranks lies on one node. */
bool shl_runs_share_nodes(const shl_rank_info *ranks, int world, int runs);

/* The launcher's word, if it has started more than `world` processes; or else `local_rank`. */
int shl_job_local_rank(int world, int local_rank);

/* Each CPU is shared equally by the ranks that may run on it, and `quota` by the whole node. */
shl_node_share shl_find_node_share(const shl_rank_info *ranks, int world, int rank, int quota);

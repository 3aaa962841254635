/* The mistakes of a launch, from what its ranks see. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Ranks send it as it is. */
typedef struct rank_view {
    char host[64], cpu_list[96], gpu[160], gpu_address[32];
    char decoder[32], decoder_reason[320];
    int local_world;
    int cpus, allowed_cpus, node_cpus; /* its share; that it may run on; that are online */
    int gpu_index, visible_gpus;       /* the second is 0 without a GPU */
    int numa_node, near_cpus;          /* of its GPU, or -1; allowed ones there */
    bool gpu_fails;
} rank_view;

/* Appends a terminated line for each kind of mistake, with its cure. It also reads the launcher's
 * variables. */
void diagnose(const rank_view *ranks, int world, shl_bytes *findings);

/* The NCCL barrier, as the three functions of a table of collectives. Their context must start with
 * an shl_group_barrier. */
#pragma once

#include "nccl/barrier.h"
#include "shardline_group.h"

/* It starts as zeros. Close `nccl` with the table's context. */
typedef struct shl_group_barrier {
    shl_nccl *nccl;
    shl_error failure; /* to connect, which is not tried again */
} shl_group_barrier;

shl_status shl_group_barrier_open(void *context, shl_group *group, const shl_group_options *options,
                                  const shl_loader_info *loader, shl_error *error);
shl_status shl_group_barrier_check(void *context, void *stream, double timeout, shl_error *error);
shl_status shl_group_barrier_wait(void *context, void *stream, double timeout, shl_error *error);

/* NCCL's functions, found at run time so that one build also runs where there is no NCCL. */
#pragma once

#include <stdbool.h>

#include <nccl.h>

#include "shardline.h"

/* clang-format off */
#define SHL_NCCL_FUNCTIONS(X) \
    X(GetVersion) X(GetErrorString) X(GetUniqueId) X(CommInitRankConfig) X(CommGetAsyncError) \
    X(CommCount) X(CommCuDevice) X(AllReduce) X(CommFinalize) X(CommDestroy) X(CommAbort)
/* clang-format on */

typedef struct shl_nccl_library {
#define SHL_NCCL_MEMBER(name) __typeof__(nccl##name) *(name);
    SHL_NCCL_FUNCTIONS(SHL_NCCL_MEMBER)
#undef SHL_NCCL_MEMBER
} shl_nccl_library;

/* Prefers the copy that the process already has. With `hosts_only` it takes no other, since a
 * communicator means nothing to a second copy. */
shl_status shl_nccl_library_load(shl_nccl_library *library, bool hosts_only, shl_error *error);

/* Reads for the arrays on the library's route, keeping the last few open. Any thread may call these
 * if HDF5 is thread-safe. They switch its error printer off themselves. */
#pragma once

#include "dataset/chunked/read.h"

typedef struct shl_fallback shl_fallback;

typedef struct shl_fallback_target {
    shl_fallback *fallback;
    const shl_array *array;
    const char *file, *group, *path, *member;
} shl_fallback_target;

bool shl_hdf5_is_thread_safe(void);

/* Close it also if this fails. */
shl_status shl_fallback_open(shl_descriptors *descriptors, shl_fallback **fallback,
                             shl_error *error);
void shl_fallback_close(shl_fallback *fallback);

/* An shl_array_read's `fetch`, with a target as its context. */
shl_status shl_fallback_fetch(void *target, const shl_hyperslab *slab, void *to, shl_error *error);

/* Replaces `values` with those of one variable-length element. */
shl_status shl_fallback_fetch_list(const shl_fallback_target *target, const shl_hyperslab *slab,
                                   shl_bytes *values, shl_error *error);

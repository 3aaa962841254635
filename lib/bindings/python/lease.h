/* Keeps a batch lent for as long as any tensor shows it. Tensors may die on any thread, without
 * Python's lock or after Python's end, so none of this uses Python. */
#pragma once

#include <stdbool.h>

#include "dlpack.h"
#include "shardline.h"

typedef struct lease lease;

/* One array of a batch. */
typedef struct lease_array {
    const void *data;
    shl_dtype dtype;
    int32_t ndim;
    int64_t shape[SHL_MAX_DIMS + 1];
} lease_array;

/* With one reference. NULL if memory runs out; the batch is then released. */
lease *lease_make(const shl_batch *batch, void *stream);
lease *lease_retain(lease *lease);
void lease_drop(lease *lease);

/* Tries the releases again that have failed. */
void lease_retry_releases(void);

const shl_batch *lease_batch(const lease *lease);

/* Has the stream wait for the batch, and the batch's release for the stream. One thread at a time.
 */
shl_status lease_add_stream(lease *lease, void *stream, shl_error *error);

/* A dl_versioned or a dl_plain that has a reference of its own, or NULL. */
void *lease_export(lease *lease, const lease_array *array, bool is_versioned);

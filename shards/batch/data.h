/* One batch's memory, and the step that it holds. */
#pragma once

#include "batch/outcome.h"
#include "batch/plan.h"

typedef struct shl_batch_data {
    shl_batch batch; /* first, so that a lent batch leads back to it */
    shl_device *device;
    int slot;
    shl_buffer buffer;
    shl_tensor *tensors;
    const shl_tensor **tensor_list;
    atomic_uint *progress; /* per row, if it has several parts */
    bool *is_to_refill;    /* per row */
    shl_range *gaps;       /* for the buffer */

    shl_order order;
    const shl_piece *pieces; /* one for each row, if batches are planned by length */
    uint64_t packed_rows;
    shl_outcome outcome;
    shl_traffic traffic;
    shl_bytes unconfirmed; /* the sources that its rows were read from */
} shl_batch_data;

/* `data` starts as zeros. Retire and free it also if this fails. */
shl_status shl_batch_data_init(shl_batch_data *data, const shl_plan *plan, shl_device *device,
                               int slot, shl_error *error);

/* Frees its buffer, after the device's work on that. */
void shl_batch_data_retire(shl_batch_data *data);
void shl_batch_data_free(shl_batch_data *data);

/* Gives it a step, and touches no buffer. */
void shl_batch_data_assign(shl_batch_data *data, const shl_plan *plan, const shl_ordering *ordering,
                           const shl_step *step);

/* Once its buffer is writable, and before its first row. */
void shl_batch_data_clear(shl_batch_data *data, const shl_plan *plan);

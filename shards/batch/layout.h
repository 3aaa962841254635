/* Where a batch lies in its buffer. All of it lies in one, so that one copy takes it to the device:
 *
 *     ids, valid, the outputs' arrays | what fills take as they go | rows made on the device
 *     '------- always copied --------' '- copied as far as taken -' '- not on the host ----' */
#pragma once

#include "batch/outputs.h"

typedef struct shl_batch_size {
    uint64_t rows, packed_rows; /* at most */
    uint64_t usual_rows;
    bool is_short; /* a batch delivers no rows of padding */
} shl_batch_size;

typedef struct shl_batch_layout {
    uint64_t rows;
    shl_batch_size size;
    size_t ids, valid;                     /* offsets */
    size_t fixed_size;                     /* of the first part */
    size_t host_capacity, device_capacity; /* of a buffer, for outputs at their largest */
} shl_batch_layout;

/* Places the outputs, once their passes are open. */
shl_batch_layout shl_batch_layout_make(shl_outputs *outputs, shl_batch_size size);

/* The same after an output's shape has changed, while no thread uses any. */
void shl_batch_layout_update(shl_batch_layout *layout, shl_outputs *outputs);

/* Points a batch and its tensors into a buffer. */
void shl_batch_layout_describe(const shl_batch_layout *layout, const shl_outputs *outputs,
                               const shl_buffer *buffer, shl_batch *batch, shl_tensor *tensors);

/* Lists what a batch of fewer rows leaves unused, and returns how much: at most a gap for each
 * output, and one more. */
size_t shl_batch_layout_find_gaps(const shl_batch_layout *layout, const shl_outputs *outputs,
                                  uint64_t rows, shl_range *gaps);

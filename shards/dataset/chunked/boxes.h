/* Moves the pieces of one chunk into the tensor: from memory, or from an unfiltered chunk's file.
 */
#pragma once

#include "dataset/chunked/pieces.h"

/* Bytes of a chunk in memory. */
typedef struct shl_held_bytes {
    const uint8_t *memory;
    ptrdiff_t offset; /* of `memory` within the chunk */
    const ptrdiff_t *strides;
} shl_held_bytes;

/* Every choice of a piece for each axis is a box. */
shl_status shl_boxes_convert(const shl_array_read *read, const shl_conversion *conversion,
                             const shl_span *spans, shl_held_bytes from, shl_error *error);

enum {
    SHL_BLOCK_BYTES = 1 << 18 /* that are read at a time to be converted, while they are in cache */
};

/* Reads only what the pieces need, and small gaps between. `strides` are those of the chunk. */
shl_status shl_boxes_read(shl_array_reader *reader, const shl_array_read *read,
                          const shl_span *spans, uint64_t address, const ptrdiff_t *strides,
                          shl_error *error);

/* Cuts a read's axes into pieces: regular runs of indices within one chunk. */
#pragma once

#include "dataset/chunked/read.h"

enum {
    SHL_PADDING = -1
};

typedef struct shl_axis_piece {
    int64_t chunk;              /* along this axis, or SHL_PADDING */
    int64_t first, step, count; /* within the chunk; the step is positive */
    int64_t place, direction;   /* of `first` in the tensor, and 1 or -1 */
} shl_axis_piece;

static inline int64_t shl_piece_last(const shl_axis_piece *piece) {
    return piece->first + (piece->count - 1) * piece->step;
}

typedef struct shl_span {
    const shl_axis_piece *begin, *end;
} shl_span;

/* Gives each axis the pieces of the read's part, in the order of the file. They lie in `storage`.
 * False if memory runs out. */
bool shl_pieces_cut(const shl_array_read *read, shl_bytes *storage, shl_span *spans);

/* Those of the same chunk as the first. */
static inline shl_span shl_span_of_chunk(const shl_axis_piece *begin, const shl_axis_piece *end) {
    shl_span span = {begin, begin};
    while (span.end < end && span.end->chunk == begin->chunk)
        span.end++;
    return span;
}

/* Moves `at` on to the next choice of a piece for each axis; false after the last. */
static inline bool shl_pieces_next(const shl_axis_piece **at, const shl_span *spans, int rank) {
    for (int axis = rank - 1; axis >= 0; axis--) {
        /* NOLINTNEXTLINE(clang-analyzer-core.*): it forgets that a form's rank stays as it is */
        if (++at[axis] < spans[axis].end)
            return true;
        at[axis] = spans[axis].begin;
    }
    return false;
}

/* A stored row is a column of the upright picture, and so is each row that is made of them here. */
#include "image/sideways.h"

#include <string.h>

#include "base/error.h"

enum {
    LONGEST_STRIP = 32,
    BATCH = 8 /* columns that are resampled and transposed together */
};

/* Each holds rows of [plane]. */
typedef struct buffers {
    size_t planes, wide, tall;  /* the last two are the strides of the source and of the output */
    int first, count, capacity; /* the stored rows in `sources` */
    uint8_t *sources, *columns, *finished;
} buffers;

/* Swaps ever smaller squares across the diagonal, with a row in each word. */
static void transpose_block(uint8_t *to, size_t to_stride, const uint8_t *from,
                            size_t from_stride) {
    static const uint64_t masks[] = {
        [4] = 0x00000000ffffffff, [2] = 0x0000ffff0000ffff, [1] = 0x00ff00ff00ff00ff};
    uint64_t rows[8];
    for (size_t i = 0; i < 8; i++)
        memcpy(&rows[i], from + i * from_stride, 8);
#pragma GCC unroll 3
    for (int side = 4; side > 0; side /= 2)
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            if (!(i & side)) {
                uint64_t changed = (rows[i] >> 8 * side ^ rows[i + side]) & masks[side];
                rows[i] ^= changed << 8 * side;
                rows[i + side] ^= changed;
            }
    for (size_t i = 0; i < 8; i++)
        memcpy(to + i * to_stride, &rows[i], 8);
}

/* Decodes until the buffer holds these rows, dropping those before them when it is full. */
static shl_status await_rows(shl_resizer *r, buffers *b, int first, int count, shl_error *error) {
    size_t line = b->planes * b->wide;
    while (b->first + b->count < first + count) {
        if (b->count + LONGEST_STRIP > b->capacity) {
            int dropped = SHL_MIN(first - b->first, b->count);
            b->first += dropped;
            b->count -= dropped;
            memmove(b->sources, b->sources + (size_t)dropped * line, (size_t)b->count * line);
        }
        shl_strip strip;
        shl_stopwatch_switch(r->watch, SHL_DECODING);
        SHL_TRY(shl_decoder_read(&r->decoder, &strip, error));
        shl_stopwatch_switch(r->watch, SHL_TRANSFORMING);
        for (size_t i = 0; i < (size_t)strip.rows * b->planes; i++)
            memcpy(b->sources + (size_t)b->count * line + i * b->wide,
                   strip.pixels + i * strip.stride, (size_t)(r->down.end - r->down.begin));
        b->count += strip.rows;
    }
    return SHL_OK;
}

/* The columns from `first` on, in the order in which their sources come. */
static shl_status make_batch(shl_resizer *r, buffers *b, int first, bool descends,
                             shl_error *error) {
    const shl_filter *across = &r->across;
    size_t line = b->planes * b->wide;
    for (int i = 0, count = SHL_MIN(across->outputs - first, BATCH); i < count; i++) {
        int place = descends ? count - 1 - i : i, x = first + place;
        SHL_TRY(await_rows(r, b, across->starts[x], across->counts[x], error));
        r->kernels->resample_down(b->columns + (size_t)place * line,
                                  b->sources + (size_t)(across->starts[x] - b->first) * line, line,
                                  (int)line, across, x);
    }
    r->kernels->resample_across(b->finished, b->tall, b->columns, b->wide, BATCH * (int)b->planes,
                                &r->down);
    for (size_t y = 0; y < (size_t)r->down.outputs; y += 8)
        for (size_t plane = 0; plane < b->planes; plane++)
            transpose_block(r->narrow + (y * b->planes + plane) * r->stride + first,
                            b->planes * r->stride, b->finished + plane * b->tall + y,
                            b->planes * b->tall);
    return SHL_OK;
}

shl_status shl_resize_sideways(shl_resizer *r, shl_error *error) {
    const shl_filter *across = &r->across;
    buffers b = {(size_t)r->planes, shl_round_up((size_t)(r->down.end - r->down.begin), 64),
                 shl_round_up((size_t)r->down.outputs, 64),
                 .capacity = 4 * across->pairs + 2 * LONGEST_STRIP};
    size_t line = b.planes * b.wide, sources = (size_t)(b.capacity + 1) * line;
    size_t columns = BATCH * line + b.wide + SHL_KERNEL_SLACK;
    if (!(b.sources = shl_bytes_resize(&r->sideways, sources + columns + BATCH * b.planes * b.tall +
                                                         SHL_KERNEL_SLACK)))
        return SHL_FAIL_MEMORY(error);
    b.columns = b.sources + sources;
    b.finished = b.columns + columns;
    int last = across->outputs - 1, batches = last / BATCH + 1;
    bool descends = across->starts[0] > across->starts[last];
    for (int i = 0; i < batches; i++)
        SHL_TRY(make_batch(r, &b, BATCH * (descends ? batches - 1 - i : i), descends, error));
    return SHL_OK;
}

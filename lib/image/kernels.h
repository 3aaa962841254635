/* The inner loops of the image code, as a table. Scalar C is the specification: every instruction
 * set overrides entries with versions that give the same bits.
 *
 * Pixels travel as planes of bytes. Scratch rows have SHL_KERNEL_SLACK spare bytes behind them,
 * which kernels may read and overwrite. Only `convert` writes to a batch, and never past its end.
 */
#pragma once

#include "base/inline.h"
#include "image/filter.h"
#include "image/frame.h"
#include "image/lossless/lanes.h"
#include "image/tiles/pairs.h"

enum {
    SHL_KERNEL_SLACK = 192,
    SHL_BAND_BLOCKS = 4096, /* whose coefficients stay in the second-level cache */
    SHL_DCT_GROUP = 4,      /* blocks that may be transformed together */
    SHL_NORM_PERIOD = 48    /* a whole number of RGB pixels and of vectors */
};

/* Element i becomes value * scale[i % SHL_NORM_PERIOD] + bias[...], rounded after each step. */
typedef struct shl_norm {
    float scale[SHL_NORM_PERIOD], bias[SHL_NORM_PERIOD];
} shl_norm;

typedef struct shl_kernels {
    const char *name;

    /* These two return the place in a scan behind a marker, or NULL if it ends first. One passes
     * `count` markers; the other copies the data up to the next, and advances `*to`. */
    const uint8_t *(*skip_markers)(const uint8_t *from, const uint8_t *end, size_t count);
    const uint8_t *(*unstuff)(uint8_t **to, const uint8_t *from, const uint8_t *end);

    /* Where the next four keep each coefficient of the zigzag order, within its block. */
    const uint8_t *block_order;

    /* Stores the jobs' coefficients, over zeros, with each DC as a difference. */
    void (*decode_tiles)(const shl_entropy *entropy, const uint8_t *stream,
                         const shl_tile_job *jobs, size_t count, int16_t *coefficients);

    /* The same, for jobs whose coefficients follow each other. It may overwrite the block before
     * the first, and is quickest with about `pair_blocks` at a time. */
    void (*decode_pairs)(const shl_pairs *pairs, const uint8_t *stream, const shl_tile_job *jobs,
                         size_t count, int16_t *coefficients);
    size_t pair_blocks;

    /* Makes eight rows of samples from blocks that lie side by side in the picture. `offsets` has
     * SHL_DCT_GROUP valid spares. */
    void (*inverse_dct)(uint8_t *to, size_t stride, const int16_t *coefficients,
                        const uint32_t *offsets, int blocks, const int16_t quantiser[64]);

    /* The same at half the size, from each block's lowest frequencies. */
    void (*halved_dct)(uint8_t *to, size_t stride, const int16_t *coefficients,
                       const uint32_t *offsets, int blocks, const int16_t quantiser[64]);

    /* Makes two samples of each of `count`, blending three to one with its neighbours at the sides
     * and in the `far` row. That is `near` itself unless upsampling `both_ways`. */
    void (*upsample)(uint8_t *to, const uint8_t *near, const uint8_t *far, int count,
                     bool both_ways);

    /* Y, Cb and Cr to three planes that lie `stride` apart. */
    void (*to_rgb)(uint8_t *planes, size_t stride, const uint8_t *const ycbcr[3], int count);

    /* The same for `count` pixels of a frame, from (x, y) on. Cb and Cr are repeated. */
    void (*frame_to_rgb)(uint8_t *planes, size_t stride, const shl_frame *frame, int x, int y,
                         int count);

    /* Decodes `size` bytes of SHL_ROW_LANES rows of a tiled PNG, from the bits that `starts` name.
     * It may write SHL_ROW_OVERSHOOT bytes more. */
    void (*decode_rows)(const shl_row_code *code, const uint32_t *starts, uint8_t *rows,
                        size_t stride, size_t size);

    /* Turns differences into running sums, which go on from `before`. */
    void (*add_up)(uint8_t *bytes, int count, uint8_t before);

    /* Takes every `step`th byte. */
    void (*pick)(uint8_t *to, const uint8_t *from, size_t step, int count);

    /* Pixels of four bytes, the last unused, to three planes that lie `stride` apart. */
    void (*split)(uint8_t *planes, size_t stride, const uint8_t *pixels, int count);

    /* The same from pixels of three bytes. */
    void (*split_rgb)(uint8_t *planes, size_t stride, const uint8_t *pixels, int count);

    /* a * x + b * y + c, cut to a whole byte. `to` may be `x`. */
    void (*combine)(uint8_t *to, const uint8_t *x, const uint8_t *y, size_t count, float a, float b,
                    float c);

    /* These two take three dense planes of `count` pixels. */
    void (*to_grey)(uint8_t *to, const uint8_t *planes, size_t count);
    void (*turn_hue)(uint8_t *planes, size_t count, float turns);

    /* Three planes to pixels of three bytes. */
    void (*interleave)(uint8_t *pixels, const uint8_t *const planes[3], int count);

    /* Sets the weights of a filter whose windows are laid out. */
    void (*weigh)(const shl_filter *filter, shl_axis axis, shl_interpolation interpolation);

    /* Resamples each of `rows` rows along its length. */
    void (*resample_across)(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride,
                            int rows, const shl_filter *filter);

    /* Makes row `output` from its sources, of which `from` is the first. A spare row follows them.
     */
    void (*resample_down)(uint8_t *to, const uint8_t *from, size_t stride, int width,
                          const shl_filter *filter, int output);

    /* Normalises to SHL_F32, SHL_F16 or SHL_BF16. */
    void (*convert)(void *to, shl_dtype dtype, const uint8_t *from, int count,
                    const shl_norm *norm);

    /* Orders what `convert` wrote before all later writes, as other threads and devices see them.
     */
    void (*finish_converting)(void);
} shl_kernels;

/* Makes planes, which lie `stride` apart, of bytes that lie `step` apart in each pixel. */
static inline void shl_split_bytes(const shl_kernels *kernels, uint8_t *to, size_t stride,
                                   int planes, const uint8_t *pixels, size_t step,
                                   size_t pixel_size, int count) {
    if (planes == 3 && step == 1 && pixel_size <= 4)
        (pixel_size == 3 ? kernels->split_rgb : kernels->split)(to, stride, pixels, count);
    else
        for (size_t c = 0; c < (size_t)planes; c++)
            kernels->pick(to + c * stride, pixels + c * step, pixel_size, count);
}

/* The kernels of that name, or for NULL the best that this CPU runs, unless the environment
 * variable SHARDLINE_KERNELS names others. */
shl_status shl_kernels_choose(shl_kernels *kernels, const char *name, shl_error *error);

/* The names of all sets in this build, simplest first; NULL past the last. */
const char *shl_kernels_name(size_t index);

/* Each lays its versions over those of the set before it. */
void shl_kernels_add_scalar(shl_kernels *kernels);
void shl_kernels_add_scalar_tiles(shl_kernels *kernels);
void shl_kernels_add_avx2(shl_kernels *kernels);
void shl_kernels_add_avx2_tiles(shl_kernels *kernels);
void shl_kernels_add_avx512(shl_kernels *kernels);
void shl_kernels_add_avx512_pairs(shl_kernels *kernels);
void shl_kernels_add_avx512_tiles(shl_kernels *kernels);
void shl_kernels_add_neon(shl_kernels *kernels);
void shl_kernels_add_neon_tiles(shl_kernels *kernels);

/* Scalar versions, to which others leave their rare cases. */
void shl_resample_across(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride,
                         int rows, const shl_filter *filter);
const uint8_t *shl_skip_markers(const uint8_t *from, const uint8_t *end, size_t count);
const uint8_t *shl_unstuff(uint8_t **to, const uint8_t *from, const uint8_t *end);

/* The tile decoder's kernels in plain C, which specify all others. */
#include <string.h>

#include "image/formulas.h"
#include "image/kernels.h"
#include "image/tiles/dct.h"
#include "image/tiles/entropy_lanes.h"

/* In a scan, 0xff is followed by 0 if it is data, and otherwise starts a marker. */
static const uint8_t *next_ff(const uint8_t *from, const uint8_t *end) {
    return end - from < 2 ? NULL : memchr(from, 0xff, (size_t)(end - from - 1));
}

const uint8_t *shl_skip_markers(const uint8_t *from, const uint8_t *end, size_t count) {
    for (; count > 0; from += 2) {
        from = next_ff(from, end);
        if (!from)
            return NULL;
        count -= from[1] != 0;
    }
    return from;
}

const uint8_t *shl_unstuff(uint8_t **to, const uint8_t *from, const uint8_t *end) {
    for (const uint8_t *ff; (ff = next_ff(from, end)); from = ff + 2) {
        size_t size = (size_t)(ff - from) + (ff[1] == 0);
        memcpy(*to, from, size);
        *to += size;
        if (ff[1] != 0)
            return ff + 2;
    }
    return NULL;
}

static int clamp(int64_t value, int low, int high) {
    return value < low ? low : value > high ? high : (int)value;
}

/* Transforms the columns, and stores them as rows. */
static void transform(int16_t to[64], const int16_t from[64], int shift) {
    static const int even_inputs[4] = {0, 4, 2, 6};
    for (int x = 0; x < 8; x++)
        for (int i = 0; i < 4; i++) {
            int64_t even = 1 << (shift - 1), odd = 0;
            for (int k = 0; k < 4; k++) {
                even += shl_dct_even[i][k] * from[8 * even_inputs[k] + x];
                odd += shl_dct_odd[i][k] * from[8 * (2 * k + 1) + x];
            }
            to[8 * x + i] = (int16_t)clamp((even + odd) >> shift, INT16_MIN, INT16_MAX);
            to[8 * x + 7 - i] = (int16_t)clamp((even - odd) >> shift, INT16_MIN, INT16_MAX);
        }
}

static void inverse_dct(uint8_t *to, size_t stride, const int16_t *coefficients,
                        const uint32_t *offsets, int blocks, const int16_t quantiser[64]) {
    for (int block = 0; block < blocks; block++, to += 8) {
        int16_t values[64], columns[64];
        for (size_t i = 0; i < 64; i++)
            values[i] = (int16_t)(coefficients[offsets[block] + i] * quantiser[i]);
        transform(columns, values, SHL_DCT_COLUMN_SHIFT);
        transform(values, columns, SHL_DCT_ROW_SHIFT);
        for (size_t i = 0; i < 64; i++)
            to[i / 8 * stride + i % 8] = (uint8_t)clamp(values[i] + 128, 0, 255);
    }
}

static int16_t weigh(int16_t value, int weight) {
    return (int16_t)((value * weight + (1 << 14)) >> 15);
}

/* Transforms the columns, and stores them as rows. Each pass gives half of its result. */
static void transform_four(int16_t to[16], const int16_t from[16]) {
    for (int x = 0; x < 4; x++, to += 4) {
        int flat = weigh(from[x], SHL_HALF_WEIGHT), bent = weigh(from[8 + x], SHL_HALF_WEIGHT);
        int outer = weigh(from[4 + x], SHL_NEAR_WEIGHT) + weigh(from[12 + x], SHL_FAR_WEIGHT);
        int inner = weigh(from[4 + x], SHL_FAR_WEIGHT) - weigh(from[12 + x], SHL_NEAR_WEIGHT);
        to[0] = (int16_t)(flat + bent + outer);
        to[1] = (int16_t)(flat - bent + inner);
        to[2] = (int16_t)(flat - bent - inner);
        to[3] = (int16_t)(flat + bent - outer);
    }
}

static void halved_dct(uint8_t *to, size_t stride, const int16_t *coefficients,
                       const uint32_t *offsets, int blocks, const int16_t quantiser[64]) {
    for (int block = 0; block < blocks; block++, to += 4) {
        int16_t values[16], columns[16];
        for (size_t i = 0; i < 16; i++) {
            size_t place = i / 4 * 8 + i % 4;
            values[i] =
                (int16_t)(8 * (int16_t)(coefficients[offsets[block] + place] * quantiser[place]));
        }
        transform_four(columns, values);
        transform_four(values, columns);
        for (size_t i = 0; i < 16; i++)
            to[i / 4 * stride + i % 4] = shl_to_byte((int16_t)(values[i] + SHL_HALVED_BIAS) >> 4);
    }
}

static void upsample(uint8_t *restrict to, const uint8_t *near, const uint8_t *far, int count,
                     bool both_ways) {
    for (int i = 0; i < count; i++) {
        int centre = 3 * (3 * near[i] + far[i]);
        to[2 * i] = (uint8_t)((centre + 3 * near[i - 1] + far[i - 1] + (both_ways ? 8 : 4)) >> 4);
        to[2 * i + 1] =
            (uint8_t)((centre + 3 * near[i + 1] + far[i + 1] + (both_ways ? 7 : 8)) >> 4);
    }
}

static void to_rgb(uint8_t *planes, size_t stride, const uint8_t *const ycbcr[3], int count) {
    for (size_t i = 0; i < (size_t)count; i++) {
        shl_rgb colour = shl_from_ycbcr(ycbcr[0][i], ycbcr[1][i], ycbcr[2][i]);
        planes[i] = colour.r;
        planes[stride + i] = colour.g;
        planes[2 * stride + i] = colour.b;
    }
}

void shl_kernels_add_scalar_tiles(shl_kernels *kernels) {
    kernels->skip_markers = shl_skip_markers;
    kernels->unstuff = shl_unstuff;
    kernels->block_order = shl_natural_order;
    kernels->decode_tiles = shl_decode_in_lanes;
    kernels->decode_pairs = shl_decode_pairs;
    kernels->pair_blocks = 768;
    kernels->inverse_dct = inverse_dct;
    kernels->halved_dct = halved_dct;
    kernels->upsample = upsample;
    kernels->to_rgb = to_rgb;
}

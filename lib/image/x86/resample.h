/* The resampling code that is the same for AVX2 and AVX-512, but for the vectors' width. */
#pragma once

#include "image/kernels.h"
#include "image/x86/vector.h"

void shl_resample_across_avx2(uint8_t *to, size_t to_stride, const uint8_t *from,
                              size_t from_stride, int rows, const shl_filter *filter);

/* As shl_window_weigh, for a block of outputs at once, in loops that compilers vectorise. */
INLINE void weigh_block(const shl_filter *f, int output, double step,
                        shl_interpolation interpolation) {
    const int32_t *counts = f->counts + output;
    double firsts[SHL_FILTER_BLOCK], scales[SHL_FILTER_BLOCK], sums[SHL_FILTER_BLOCK] = {0};
    int32_t given[SHL_FILTER_BLOCK] = {0};
    for (int i = 0; i < SHL_FILTER_BLOCK; i++)
        firsts[i] = (f->begin + f->starts[output + i] + 0.5 - f->centres[output + i]) * step;
    for (int tap = 0; tap < 2 * f->pairs; tap++)
#pragma GCC unroll 1
        for (int i = 0; i < SHL_FILTER_BLOCK; i++)
            sums[i] += (tap < counts[i]) * shl_window_shape(interpolation, firsts[i] + tap * step);
    for (int i = 0; i < SHL_FILTER_BLOCK; i++) {
        scales[i] = (1 << SHL_WEIGHT_BITS) / sums[i];
        sums[i] = 0;
    }
    for (int pair = 0; pair < f->pairs; pair++) {
        int16_t *weights = shl_filter_pair(f, output, pair);
#pragma GCC unroll 1
        for (int i = 0; i < SHL_FILTER_BLOCK; i++)
            for (int k = 0; k < 2; k++) {
                int tap = 2 * pair + k;
                sums[i] +=
                    (tap < counts[i]) * shl_window_shape(interpolation, firsts[i] + tap * step);
                int32_t due = (int32_t)rint(sums[i] * scales[i]);
                weights[2 * i + k] = (int16_t)(due - given[i]);
                given[i] = due;
            }
    }
}

static void weigh(const shl_filter *filter, shl_axis axis, shl_interpolation interpolation) {
    double step = 1 / SHL_MAX(axis.step, 1);
    for (int output = 0; output < filter->outputs; output += SHL_FILTER_BLOCK)
        if (interpolation == SHL_INTERPOLATION_BILINEAR)
            weigh_block(filter, output, step, SHL_INTERPOLATION_BILINEAR);
        else
            weigh_block(filter, output, step, SHL_INTERPOLATION_BICUBIC);
}

INLINE vector narrow_sums(vector a, vector b) {
    return V(packs_epi32)(V(srai_epi32)(a, SHL_WEIGHT_BITS), V(srai_epi32)(b, SHL_WEIGHT_BITS));
}

INLINE vector half_of_one(void) {
    return V(set1_epi32)(1 << (SHL_WEIGHT_BITS - 1));
}

INLINE void resample_pairs_down(uint8_t *to, const uint8_t *from, size_t stride, int width,
                                const int16_t *weights, size_t pairs) {
    const vector zero = V_BITS(setzero)();
    for (int x = 0; x < width; x += VECTOR_BYTES) {
        vector sums[4] = {half_of_one(), half_of_one(), half_of_one(), half_of_one()};
        for (size_t pair = 0; pair < pairs; pair++) {
            const uint8_t *rows = from + 2 * pair * stride + x;
            vector weight =
                V(broadcastd_epi32)(_mm_loadu_si32(weights + 2 * SHL_FILTER_BLOCK * pair));
            vector low = V(unpacklo_epi8)(load(rows), load(rows + stride));
            vector high = V(unpackhi_epi8)(load(rows), load(rows + stride));
            vector words[4] = {V(unpacklo_epi8)(low, zero), V(unpackhi_epi8)(low, zero),
                               V(unpacklo_epi8)(high, zero), V(unpackhi_epi8)(high, zero)};
            for (int k = 0; k < 4; k++)
                sums[k] = add_products(sums[k], words[k], weight);
        }
        store(to + x,
              V(packus_epi16)(narrow_sums(sums[0], sums[1]), narrow_sums(sums[2], sums[3])));
    }
}

static void resample_down(uint8_t *to, const uint8_t *from, size_t stride, int width,
                          const shl_filter *filter, int output) {
    const int16_t *weights = shl_filter_pair(filter, output, 0);
    size_t pairs = ((size_t)filter->counts[output] + 1) / 2;
    if (pairs == 1)
        resample_pairs_down(to, from, stride, width, weights, 1);
    else if (pairs == 2)
        resample_pairs_down(to, from, stride, width, weights, 2);
    else
        resample_pairs_down(to, from, stride, width, weights, pairs);
}

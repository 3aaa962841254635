/* The kernels in AVX-512, with VBMI: Ice Lake, Zen 4 and later. */
#include "base/size.h"
#include "image/plain_kernels.h"
#include "image/x86/resample.h"

/* All of a block's sources for one pair of taps lie within one load, and one permutation. */
INLINE void resample_block(uint8_t *restrict to, size_t to_stride, const uint8_t *from,
                           size_t from_stride, int rows, vector pick,
                           const int16_t *restrict weights, size_t pairs) {
    for (int row = 0; row < rows; row++, to += to_stride, from += from_stride) {
        vector sums = half_of_one();
        for (size_t pair = 0; pair < pairs; pair++) {
            vector sources =
                _mm512_maskz_permutexvar_epi8(0x5555555555555555, pick, load(from + 2 * pair));
            sums = _mm512_dpwssd_epi32(sums, sources, load(weights + 2 * SHL_FILTER_BLOCK * pair));
        }
        sums = _mm512_max_epi32(_mm512_srai_epi32(sums, SHL_WEIGHT_BITS), _mm512_setzero_si512());
        _mm_storeu_si128((void *)to, _mm512_cvtusepi32_epi8(sums));
    }
}

static void resample_across(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride,
                            int rows, const shl_filter *filter) {
    if (!shl_filter_spans(filter, SHL_FILTER_BLOCK, VECTOR_BYTES)) {
        shl_resample_across_avx2(to, to_stride, from, from_stride, rows, filter);
        return;
    }
    size_t pairs = (size_t)filter->pairs;
    for (int x = 0; x < filter->outputs; x += SHL_FILTER_BLOCK) {
        int first = SHL_MIN(filter->starts[x], filter->starts[x + SHL_FILTER_BLOCK - 1]);
        vector offsets = _mm512_sub_epi32(load(filter->starts + x), _mm512_set1_epi32(first));
        vector pick = _mm512_add_epi32(_mm512_or_si512(offsets, _mm512_slli_epi32(offsets, 16)),
                                       pair_of(0, 1));
        const int16_t *weights = shl_filter_pair(filter, x, 0);
        /* Constant arguments make unrolled copies for the usual sizes. */
        if (pairs == 1)
            resample_block(to + x, to_stride, from + first, from_stride, rows, pick, weights, 1);
        else if (pairs == 2)
            resample_block(to + x, to_stride, from + first, from_stride, rows, pick, weights, 2);
        else
            resample_block(to + x, to_stride, from + first, from_stride, rows, pick, weights,
                           pairs);
    }
}

void shl_kernels_add_avx512(shl_kernels *kernels) {
    shl_kernels_add_avx512_pairs(kernels);
    shl_kernels_add_avx512_tiles(kernels);
    add_plain_kernels(kernels);
    kernels->weigh = weigh;
    kernels->resample_across = resample_across;
    kernels->resample_down = resample_down;
}

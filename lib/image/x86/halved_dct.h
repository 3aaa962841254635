/* The inverse DCT at half the size, once a set has fetched the coefficients in its own way. */
#pragma once

#include <immintrin.h>

#include "image/kernels.h"
#include "image/tiles/dct.h"

INLINE __m256i weigh(__m256i values, short weight) {
    return _mm256_mulhrs_epi16(values, _mm256_set1_epi16(weight));
}

/* Each vector has a row of four blocks. Transforms their columns, and leaves them as rows. */
INLINE void transform_four(__m256i r[4]) {
    __m256i flat = weigh(r[0], SHL_HALF_WEIGHT), bent = weigh(r[2], SHL_HALF_WEIGHT);
    __m256i outer = _mm256_add_epi16(weigh(r[1], SHL_NEAR_WEIGHT), weigh(r[3], SHL_FAR_WEIGHT));
    __m256i inner = _mm256_sub_epi16(weigh(r[1], SHL_FAR_WEIGHT), weigh(r[3], SHL_NEAR_WEIGHT));
    __m256i sum = _mm256_add_epi16(flat, bent), difference = _mm256_sub_epi16(flat, bent);
    const __m256i out[4] = {_mm256_add_epi16(sum, outer), _mm256_add_epi16(difference, inner),
                            _mm256_sub_epi16(difference, inner), _mm256_sub_epi16(sum, outer)};
    __m256i left01 = _mm256_unpacklo_epi16(out[0], out[1]),
            right01 = _mm256_unpackhi_epi16(out[0], out[1]);
    __m256i left23 = _mm256_unpacklo_epi16(out[2], out[3]),
            right23 = _mm256_unpackhi_epi16(out[2], out[3]);
    __m256i left[2] = {_mm256_unpacklo_epi32(left01, left23),
                       _mm256_unpackhi_epi32(left01, left23)};
    __m256i right[2] = {_mm256_unpacklo_epi32(right01, right23),
                        _mm256_unpackhi_epi32(right01, right23)};
    for (int i = 0; i < 2; i++) {
        r[2 * i] = _mm256_unpacklo_epi64(left[i], right[i]);
        r[2 * i + 1] = _mm256_unpackhi_epi64(left[i], right[i]);
    }
}

/* Each of `blocks` has a block's 16 lowest coefficients, row by row, and times 8 * the quantiser.
 */
INLINE void store_halved(uint8_t *to, size_t stride, const __m256i blocks[4]) {
    __m256i even01 = _mm256_unpacklo_epi64(blocks[0], blocks[1]),
            odd01 = _mm256_unpackhi_epi64(blocks[0], blocks[1]);
    __m256i even23 = _mm256_unpacklo_epi64(blocks[2], blocks[3]),
            odd23 = _mm256_unpackhi_epi64(blocks[2], blocks[3]);
    __m256i r[4] = {_mm256_permute2x128_si256(even01, even23, 0x20),
                    _mm256_permute2x128_si256(odd01, odd23, 0x20),
                    _mm256_permute2x128_si256(even01, even23, 0x31),
                    _mm256_permute2x128_si256(odd01, odd23, 0x31)};
    transform_four(r);
    transform_four(r);
    for (size_t y = 0; y < 4; y++)
        r[y] = _mm256_srai_epi16(_mm256_add_epi16(r[y], _mm256_set1_epi16(SHL_HALVED_BIAS)), 4);
    for (size_t y = 0; y < 4; y += 2)
        _mm256_storeu2_m128i(
            (void *)(to + (y + 1) * stride), (void *)(to + y * stride),
            _mm256_permute4x64_epi64(_mm256_packus_epi16(r[y], r[y + 1]), _MM_SHUFFLE(3, 1, 2, 0)));
}

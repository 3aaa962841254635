/* The tile decoder's kernels in AVX-512. Blocks come in zigzag order, which one permutation undoes
 * on the way into the inverse DCT. */
#include "image/x86/halved_dct.h"
#include "image/x86/pixels.h"

/* clang-format off */
static const uint8_t zigzag_order[64] = {
     0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15,
    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
    32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47,
    48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63,
};

/* The inverse of shl_natural_order. */
static const uint16_t unzigzag[64] = {
     0,  1,  5,  6, 14, 15, 27, 28,  2,  4,  7, 13, 16, 26, 29, 42,
     3,  8, 12, 17, 25, 30, 41, 43,  9, 11, 18, 24, 31, 40, 44, 53,
    10, 19, 23, 32, 39, 45, 52, 54, 20, 22, 33, 38, 46, 51, 55, 60,
    21, 34, 37, 47, 50, 56, 59, 61, 35, 36, 48, 49, 57, 58, 62, 63,
};
/* clang-format on */

/* From four vectors of a block's four rows, to four vectors of a row's four blocks. */
INLINE void transpose_lanes(vector out[4], const vector in[4]) {
    vector low01 = _mm512_shuffle_i64x2(in[0], in[1], 0x44),
           high01 = _mm512_shuffle_i64x2(in[0], in[1], 0xee);
    vector low23 = _mm512_shuffle_i64x2(in[2], in[3], 0x44),
           high23 = _mm512_shuffle_i64x2(in[2], in[3], 0xee);
    out[0] = _mm512_shuffle_i64x2(low01, low23, 0x88);
    out[1] = _mm512_shuffle_i64x2(low01, low23, 0xdd);
    out[2] = _mm512_shuffle_i64x2(high01, high23, 0x88);
    out[3] = _mm512_shuffle_i64x2(high01, high23, 0xdd);
}

static void inverse_dct(uint8_t *to, size_t stride, const int16_t *coefficients,
                        const uint32_t *offsets, int blocks, const int16_t quantiser[64]) {
    const vector by_row = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
    for (int block = 0; block < blocks; block += 4, to += 32) {
        vector upper[4], lower[4], r[8];
        for (int i = 0; i < 4; i++) {
            const int16_t *from = coefficients + offsets[block + i];
            vector first = _mm512_mullo_epi16(load(from), load(quantiser));
            vector second = _mm512_mullo_epi16(load(from + 32), load(quantiser + 32));
            upper[i] = _mm512_permutex2var_epi16(first, load(unzigzag), second);
            lower[i] = _mm512_permutex2var_epi16(first, load(unzigzag + 32), second);
        }
        transpose_lanes(r, upper);
        transpose_lanes(r + 4, lower);
        transform_blocks(r);
        for (size_t i = 0; i < 4; i++) {
            vector rows = _mm512_permutexvar_epi64(by_row, r[i]);
            _mm256_storeu_si256((void *)(to + 2 * i * stride), _mm512_castsi512_si256(rows));
            _mm256_storeu_si256((void *)(to + (2 * i + 1) * stride),
                                _mm512_extracti64x4_epi64(rows, 1));
        }
    }
}

INLINE __m256i load_lowest(const int16_t *block) {
    static const uint16_t places[32] = {0, 1, 5, 6, 2, 4, 7, 13, 3, 8, 12, 17, 9, 11, 18, 24};
    return _mm512_castsi512_si256(_mm512_permutexvar_epi16(load(places), load(block)));
}

static void halved_dct(uint8_t *to, size_t stride, const int16_t *coefficients,
                       const uint32_t *offsets, int blocks, const int16_t quantiser[64]) {
    const __m256i factors = _mm256_slli_epi16(load_lowest(quantiser), 3);
    for (int block = 0; block < blocks; block += 4, to += 16) {
        __m256i lowest[4];
        for (int i = 0; i < 4; i++)
            lowest[i] = _mm256_mullo_epi16(load_lowest(coefficients + offsets[block + i]), factors);
        store_halved(to, stride, lowest);
    }
}

void shl_kernels_add_avx512_tiles(shl_kernels *kernels) {
    kernels->block_order = zigzag_order;
    kernels->inverse_dct = inverse_dct;
    kernels->halved_dct = halved_dct;
    kernels->to_rgb = to_rgb;
}

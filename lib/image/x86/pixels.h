/* The inverse DCT and colour conversion, which are the same for AVX2 and AVX-512, but for the
 * vectors' width. */
#pragma once

#include "image/kernels.h"
#include "image/tiles/dct.h"
#include "image/x86/vector.h"

/* One half of a pass: four columns of each lane's block, from interleaved pairs of rows. */
INLINE void transform_half(vector out[8], vector in04, vector in26, vector in13, vector in57,
                           int shift) {
    const vector half = V(set1_epi32)(1 << (shift - 1));
    vector even[4];
    for (int i = 0; i < 2; i++) {
        const short *w = shl_dct_even[i];
        vector outer = V(add_epi32)(V(madd_epi16)(in04, pair_of(w[0], w[1])), half);
        vector inner = V(madd_epi16)(in26, pair_of(w[2], w[3]));
        even[i] = V(add_epi32)(outer, inner);
        even[3 - i] = V(sub_epi32)(outer, inner);
    }
    for (int i = 0; i < 4; i++) {
        const short *w = shl_dct_odd[i];
        vector odd =
            add_products(V(madd_epi16)(in13, pair_of(w[0], w[1])), in57, pair_of(w[2], w[3]));
        out[i] = V(srai_epi32)(V(add_epi32)(even[i], odd), (unsigned char)shift);
        out[7 - i] = V(srai_epi32)(V(sub_epi32)(even[i], odd), (unsigned char)shift);
    }
}

INLINE void transform_columns(vector r[8], int shift) {
    vector low[8], high[8];
    transform_half(low, V(unpacklo_epi16)(r[0], r[4]), V(unpacklo_epi16)(r[2], r[6]),
                   V(unpacklo_epi16)(r[1], r[3]), V(unpacklo_epi16)(r[5], r[7]), shift);
    transform_half(high, V(unpackhi_epi16)(r[0], r[4]), V(unpackhi_epi16)(r[2], r[6]),
                   V(unpackhi_epi16)(r[1], r[3]), V(unpackhi_epi16)(r[5], r[7]), shift);
    for (int i = 0; i < 8; i++)
        r[i] = V(packs_epi32)(low[i], high[i]);
}

INLINE void transpose_words(vector r[8]) {
    vector a[8], b[8];
    for (int i = 0; i < 4; i++) {
        a[i] = V(unpacklo_epi16)(r[2 * i], r[2 * i + 1]);
        a[4 + i] = V(unpackhi_epi16)(r[2 * i], r[2 * i + 1]);
    }
    for (int i = 0; i < 4; i++) {
        b[i / 2 * 4 + i % 2] = V(unpacklo_epi32)(a[2 * i], a[2 * i + 1]);
        b[i / 2 * 4 + i % 2 + 2] = V(unpackhi_epi32)(a[2 * i], a[2 * i + 1]);
    }
    for (int i = 0; i < 4; i++) {
        r[2 * i] = V(unpacklo_epi64)(b[2 * i], b[2 * i + 1]);
        r[2 * i + 1] = V(unpackhi_epi64)(b[2 * i], b[2 * i + 1]);
    }
}

/* Each lane holds a dequantised block, a row per vector. Leaves in r[i] its pixel rows 2i and
 * 2i + 1. */
INLINE void transform_blocks(vector r[8]) {
    transform_columns(r, SHL_DCT_COLUMN_SHIFT);
    transpose_words(r);
    transform_columns(r, SHL_DCT_ROW_SHIFT);

    vector columns[4], pairs[4], quads[4];
    for (int i = 0; i < 4; i++)
        columns[i] = V_BITS(xor)(V(packs_epi16)(r[i], r[4 + i]), V(set1_epi8)(-128));
    for (int i = 0; i < 2; i++) {
        pairs[i] = V(unpacklo_epi8)(columns[2 * i], columns[2 * i + 1]);
        pairs[2 + i] = V(unpackhi_epi8)(columns[2 * i], columns[2 * i + 1]);
    }
    for (int i = 0; i < 2; i++) {
        quads[i] = V(unpacklo_epi16)(pairs[2 * i], pairs[2 * i + 1]);
        quads[2 + i] = V(unpackhi_epi16)(pairs[2 * i], pairs[2 * i + 1]);
    }
    for (int i = 0; i < 2; i++) {
        r[2 * i] = V(unpacklo_epi32)(quads[2 * i], quads[2 * i + 1]);
        r[2 * i + 1] = V(unpackhi_epi32)(quads[2 * i], quads[2 * i + 1]);
    }
}

INLINE vector widen(const uint8_t *from, int half) {
    return half ? V(unpackhi_epi8)(load(from), V_BITS(setzero)())
                : V(unpacklo_epi8)(load(from), V_BITS(setzero)());
}

static void to_rgb(uint8_t *planes, size_t stride, const uint8_t *const ycbcr[3], int count) {
    const uint8_t *luma = ycbcr[0], *blue = ycbcr[1], *red = ycbcr[2];
    const vector middle = V(set1_epi16)(128), half = V(set1_epi32)(32768);
    const vector green_weights = pair_of(SHL_GREEN_FROM_CB, SHL_GREEN_FROM_CR);
    for (int i = 0; i < count; i += VECTOR_BYTES) {
        vector rgb[3][2];
        for (int k = 0; k < 2; k++) {
            vector y = widen(luma + i, k);
            vector cb = V(sub_epi16)(widen(blue + i, k), middle),
                   cr = V(sub_epi16)(widen(red + i, k), middle);
            vector low = V(madd_epi16)(V(unpacklo_epi16)(cb, cr), green_weights);
            vector high = V(madd_epi16)(V(unpackhi_epi16)(cb, cr), green_weights);
            vector green = V(packs_epi32)(V(srai_epi32)(V(add_epi32)(low, half), 16),
                                          V(srai_epi32)(V(add_epi32)(high, half), 16));
            rgb[0][k] = V(add_epi16)(V(add_epi16)(y, cr),
                                     V(mulhrs_epi16)(cr, V(set1_epi16)(SHL_RED_FROM_CR)));
            rgb[1][k] = V(add_epi16)(V(sub_epi16)(y, cr), green);
            rgb[2][k] = V(add_epi16)(V(add_epi16)(y, cb),
                                     V(mulhrs_epi16)(cb, V(set1_epi16)(SHL_BLUE_FROM_CB)));
        }
        for (size_t c = 0; c < 3; c++)
            store(planes + c * stride + i, V(packus_epi16)(rgb[c][0], rgb[c][1]));
    }
}

/* Names for vectors of the widest kind that a file is compiled for, so that code which works
 * within 128-bit lanes is written once for AVX2 and AVX-512. */
#pragma once

#include <immintrin.h>
#include <stdint.h>

#include "image/kernels.h"

#ifdef __AVX512BW__
typedef __m512i vector;
#define V(name) _mm512_##name
#define V_BITS(name) _mm512_##name##_si512
#else
typedef __m256i vector;
#define V(name) _mm256_##name
#define V_BITS(name) _mm256_##name##_si256
#endif

enum {
    VECTOR_BYTES = sizeof(vector)
};

INLINE vector load(const void *from) {
    return V_BITS(loadu)(from);
}

INLINE void store(void *to, vector value) {
    V_BITS(storeu)(to, value);
}

/* The sums of products of pairs of words, added to `sums`. */
INLINE vector add_products(vector sums, vector a, vector b) {
#ifdef __AVX512VNNI__
    return _mm512_dpwssd_epi32(sums, a, b);
#else
    return V(add_epi32)(sums, V(madd_epi16)(a, b));
#endif
}

/* Weights for madd: `a` for the first of each pair of words, `b` for the second. */
INLINE vector pair_of(int a, int b) {
    return V(set1_epi32)((int)((unsigned)b << 16 | ((unsigned)a & 0xffff)));
}

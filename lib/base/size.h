/* Arithmetic on sizes. The saturating forms turn an overflow into SIZE_MAX, which stays SIZE_MAX
 * through further sums and which no allocation can satisfy. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#define SHL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SHL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SHL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static_assert(sizeof(size_t) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "Shardline needs a 64-bit little-endian machine");

__extension__ typedef unsigned __int128 shl_u128;

typedef struct shl_range {
    uint64_t begin, end;
} shl_range;

static inline size_t shl_add_saturated(size_t a, size_t b) {
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t shl_mul_saturated(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline uint64_t shl_divide_up(uint64_t a, uint64_t b) {
    return a / b + (a % b != 0);
}

static inline size_t shl_round_up(size_t size, size_t multiple) {
    return shl_mul_saturated(shl_divide_up(size, multiple), multiple);
}

/* Where share `index` of `shares` starts when `total` is split as evenly as can be. */
static inline uint64_t shl_share_start(uint64_t total, uint64_t index, uint64_t shares) {
    return (uint64_t)((shl_u128)total * index / shares);
}

/* For qsort: puts uint64_t in ascending order. */
static inline int shl_compare_u64(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

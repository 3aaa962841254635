/* Sorting 64-bit numbers, and finding one among sorted ones. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* In ascending order, in linear time. `scratch` has room for as many. */
void shl_sort(uint64_t *values, uint64_t *scratch, size_t count);

/* How many of `count` ascending keys, which lie `stride` bytes apart, are at most `value`. */
static inline size_t shl_count_up_to(const uint64_t *keys, size_t stride, size_t count,
                                     uint64_t value) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)keys + middle * stride) <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of structs that each start a range at `member`, the first at 0: the one that holds `value`. */
#define SHL_FIND_RANGE(array, member, count, value) \
    (shl_count_up_to(&(array)->member, sizeof *(array), count, value) - 1)

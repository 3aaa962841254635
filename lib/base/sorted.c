/* A radix sort, which passes over the bytes in which the values differ. */
#include "base/sorted.h"

#include <string.h>

void shl_sort(uint64_t *values, uint64_t *scratch, size_t count) {
    uint64_t differing = 0, *from = values, *to = scratch;
    for (size_t i = 0; i < count; i++)
        differing |= values[i] ^ values[0];
    for (int shift = 0; shift < 64; shift += 8) {
        if ((uint8_t)(differing >> shift) == 0)
            continue;
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)(from[i] >> shift) + 1]++;
        for (int digit = 0; digit < 256; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            to[starts[(uint8_t)(from[i] >> shift)]++] = from[i];
        uint64_t *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != values)
        memcpy(values, from, count * sizeof *values);
}

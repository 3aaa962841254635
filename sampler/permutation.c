/* The shuffle. Users' stored states imply its every value: golden vectors pin it for good. */
#include "sampler/permutation.h"

#include "base/inline.h"
#include "base/random.h"

enum {
    LARGEST_FISHER_YATES = 256, /* a Feistel network mixes badly with halves of only a few bits */
    LANES = 8
};

shl_permutation shl_permutation_make(uint64_t size, uint64_t key) {
    shl_permutation permutation = {.size = size, .key = key};
    if (size <= LARGEST_FISHER_YATES)
        return permutation;
    int bits = 64 - __builtin_clzll(size - 1);
    permutation.low_bits = bits / 2;
    permutation.high_bits = bits - bits / 2;
    for (int round = 0; round < SHL_FEISTEL_ROUNDS; round++)
        permutation.round_keys[round] = shl_random_at(key, (uint64_t)round);
    return permutation;
}

/* Swap i of Fisher-Yates exchanges place i with one at or after it, and settles place i. Undoing
 * the swaps from `position` down to 0 leads back to where its sample began. */
static uint64_t fisher_yates(const shl_permutation *permutation, uint64_t position) {
    uint64_t place = position;
    for (uint64_t i = position + 1; i-- > 0;) {
        uint64_t j = i + shl_scale_below(shl_random_at(permutation->key, i), permutation->size - i);
        if (place == i)
            place = j;
        else if (place == j)
            place = i;
    }
    return place;
}

/* Rounds add rather than XOR: XOR rounds give only even permutations. Each waits for the one
 * before, so several values take hardly longer than one. */
INLINE void feistel(const shl_permutation *permutation, uint64_t *values, size_t count) {
    uint64_t low_mask = (UINT64_C(1) << permutation->low_bits) - 1;
    uint64_t high_mask = (UINT64_C(1) << permutation->high_bits) - 1;
    uint64_t low[LANES], high[LANES];
    for (size_t i = 0; i < count; i++) {
        low[i] = values[i] & low_mask;
        high[i] = values[i] >> permutation->low_bits;
    }
    for (int round = 0; round < SHL_FEISTEL_ROUNDS; round += 2) {
        const uint64_t *keys = permutation->round_keys + round;
        for (size_t i = 0; i < count; i++)
            high[i] = (high[i] + shl_random_at(keys[0], low[i])) & high_mask;
        for (size_t i = 0; i < count; i++)
            low[i] = (low[i] + shl_random_at(keys[1], high[i])) & low_mask;
    }
    for (size_t i = 0; i < count; i++)
        values[i] = high[i] << permutation->low_bits | low[i];
}

uint64_t shl_permutation_at(const shl_permutation *permutation, uint64_t position) {
    if (permutation->size <= LARGEST_FISHER_YATES)
        return fisher_yates(permutation, position);
    /* The network permutes the next power of two. Following its cycle until it is back in range
     * permutes [0, size), in under two tries on average. */
    do
        feistel(permutation, &position, 1);
    while (position >= permutation->size);
    return position;
}

/* A lane whose value has come into range takes the next position. */
void shl_permutation_apply(const shl_permutation *permutation, uint64_t *positions, size_t count) {
    if (permutation->size <= LARGEST_FISHER_YATES) {
        for (size_t i = 0; i < count; i++)
            positions[i] = fisher_yates(permutation, positions[i]);
        return;
    }
    uint64_t values[LANES];
    size_t places[LANES];
    for (size_t next = 0, busy = 0; next < count || busy > 0;) {
        for (; busy < LANES && next < count; busy++, next++)
            values[busy] = positions[places[busy] = next];
        feistel(permutation, values, busy);
        size_t left = 0;
        for (size_t i = 0; i < busy; i++) {
            positions[places[i]] = values[left] = values[i];
            places[left] = places[i];
            left += values[i] >= permutation->size;
        }
        busy = left;
    }
}

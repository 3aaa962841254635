/* The shuffle. Users' stored states imply its every value: golden vectors pin it for good. */
#include "sampler/permutation.h"

#include "base/random.h"

/* A Feistel network mixes badly while its halves have only a few bits. */
enum {
    LARGEST_FISHER_YATES = 256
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

/* Rounds add rather than XOR: XOR rounds give only even permutations. */
static uint64_t feistel(const shl_permutation *permutation, uint64_t value) {
    uint64_t low_mask = (UINT64_C(1) << permutation->low_bits) - 1;
    uint64_t high_mask = (UINT64_C(1) << permutation->high_bits) - 1;
    uint64_t low = value & low_mask, high = value >> permutation->low_bits;
    for (int round = 0; round < SHL_FEISTEL_ROUNDS; round += 2) {
        high = (high + shl_random_at(permutation->round_keys[round], low)) & high_mask;
        low = (low + shl_random_at(permutation->round_keys[round + 1], high)) & low_mask;
    }
    return high << permutation->low_bits | low;
}

uint64_t shl_permutation_at(const shl_permutation *permutation, uint64_t position) {
    if (permutation->size <= LARGEST_FISHER_YATES)
        return fisher_yates(permutation, position);
    /* The network permutes the next power of two. Following its cycle until it is back in range
     * permutes [0, size), in under two tries on average. */
    do
        position = feistel(permutation, position);
    while (position >= permutation->size);
    return position;
}

/* A keyed permutation of [0, size) that is computed one position at a time, without a table. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    SHL_FEISTEL_ROUNDS = 12
};

typedef struct shl_permutation {
    uint64_t size, key;
    int low_bits, high_bits;
    uint64_t round_keys[SHL_FEISTEL_ROUNDS];
} shl_permutation;

shl_permutation shl_permutation_make(uint64_t size, uint64_t key);

/* `position` is below the size. */
uint64_t shl_permutation_at(const shl_permutation *permutation, uint64_t position);

/* The same for many, in place, and faster. */
void shl_permutation_apply(const shl_permutation *permutation, uint64_t *positions, size_t count);

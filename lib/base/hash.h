/* XXH3 with 64 bits and no seed: the checksum of everything that Shardline stores. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t shl_hash(const void *data, size_t size);

/* Extends a running hash by one more piece: the XXH3 of the piece, seeded with the hash so far. */
uint64_t shl_hash_more(uint64_t hash, const void *data, size_t size);

#ifdef __x86_64__
uint64_t shl_hash_avx2(uint64_t seed, const void *data, size_t size);
#endif

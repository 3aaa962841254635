/* XXH3 with 64 bits and no seed: the checksum of everything that Shardline stores. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t shl_hash(const void *data, size_t size);

/* Extends a running hash by one more piece: the XXH3 of the piece, seeded with the hash so far. */
uint64_t shl_hash_more(uint64_t hash, const void *data, size_t size);

/* shl_hash_more of bytes that come in several parts. NULL if memory runs out. */
typedef struct shl_hasher shl_hasher;
shl_hasher *shl_hasher_make(void);
void shl_hasher_start(shl_hasher *hasher, uint64_t hash);
void shl_hasher_add(shl_hasher *hasher, const void *data, size_t size);
uint64_t shl_hasher_get(const shl_hasher *hasher);
void shl_hasher_free(shl_hasher *hasher);

#ifdef __x86_64__
uint64_t shl_hash_avx2(uint64_t seed, const void *data, size_t size);
#endif

/* xxHash, compiled in from its header, with the widest vectors that the CPU has. */
#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t shl_hash(const void *data, size_t size) {
    return shl_hash_more(0, data, size);
}

uint64_t shl_hash_more(uint64_t hash, const void *data, size_t size) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return shl_hash_avx2(hash, data, size);
#endif
    return XXH3_64bits_withSeed(data, size, hash);
}

shl_hasher *shl_hasher_make(void) {
    return (shl_hasher *)XXH3_createState();
}

void shl_hasher_start(shl_hasher *hasher, uint64_t hash) {
    XXH3_64bits_reset_withSeed((XXH3_state_t *)hasher, hash);
}

void shl_hasher_add(shl_hasher *hasher, const void *data, size_t size) {
    XXH3_64bits_update((XXH3_state_t *)hasher, data, size);
}

uint64_t shl_hasher_get(const shl_hasher *hasher) {
    return XXH3_64bits_digest((const XXH3_state_t *)hasher);
}

void shl_hasher_free(shl_hasher *hasher) {
    XXH3_freeState((XXH3_state_t *)hasher);
}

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

/* Keeps inflated chunks of one size for all threads. */
#pragma once

#include <stdbool.h>

#include "shardline.h"

typedef struct shl_chunk_cache shl_chunk_cache;

/* Room for `places` of `chunks` chunks, or NULL if memory runs out. */
shl_chunk_cache *shl_chunk_cache_make(uint64_t chunks, size_t places, size_t chunk_size);
void shl_chunk_cache_free(shl_chunk_cache *cache);

typedef struct shl_cached {
    uint8_t *memory; /* NULL if every place is in use */
    size_t place;
    bool is_filled; /* otherwise the holder is to fill it, while others wait for it */
} shl_cached;

shl_cached shl_chunk_cache_hold(shl_chunk_cache *cache, uint64_t chunk);

/* Whether it has this chunk, and room for all, so that the chunk will stay. */
bool shl_chunk_cache_keeps(shl_chunk_cache *cache, uint64_t chunk);

/* Publishes a chunk, or drops it if it is still not filled. */
void shl_chunk_cache_settle(shl_chunk_cache *cache, shl_cached held);

void shl_chunk_cache_release(shl_chunk_cache *cache, shl_cached held);

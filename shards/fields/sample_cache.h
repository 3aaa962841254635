/* The memory cache: finished values, kept by sample and output until it is full. Nothing is
 * evicted, since each epoch asks for all again. Any thread. */
#pragma once

#include "shardline.h"

typedef struct shl_sample_cache shl_sample_cache;

typedef struct shl_sample_cache_demand {
    uint64_t budget, samples;
    uint64_t values, mean_bytes, most_bytes; /* of one sample */
} shl_sample_cache_demand;

/* It gives NULL and SHL_OK if not one sample fits. Close it also if this fails. */
shl_status shl_sample_cache_open(shl_sample_cache_demand demand, shl_sample_cache **cache,
                                 shl_error *error);
void shl_sample_cache_close(shl_sample_cache *cache);

/* What was kept, until the next clear; or no data. `cache` may be NULL, as it may below. */
shl_value shl_sample_cache_find(shl_sample_cache *cache, uint64_t id, size_t output);

/* Keeps the two pieces, one after the other, if there is room. */
void shl_sample_cache_keep(shl_sample_cache *cache, uint64_t id, size_t output, shl_value head,
                           shl_value body);

/* While no other thread uses it. */
void shl_sample_cache_clear(shl_sample_cache *cache);

/* The bytes that one would come to hold. */
uint64_t shl_sample_cache_size(shl_sample_cache_demand demand);

/* One allocation holds a hash table, and behind it the values. */
#include "fields/sample_cache.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/random.h"
#include "base/size.h"

typedef struct entry {
    uint64_t id;
    uint32_t output; /* from 1; 0 for a free entry */
    bool is_written;
    size_t offset, size;
} entry;

struct shl_sample_cache {
    uint8_t *memory;
    size_t capacity, places; /* of bytes; of entries, which are never more than half taken */
    pthread_mutex_t lock;    /* guards all below and the entries, and publishes a value */
    size_t used, count;
};

typedef struct sizes {
    size_t places, bytes;
    size_t filled; /* what it is expected to use of those */
} sizes;

static sizes measure(shl_sample_cache_demand d) {
    uint64_t bytes = shl_add_saturated(d.mean_bytes, 1 + d.values * 2 * sizeof(entry));
    uint64_t all = shl_mul_saturated(d.samples, shl_add_saturated(bytes, d.most_bytes));
    uint64_t kept = SHL_MIN(d.samples, d.budget / bytes);
    return (sizes){2 * d.values * kept, SHL_MIN(d.budget, all), kept * bytes};
}

uint64_t shl_sample_cache_size(shl_sample_cache_demand demand) {
    return measure(demand).filled;
}

shl_status shl_sample_cache_open(shl_sample_cache_demand demand, shl_sample_cache **out,
                                 shl_error *error) {
    sizes s = measure(demand);
    if (s.places == 0)
        return SHL_OK;
    shl_sample_cache *cache = *out = malloc(sizeof *cache);
    if (!cache)
        return SHL_FAIL_MEMORY(error);
    *cache = (shl_sample_cache){shl_pages_allocate(s.bytes), s.bytes, s.places,
                                PTHREAD_MUTEX_INITIALIZER, .used = s.places * sizeof(entry)};
    return cache->memory ? SHL_OK : SHL_FAIL_MEMORY(error);
}

void shl_sample_cache_close(shl_sample_cache *cache) {
    if (cache)
        shl_pages_free(cache->memory, cache->capacity);
    free(cache);
}

/* With the lock. Its own entry, or the free one that it would get. */
static entry *entry_of(const shl_sample_cache *cache, uint64_t id, size_t output) {
    entry *entries = (entry *)cache->memory;
    size_t place = shl_scale_below(shl_random_at(id, output), cache->places);
    while (entries[place].output &&
           (entries[place].id != id || entries[place].output != output + 1))
        place = (place + 1) % cache->places;
    return &entries[place];
}

shl_value shl_sample_cache_find(shl_sample_cache *cache, uint64_t id, size_t output) {
    if (!cache)
        return (shl_value){0};
    pthread_mutex_lock(&cache->lock);
    entry found = *entry_of(cache, id, output);
    pthread_mutex_unlock(&cache->lock);
    return found.is_written ? (shl_value){cache->memory + found.offset, found.size}
                            : (shl_value){0};
}

void shl_sample_cache_keep(shl_sample_cache *cache, uint64_t id, size_t output, shl_value head,
                           shl_value body) {
    if (!cache)
        return;
    size_t size = head.size + body.size;
    pthread_mutex_lock(&cache->lock);
    entry *e = entry_of(cache, id, output);
    bool is_ours =
        !e->output && 2 * cache->count < cache->places && size <= cache->capacity - cache->used;
    if (is_ours) {
        *e = (entry){id, (uint32_t)output + 1, false, cache->used, size};
        cache->used += size;
        cache->count++;
    }
    pthread_mutex_unlock(&cache->lock);
    if (!is_ours)
        return;
    if (head.size)
        memcpy(cache->memory + e->offset, head.data, head.size);
    memcpy(cache->memory + e->offset + head.size, body.data, body.size);
    pthread_mutex_lock(&cache->lock);
    e->is_written = true;
    pthread_mutex_unlock(&cache->lock);
}

void shl_sample_cache_clear(shl_sample_cache *cache) {
    if (!cache)
        return;
    memset(cache->memory, 0, cache->used = cache->places * sizeof(entry));
    cache->count = 0;
}

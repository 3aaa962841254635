/* Eviction goes round like a clock, and passes once over a chunk that was used again. With room
 * for all, each chunk has the place of its number for good, and is used without the lock. */
#include "dataset/chunked/cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct place {
    uint64_t chunk;
    int users;
    bool is_taken, was_reused;
    atomic_bool is_filled;
} place;

struct shl_chunk_cache {
    size_t chunk_size, count;
    bool has_room_for_all;
    uint8_t *memory;
    pthread_mutex_t lock; /* guards all below, and publishes a chunk's bytes */
    pthread_cond_t settled;
    uint32_t *numbers; /* per chunk: its place plus 1, or 0 */
    place *places;
    size_t hand;
};

shl_chunk_cache *shl_chunk_cache_make(uint64_t chunks, size_t places, size_t chunk_size) {
    shl_chunk_cache *c = malloc(sizeof *c);
    if (!c)
        return NULL;
    *c = (shl_chunk_cache){chunk_size,
                           places,
                           places >= chunks,
                           calloc(places, chunk_size),
                           PTHREAD_MUTEX_INITIALIZER,
                           PTHREAD_COND_INITIALIZER,
                           calloc(chunks, sizeof *c->numbers),
                           calloc(places, sizeof *c->places)};
    if (c->memory && c->numbers && c->places)
        return c;
    shl_chunk_cache_free(c);
    return NULL;
}

void shl_chunk_cache_free(shl_chunk_cache *c) {
    if (!c)
        return;
    free(c->memory);
    free(c->numbers);
    free(c->places);
    free(c);
}

static void take_place(shl_chunk_cache *c, uint64_t chunk) {
    for (size_t tries = 0; tries < 2 * c->count; tries++) {
        size_t number = c->has_room_for_all ? chunk : c->hand;
        place *p = &c->places[number];
        c->hand = (number + 1) % c->count;
        if (p->users == 0 && !p->was_reused) {
            if (p->is_taken)
                c->numbers[p->chunk] = 0;
            p->chunk = chunk;
            p->is_taken = true;
            p->is_filled = false;
            c->numbers[chunk] = (uint32_t)number + 1;
            return;
        }
        p->was_reused = false;
    }
}

shl_cached shl_chunk_cache_hold(shl_chunk_cache *c, uint64_t chunk) {
    if (c->has_room_for_all && c->places[chunk].is_filled)
        return (shl_cached){c->memory + chunk * c->chunk_size, chunk, true};
    shl_cached held = {0};
    pthread_mutex_lock(&c->lock);
    while (c->numbers[chunk] && !c->places[c->numbers[chunk] - 1].is_filled)
        pthread_cond_wait(&c->settled, &c->lock);
    if (!c->numbers[chunk])
        take_place(c, chunk);
    if (c->numbers[chunk]) {
        size_t number = c->numbers[chunk] - 1;
        place *p = &c->places[number];
        p->users += !c->has_room_for_all;
        p->was_reused = p->is_filled;
        held = (shl_cached){c->memory + number * c->chunk_size, number, p->is_filled};
    }
    pthread_mutex_unlock(&c->lock);
    return held;
}

bool shl_chunk_cache_keeps(shl_chunk_cache *c, uint64_t chunk) {
    pthread_mutex_lock(&c->lock);
    bool keeps = c->has_room_for_all && c->numbers[chunk];
    pthread_mutex_unlock(&c->lock);
    return keeps;
}

void shl_chunk_cache_settle(shl_chunk_cache *c, shl_cached held) {
    place *p = &c->places[held.place];
    pthread_mutex_lock(&c->lock);
    p->is_filled = p->is_taken = held.is_filled;
    if (!held.is_filled)
        c->numbers[p->chunk] = 0;
    pthread_cond_broadcast(&c->settled);
    pthread_mutex_unlock(&c->lock);
}

void shl_chunk_cache_release(shl_chunk_cache *c, shl_cached held) {
    if (c->has_room_for_all)
        return;
    pthread_mutex_lock(&c->lock);
    c->places[held.place].users--;
    pthread_mutex_unlock(&c->lock);
}

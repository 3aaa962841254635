/* Reading extents, in the order in which they were first asked for. */
#include "shared/keeper.h"

#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "base/thread.h"

enum {
    THREADS = 4
};

typedef struct kept {
    _Atomic enum {
        UNASKED,
        ASKED,
        READ, /* which publishes the memory */
        LOST
    } state;
    uint8_t *memory;
} kept;

struct shl_keeper {
    shl_keeper_options o;
    kept *kept; /* for each of its own extents */
    pthread_t threads[THREADS];
    int thread_count;
    atomic_bool is_stopped;
    pthread_rwlock_t in_use; /* readers have it, and the stop takes it from them */

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t asked;
    uint64_t *queue, admitted, begun, ended; /* numbers of extents, and places among those */
    double reading_since, seconds;
    shl_traffic traffic;
};

static kept *kept_of(const shl_keeper *k, uint64_t extent) {
    return &k->kept[extent / (uint64_t)k->o.extents.world];
}

static shl_placed_source *source_at(const shl_keeper *k, uint64_t address) {
    return k->o.sources + SHL_FIND_RANGE(k->o.sources, address, k->o.source_count, address);
}

static void read_extent(shl_keeper *k, uint64_t extent, shl_io *io) {
    const shl_extents *e = &k->o.extents;
    uint64_t begin = extent * e->size, end = SHL_MIN(begin + e->size, e->total);
    uint8_t *memory = shl_pages_allocate(e->size);
    for (uint64_t at = begin, size; memory && at < end; at += size) {
        shl_placed_source *p = source_at(k, at);
        size = SHL_MIN(p->address + shl_round_up(p->source->identity.size, SHL_PAGE), end) - at;
        shl_read read = {p->source, at - p->address, size, memory + (at - begin)};
        if (k->is_stopped || p->is_unreadable || shl_source_read_aligned(&read, io, NULL) != SHL_OK)
            p->is_unreadable = true;
    }
    if (k->o.is_on_disk)
        shl_pages_free(memory, e->size);
    else
        kept_of(k, extent)->memory = memory;
    kept_of(k, extent)->state = memory ? READ : LOST;
}

static void *run(void *argument) {
    shl_keeper *k = argument;
    shl_io io = {.halted = &k->is_stopped};
    pthread_mutex_lock(&k->lock);
    while (!k->is_stopped) {
        if (k->begun == k->admitted) {
            pthread_cond_wait(&k->asked, &k->lock);
            continue;
        }
        uint64_t extent = k->queue[k->begun++];
        pthread_mutex_unlock(&k->lock);
        read_extent(k, extent, &io);
        pthread_mutex_lock(&k->lock);
        shl_traffic_add(&k->traffic, &io.statistics.traffic);
        io.statistics = (shl_io_statistics){0};
        k->seconds += ++k->ended == k->admitted ? shl_now() - k->reading_since : 0;
    }
    pthread_mutex_unlock(&k->lock);
    shl_io_free(&io);
    return NULL;
}

static uint64_t most_extents(const shl_keeper *k) {
    return SHL_MIN(k->o.extents.room, shl_extents_share(&k->o.extents));
}

shl_status shl_keeper_open(const shl_keeper_options *o, shl_keeper **out, shl_error *error) {
    shl_keeper *k = *out = malloc(sizeof *k);
    if (!k)
        return SHL_FAIL_MEMORY(error);
    *k = (shl_keeper){*o, calloc(shl_extents_share(&o->extents), sizeof *k->kept),
                      .in_use = PTHREAD_RWLOCK_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER,
                      .asked = PTHREAD_COND_INITIALIZER};
    if (!k->kept || !(k->queue = calloc(most_extents(k), sizeof *k->queue)))
        return SHL_FAIL_MEMORY(error);
    for (; k->thread_count < THREADS; k->thread_count++)
        SHL_TRY(shl_thread_start(&k->threads[k->thread_count], "shl-keeper", run, k, error));
    return SHL_OK;
}

void shl_keeper_stop(shl_keeper *k) {
    pthread_mutex_lock(&k->lock);
    bool was_stopped = atomic_exchange(&k->is_stopped, true);
    pthread_cond_broadcast(&k->asked);
    pthread_mutex_unlock(&k->lock);
    if (was_stopped)
        return;
    for (int i = 0; i < k->thread_count; i++)
        pthread_join(k->threads[i], NULL);
    pthread_rwlock_wrlock(&k->in_use);
    for (uint64_t i = 0; i < k->admitted; i++)
        shl_pages_free(kept_of(k, k->queue[i])->memory, k->o.extents.size);
    pthread_rwlock_unlock(&k->in_use);
}

void shl_keeper_close(shl_keeper *k) {
    if (!k)
        return;
    shl_keeper_stop(k);
    free(k->kept);
    free(k->queue);
    free(k);
}

uint64_t shl_keeper_memory(const shl_keeper *k) {
    return (k->o.is_on_disk ? SHL_MIN(THREADS, most_extents(k)) : most_extents(k)) *
           k->o.extents.size;
}

static shl_holding admit(shl_keeper *k, uint64_t extent) {
    kept *own = kept_of(k, extent);
    pthread_mutex_lock(&k->lock);
    if (own->state == UNASKED && k->admitted < most_extents(k)) {
        k->reading_since = k->ended == k->admitted ? shl_now() : k->reading_since;
        k->queue[k->admitted++] = extent;
        own->state = ASKED;
        pthread_cond_signal(&k->asked);
    }
    bool has_room = own->state != UNASKED;
    pthread_mutex_unlock(&k->lock);
    return has_room ? SHL_BEING_READ : SHL_NO_ROOM;
}

static shl_holding read_from_disk(shl_keeper *k, const shl_read *read) {
    shl_io io = {.halted = &k->is_stopped};
    shl_status status = shl_source_read(read, &io, NULL);
    pthread_mutex_lock(&k->lock);
    shl_traffic_add(&k->traffic, &io.statistics.traffic);
    pthread_mutex_unlock(&k->lock);
    shl_io_free(&io);
    return status == SHL_OK ? SHL_HELD : SHL_UNREADABLE;
}

static shl_holding read_kept(shl_keeper *k, uint64_t address, uint64_t size, uint8_t *to) {
    const shl_extents *e = &k->o.extents;
    if (address >= e->total || size > e->size - address % e->size ||
        shl_extents_owner(e, address) != k->o.rank)
        return SHL_UNREADABLE;
    const kept *own = kept_of(k, address / e->size);
    int state = own->state;
    if (state != READ)
        return state == UNASKED ? admit(k, address / e->size)
               : state == ASKED ? SHL_BEING_READ
                                : SHL_NO_ROOM;
    const shl_placed_source *p = source_at(k, address);
    if (p->is_unreadable)
        return SHL_UNREADABLE;
    if (k->o.is_on_disk)
        return read_from_disk(k, &(shl_read){p->source, address - p->address, size, to});
    memcpy(to, own->memory + address % e->size, size);
    return SHL_HELD;
}

shl_holding shl_keeper_read(shl_keeper *k, uint64_t address, uint64_t size, uint8_t *to) {
    pthread_rwlock_rdlock(&k->in_use);
    shl_holding holding = k->is_stopped ? SHL_NO_ROOM : read_kept(k, address, size, to);
    pthread_rwlock_unlock(&k->in_use);
    return holding;
}

void shl_keeper_take_traffic(shl_keeper *k, shl_traffic *sum) {
    pthread_mutex_lock(&k->lock);
    shl_traffic_add(sum, &k->traffic);
    k->traffic = (shl_traffic){0};
    pthread_mutex_unlock(&k->lock);
}

shl_keeper_work shl_keeper_get_work(shl_keeper *k) {
    pthread_mutex_lock(&k->lock);
    shl_keeper_work work = {k->ended < k->admitted && !k->is_stopped, k->seconds};
    pthread_mutex_unlock(&k->lock);
    return work;
}

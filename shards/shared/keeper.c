/* Reading extents, in the order in which they were first asked for. */
#include "shared/keeper.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include "base/sorted.h"
#include "base/thread.h"

enum {
    THREADS = 4
};

static const double retry_seconds = 2;

typedef struct kept {
    atomic_bool is_whole; /* which publishes the memory, without the lock */
    bool is_admitted, is_queued;
    shl_range lacking; /* addresses: all at first, and then those around what has failed */
    double failed_at;
    uint8_t *memory;
    STAILQ_ENTRY(kept) link;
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
    STAILQ_HEAD(, kept) queue;
    uint64_t admitted, unread; /* extents; the second with those that are being read */
    double reading_since, seconds;
    shl_traffic traffic;
};

static shl_placed_source *source_at(const shl_keeper *k, uint64_t address) {
    return k->o.sources + SHL_FIND_RANGE(k->o.sources, address, k->o.source_count, address);
}

/* Without the lock. `memory` is that of the range's start. Returns the range that is still lacking.
 */
static shl_range read_range(shl_keeper *k, shl_range range, uint8_t *memory, shl_io *io) {
    shl_range failed = {range.end, range.begin};
    for (uint64_t at = range.begin, size; at < range.end; at += size) {
        const shl_placed_source *p = source_at(k, at);
        size =
            SHL_MIN(p->address + shl_round_up(p->source->identity.size, SHL_PAGE), range.end) - at;
        shl_read read = {p->source, at - p->address, size, memory + (at - range.begin)};
        if (k->is_stopped || shl_source_read_aligned(&read, io, NULL) != SHL_OK)
            failed = (shl_range){SHL_MIN(failed.begin, at), at + size};
    }
    return failed;
}

static void read_next(shl_keeper *k, shl_io *io) {
    uint64_t size = k->o.extents.size;
    kept *own = STAILQ_FIRST(&k->queue);
    STAILQ_REMOVE_HEAD(&k->queue, link);
    shl_range lacking = own->lacking;
    uint8_t *memory = own->memory;
    pthread_mutex_unlock(&k->lock);
    if (!memory && (memory = shl_pages_allocate(size)))
        madvise(memory, size, MADV_HUGEPAGE);
    if (memory)
        lacking = read_range(k, lacking, memory + lacking.begin % size, io);
    if (k->o.is_on_disk)
        shl_pages_free(memory, size);
    pthread_mutex_lock(&k->lock);
    if (!own->memory && !k->o.is_on_disk)
        own->memory = memory;
    own->lacking = lacking;
    own->failed_at = shl_now();
    own->is_queued = false;
    own->is_whole = lacking.begin >= lacking.end;
    shl_traffic_add(&k->traffic, &io->statistics.traffic);
    io->statistics = (shl_io_statistics){0};
    k->seconds += --k->unread == 0 ? shl_now() - k->reading_since : 0;
}

static void *run(void *argument) {
    shl_keeper *k = argument;
    shl_io io = {.halted = &k->is_stopped};
    pthread_mutex_lock(&k->lock);
    while (!k->is_stopped)
        if (STAILQ_EMPTY(&k->queue))
            pthread_cond_wait(&k->asked, &k->lock);
        else
            read_next(k, &io);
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
    STAILQ_INIT(&k->queue);
    if (!k->kept)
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
    for (uint64_t i = 0; k->kept && i < shl_extents_share(&k->o.extents); i++)
        shl_pages_free(k->kept[i].memory, k->o.extents.size);
    pthread_rwlock_unlock(&k->in_use);
}

void shl_keeper_close(shl_keeper *k) {
    if (!k)
        return;
    shl_keeper_stop(k);
    free(k->kept);
    free(k);
}

uint64_t shl_keeper_memory(const shl_keeper *k) {
    return (k->o.is_on_disk ? SHL_MIN(THREADS, most_extents(k)) : most_extents(k)) *
           k->o.extents.size;
}

/* For an extent that is not whole. Only its first reading is worth waiting for. */
static shl_holding look_into(shl_keeper *k, kept *own, shl_range wanted) {
    const shl_extents *e = &k->o.extents;
    pthread_mutex_lock(&k->lock);
    if (!own->is_admitted && k->admitted < most_extents(k)) {
        uint64_t begin = wanted.begin / e->size * e->size;
        own->lacking = (shl_range){begin, SHL_MIN(begin + e->size, e->total)};
        own->is_admitted = true;
        k->admitted++;
    }
    bool lacks = wanted.begin < own->lacking.end && own->lacking.begin < wanted.end &&
                 own->lacking.begin < own->lacking.end;
    if (lacks && !own->is_queued &&
        (own->failed_at == 0 || shl_now() > own->failed_at + retry_seconds)) {
        own->is_queued = true;
        k->reading_since = k->unread++ == 0 ? shl_now() : k->reading_since;
        STAILQ_INSERT_TAIL(&k->queue, own, link);
        pthread_cond_signal(&k->asked);
    }
    shl_holding holding = !own->is_admitted    ? SHL_NO_ROOM
                          : !lacks             ? SHL_HELD
                          : own->failed_at > 0 ? SHL_UNREADABLE
                                               : SHL_BEING_READ;
    pthread_mutex_unlock(&k->lock);
    return holding;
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
    if (address >= e->total || size == 0 || size > e->size - address % e->size ||
        shl_extents_owner(e, address) != k->o.rank)
        return SHL_UNREADABLE;
    kept *own = &k->kept[address / e->size / (uint64_t)e->world];
    shl_holding holding =
        own->is_whole ? SHL_HELD : look_into(k, own, (shl_range){address, address + size});
    if (holding != SHL_HELD)
        return holding;
    const shl_placed_source *p = source_at(k, address);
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
    shl_keeper_work work = {k->unread > 0 && !k->is_stopped, k->seconds};
    pthread_mutex_unlock(&k->lock);
    return work;
}

/* The fetchers' tasks, and the ring of legs. */
#include <stdlib.h>

#include "base/thread.h"
#include "device/nvtx.h"
#include "loader/loader.h"

enum {
    FEWEST_READS = 32,
    READS_PER_WORKER = 4,
    MOST_READS_UNASKED = 256,

    /* A read that waits adds this to the slowness, and any other takes 1 away. Reading ahead starts
     * at twice this, and stops at 0. */
    WAIT = 64,
    SLOWEST = 4 * WAIT
};

static shl_leg_in_hand *leg_at(shl_ahead *a, int i) {
    return &a->legs[(a->first + i) % a->pace.legs];
}

/* The row that the workers claim next. */
static shl_spot frontier(const shl_loader *loader) {
    const shl_slot *last = loader->queue.last;
    uint64_t row = last ? last->claimed / loader->plan.parts : 0;
    if (!last || row == last->batch.rows)
        return (shl_spot){loader->upcoming};
    return (shl_spot){{last->batch.epoch, last->batch.position - loader->schedule.first_row}, row};
}

static bool is_before(const shl_schedule *s, shl_spot a, shl_spot b) {
    return shl_is_before(shl_spot_place(s, a), shl_spot_place(s, b));
}

static bool find_next_leg(shl_loader *loader, shl_spot *from) {
    shl_ahead *a = &loader->ahead;
    const shl_schedule *s = &loader->schedule;
    if (!a->is_on || a->count == a->pace.legs ||
        (a->count && leg_at(a, a->count - 1)->stage < SHL_STAGE_READING))
        return false;
    shl_spot cursor = shl_spot_settle(s, a->cursor), next = shl_spot_settle(s, frontier(loader));
    *from = is_before(s, cursor, next) || a->count == 0 ? next : cursor;
    return shl_loader_may_prepare(loader, from->step.epoch);
}

static void adjust(shl_ahead *a, int64_t change) {
    a->slowness = SHL_MAX(SHL_MIN(a->slowness + change, SLOWEST), 0);
    bool is_wanted = a->is_forced || a->slowness >= (a->is_on ? 1 : 2 * WAIT);
    a->is_on = is_wanted && a->fetcher_count > 0;
}

void shl_ahead_account(shl_ahead *a, shl_io_statistics *meter, shl_traffic *traffic) {
    shl_traffic_add(traffic, &meter->traffic);
    adjust(a, (int64_t)meter->waits * (WAIT + 1) - (int64_t)meter->probes);
    *meter = (shl_io_statistics){0};
}

static void wake_workers(shl_loader *loader) {
    pthread_cond_broadcast(&loader->work);
    pthread_cond_broadcast(&loader->changed); /* the caller may be the only one */
}

static void begin_task(shl_fetcher *f, shl_leg_in_hand *h, const char *name) {
    h->tasks++;
    shl_loader_leave_lock(f->loader);
    shl_nvtx_push(name);
    f->task = name + sizeof "shardline:";
    f->start = shl_now();
}

static void end_task(shl_fetcher *f, shl_leg_in_hand *h) {
    shl_nvtx_pop();
    shl_loader_retake_lock(f->loader);
    h->tasks--;
    shl_ahead *a = &f->loader->ahead;
    shl_timing_add(&f->loader->timing, NULL, f->task, f->start, "fetcher", (int)(f - a->fetchers));
    bool was_on = a->is_on;
    shl_ahead_account(a, &f->reader->io->statistics, &h->traffic);
    if (was_on && !a->is_on)
        wake_workers(f->loader);
}

static void finish_if_read(shl_loader *loader, shl_leg_in_hand *h) {
    if (h->tasks > 0 || h->leg.haul.next < shl_read_set_count(&h->leg.haul))
        return;
    h->stage = SHL_STAGE_READY;
    wake_workers(loader);
}

static void merge(shl_fetcher *f, shl_leg_in_hand *h) {
    shl_ahead *a = &f->loader->ahead;
    h->stage = SHL_STAGE_BUSY;
    begin_task(f, h, "shardline: merge reads");
    uint64_t wanted = shl_read_set_merge(&h->leg.haul);
    end_task(f, h);
    if (!shl_leg_settle(&h->leg, &a->pace, wanted)) {
        h->stage = SHL_STAGE_TO_LIST;
        return;
    }
    adjust(a, wanted ? 0 : -WAIT); /* memory serves it all */
    a->cursor = shl_leg_behind(&h->leg, &f->loader->schedule);
    h->stage = SHL_STAGE_READING;
    finish_if_read(f->loader, h);
    pthread_cond_broadcast(&a->work);
}

static void list(shl_fetcher *f, shl_leg_in_hand *h) {
    h->stage = SHL_STAGE_BUSY;
    begin_task(f, h, "shardline: list samples");
    size_t ids = shl_leg_list(&h->leg, &f->loader->ahead.pace);
    end_task(f, h);
    h->ids = ids;
    h->claimed = 0;
    h->stage = SHL_STAGE_NOTING;
    pthread_cond_broadcast(&f->loader->ahead.work);
}

/* All fetchers share this, since each shard's index has to be read first. */
static void note(shl_fetcher *f, shl_leg_in_hand *h) {
    const shl_ahead *a = &f->loader->ahead;
    size_t share = shl_divide_up(h->ids, (uint64_t)a->thread_count);
    shl_range ids = {h->claimed, SHL_MIN(h->claimed + share, h->ids)};
    h->claimed = ids.end;
    f->reads.size = 0;
    begin_task(f, h, "shardline: note reads");
    shl_leg_note(&h->leg, &a->pace, ids, f->reader, &f->reads);
    end_task(f, h);
    shl_bytes_put(&h->leg.haul.reads, f->reads.data, f->reads.size);
}

static bool try_reading(shl_fetcher *f, shl_leg_in_hand *h) {
    shl_read piece;
    size_t number;
    if (h->stage != SHL_STAGE_READING || !shl_read_set_take(&h->leg.haul, &piece, &number))
        return false;
    f->reader->io->unwatched = 0;
    begin_task(f, h, "shardline: read ahead");
    shl_status status = shl_input_read_piece(&piece, f->reader->io, NULL);
    end_task(f, h);
    if (status != SHL_OK) /* each further read could take all its retries too */
        shl_read_set_drop(&h->leg.haul, number, status == SHL_ERR_IO);
    finish_if_read(f->loader, h);
    return true;
}

static bool try_planning(shl_fetcher *f) {
    shl_ahead *a = &f->loader->ahead;
    shl_spot from;
    if (find_next_leg(f->loader, &from)) {
        shl_leg_in_hand *fresh = leg_at(a, a->count++);
        *fresh = (shl_leg_in_hand){fresh->leg};
        shl_leg_start(&fresh->leg, &a->pace, from);
    }
    shl_leg_in_hand *h = a->count ? leg_at(a, a->count - 1) : NULL;
    if (h && h->stage == SHL_STAGE_TO_LIST)
        list(f, h);
    else if (h && h->stage == SHL_STAGE_NOTING && h->claimed < h->ids)
        note(f, h);
    else if (h && h->stage == SHL_STAGE_NOTING && h->tasks == 0)
        merge(f, h);
    else
        return false;
    return true;
}

/* The workers need the first leg first. Planning comes next, so that reads never run out. */
static bool try_a_task(shl_fetcher *f) {
    shl_ahead *a = &f->loader->ahead;
    if ((a->count && try_reading(f, leg_at(a, 0))) || try_planning(f))
        return true;
    for (int i = 1; i < a->count; i++)
        if (try_reading(f, leg_at(a, i)))
            return true;
    return false;
}

static void *fetch(void *argument) {
    shl_fetcher *f = argument;
    shl_loader *loader = f->loader;
    f->reader->io->halted = &loader->halted;
    pthread_mutex_lock(&loader->lock);
    while (!loader->cancelled)
        if (loader->halted || !try_a_task(f))
            pthread_cond_wait(&loader->ahead.work, &loader->lock);
    pthread_mutex_unlock(&loader->lock);
    return NULL;
}

/* It makes do with as many as it can get; with none, the workers read. */
static void start_threads(shl_loader *loader) {
    shl_ahead *a = &loader->ahead;
    for (; a->thread_count < a->fetcher_count; a->thread_count++) {
        shl_fetcher *f = &a->fetchers[a->thread_count];
        f->loader = loader;
        if (shl_reader_open_dry(loader->dataset, &f->reader, NULL) != SHL_OK ||
            shl_thread_start(&f->thread, "shl-fetcher", fetch, f, NULL) != SHL_OK) {
            shl_reader_close(f->reader);
            break;
        }
    }
    a->fetcher_count = a->thread_count;
    adjust(a, 0);
}

void shl_ahead_wake(shl_loader *loader) {
    shl_ahead *a = &loader->ahead;
    if (loader->halted || (!a->is_on && a->count == 0))
        return;
    shl_epoch_position next = shl_spot_place(&loader->schedule, frontier(loader));
    for (; a->count > 0; a->count--) {
        const shl_leg_in_hand *h = leg_at(a, 0);
        if (h->stage != SHL_STAGE_READY || h->users || shl_is_before(next, h->leg.end))
            break;
        a->first = (a->first + 1) % a->pace.legs;
    }
    if (!find_next_leg(loader, &(shl_spot){0}))
        return;
    if (a->thread_count == 0)
        start_threads(loader);
    pthread_cond_signal(&a->work);
}

bool shl_ahead_admits(shl_loader *loader, shl_epoch_position row, shl_leg_in_hand **leg) {
    shl_ahead *a = &loader->ahead;
    *leg = NULL;
    shl_ahead_wake(loader);
    for (int i = 0; i < a->count; i++) {
        shl_leg_in_hand *h = leg_at(a, i);
        if (shl_is_before(row, h->leg.end)) {
            *leg = shl_is_before(row, h->leg.begin) ? NULL : h;
            return !*leg || h->stage == SHL_STAGE_READY;
        }
    }
    return !a->is_on;
}

void shl_ahead_reset(shl_ahead *a) {
    a->first = a->count = 0;
    a->cursor = (shl_spot){0};
}

static size_t memory_size(const shl_pace *pace) {
    return shl_mul_saturated(pace->leg_bytes, (size_t)pace->legs);
}

shl_status shl_ahead_resize(shl_loader *loader, shl_error *error) {
    shl_ahead *a = &loader->ahead;
    shl_pace pace = shl_pace_choose(&loader->schedule, &loader->plan, loader->dataset, a->budget);
    uint8_t *memory = pace.legs ? shl_pages_allocate(memory_size(&pace)) : NULL;
    if (pace.legs && !memory)
        return SHL_FAIL(error, SHL_ERR_MEMORY,
                        "out of memory for %zu MiB to read ahead; set a smaller --read-ahead",
                        memory_size(&pace) >> 20);
    shl_pages_free(a->memory, memory_size(&a->pace));
    a->memory = memory;
    a->pace = pace;
    for (int i = 0; i < pace.legs; i++) {
        a->legs[i].leg.haul.memory = memory + (size_t)i * pace.leg_bytes;
        a->legs[i].leg.haul.capacity = pace.leg_bytes;
    }
    return SHL_OK;
}

shl_status shl_ahead_open(shl_loader *loader, const shl_loader_options *o, shl_error *error) {
    shl_ahead *a = &loader->ahead;
    if (o->reads < SHL_AUTO || o->reads > SHL_MAX_THREADS)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d reads in flight; the range is 0 to %d",
                        o->reads, SHL_MAX_THREADS);
    if (o->read_ahead < SHL_AUTO)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the bytes to read ahead are negative");
    a->budget = o->reads ? o->read_ahead : 0;
    SHL_TRY(shl_ahead_resize(loader, error));
    /* Each may have a file open beyond those that the dataset keeps. */
    int unasked = SHL_MIN(SHL_MAX(READS_PER_WORKER * o->workers, FEWEST_READS), MOST_READS_UNASKED);
    size_t count = SHL_MIN((size_t)(o->reads == SHL_AUTO ? unasked : o->reads),
                           shl_divide_up(shl_descriptors_allowed(), 2));
    if (!(a->fetchers = calloc(count + 1, sizeof *a->fetchers)))
        return SHL_FAIL_MEMORY(error);
    a->fetcher_count = a->pace.legs ? (int)count : 0;
    a->is_forced = o->reads > 0 || loader->schedule.options.shuffle == SHL_SHUFFLE_BLOCK;
    adjust(a, 0);
    return SHL_OK;
}

void shl_ahead_close(shl_loader *loader) {
    shl_ahead *a = &loader->ahead;
    for (int i = 0; i < a->thread_count; i++) {
        shl_fetcher *f = &a->fetchers[i];
        pthread_join(f->thread, NULL);
        shl_reader_close(f->reader);
        shl_bytes_free(&f->reads);
    }
    for (int i = 0; i < SHL_MOST_LEGS; i++)
        shl_leg_free(&a->legs[i].leg);
    shl_pages_free(a->memory, memory_size(&a->pace));
    free(a->fetchers);
}

/* A fetcher's tasks. Each is chosen with the lock, and done without. */
#include "prefetch/fetcher.h"

#include "base/thread.h"
#include "device/nvtx.h"

static void begin_task(shl_fetcher *f, shl_held_span *h, const char *name) {
    h->tasks++;
    pthread_mutex_unlock(&f->ring->lock);
    shl_nvtx_push(name);
    f->task = name + sizeof "shardline:";
    f->start = shl_now();
}

static void end_task(shl_fetcher *f, shl_held_span *h) {
    shl_span_ring *r = f->ring;
    shl_io_statistics *statistics = &f->reader->io->statistics;
    shl_nvtx_pop();
    shl_trace_emit(f->trace,
                   &(shl_event){f->task, "fetcher", f->number, f->start, shl_now() - f->start});
    pthread_mutex_lock(&r->lock);
    if (--h->tasks == 0 && r->halted)
        pthread_cond_broadcast(&r->changed);
    shl_traffic_add(&h->traffic, &statistics->traffic);
    shl_ring_learn(r, statistics);
    *statistics = (shl_io_statistics){0};
}

static void finish_if_read(shl_span_ring *r, shl_held_span *h) {
    if (h->tasks > 0 || h->span.set.next < shl_read_set_count(&h->span.set))
        return;
    h->state = SHL_SPAN_READY;
    shl_ring_announce(r);
}

static void list(shl_fetcher *f, shl_held_span *h) {
    h->state = SHL_SPAN_BUSY;
    begin_task(f, h, "shardline: list samples");
    size_t listed = shl_span_list(&h->span, f->ring->planner.demand.schedule);
    end_task(f, h);
    h->listed = listed;
    h->noted = 0;
    h->state = SHL_SPAN_NOTING;
    pthread_cond_broadcast(&f->ring->work);
}

/* All fetchers share this, since each shard's index has to be read first. */
static void note(shl_fetcher *f, shl_held_span *h) {
    size_t share = shl_divide_up(h->listed, (uint64_t)f->peers);
    shl_range rows = {h->noted, SHL_MIN(h->noted + share, h->listed)};
    h->noted = rows.end;
    f->reads.size = 0;
    begin_task(f, h, "shardline: note reads");
    shl_span_note(&h->span, &f->ring->planner.demand, rows, f->reader, &f->reads);
    end_task(f, h);
    shl_bytes_put(&h->span.set.reads, f->reads.data, f->reads.size);
}

static void merge(shl_fetcher *f, shl_held_span *h) {
    shl_span_ring *r = f->ring;
    h->state = SHL_SPAN_BUSY;
    begin_task(f, h, "shardline: merge reads");
    uint64_t wanted = shl_read_set_merge(&h->span.set);
    end_task(f, h);
    if (!shl_span_settle(&h->span, &r->planner, wanted)) {
        h->state = SHL_SPAN_TO_LIST;
        return;
    }
    if (wanted == 0)
        shl_ring_learn_of_empty_span(r);
    r->behind = shl_span_behind(&h->span, r->planner.demand.schedule);
    h->state = SHL_SPAN_ASKING;
    pthread_cond_broadcast(&r->work);
    if (shl_read_set_has_many(&h->span.set)) {
        begin_task(f, h, "shardline: ask other ranks");
        f->reader->io->mode.is_needed = &h->is_needed;
        shl_read_set_read_many(&h->span.set, f->reader->io);
        f->reader->io->mode.is_needed = NULL;
        end_task(f, h);
        pthread_cond_broadcast(&r->work);
    }
    h->state = SHL_SPAN_READING;
    finish_if_read(r, h);
}

static bool try_reading(shl_fetcher *f, shl_held_span *h) {
    shl_read piece;
    size_t number;
    if (h->state != SHL_SPAN_READING || !shl_read_set_take(&h->span.set, &piece, &number))
        return false;
    f->reader->io->unwatched = 0;
    begin_task(f, h, "shardline: read ahead");
    f->reader->io->mode.is_left_over = true;
    shl_status status = shl_input_read_piece(&piece, f->reader->io, NULL);
    f->reader->io->mode.is_left_over = false;
    end_task(f, h);
    if (status != SHL_OK) /* each further read could take all its retries too */
        shl_read_set_drop(&h->span.set, number, status == SHL_ERR_IO);
    finish_if_read(f->ring, h);
    return true;
}

static bool try_planning(shl_fetcher *f) {
    shl_span_ring *r = f->ring;
    shl_row_cursor from;
    if (shl_ring_find_next(r, &from)) {
        shl_held_span *fresh = shl_ring_at(r, r->count++);
        *fresh = (shl_held_span){fresh->span};
        shl_span_start(&fresh->span, &r->planner, from);
    }
    shl_held_span *h = r->count ? shl_ring_at(r, r->count - 1) : NULL;
    if (h && h->state == SHL_SPAN_TO_LIST)
        list(f, h);
    else if (h && h->state == SHL_SPAN_NOTING && h->noted < h->listed)
        note(f, h);
    else if (h && h->state == SHL_SPAN_NOTING && h->tasks == 0)
        merge(f, h);
    else
        return false;
    return true;
}

/* The workers need the first span first. Planning comes next, so that reads never run out. */
static bool try_a_task(shl_fetcher *f) {
    shl_span_ring *r = f->ring;
    if ((r->count && try_reading(f, shl_ring_at(r, 0))) || try_planning(f))
        return true;
    for (int i = 1; i < r->count; i++)
        if (try_reading(f, shl_ring_at(r, i)))
            return true;
    return false;
}

static void *run(void *argument) {
    shl_fetcher *f = argument;
    shl_span_ring *r = f->ring;
    f->reader->io->halted = &r->halted;
    f->reader->io->is_ahead = true;
    pthread_mutex_lock(&r->lock);
    while (!r->is_closing)
        if (r->halted || !try_a_task(f))
            pthread_cond_wait(&r->work, &r->lock);
    pthread_mutex_unlock(&r->lock);
    return NULL;
}

bool shl_fetcher_start(shl_fetcher *f, shl_dataset *dataset) {
    if (shl_reader_open_dry(dataset, &f->reader, NULL) == SHL_OK &&
        shl_thread_start(&f->thread, "shl-fetcher", run, f, NULL) == SHL_OK)
        return true;
    shl_reader_close(f->reader);
    return false;
}

void shl_fetcher_join(shl_fetcher *f) {
    pthread_join(f->thread, NULL);
    shl_reader_close(f->reader);
    shl_bytes_free(&f->reads);
}

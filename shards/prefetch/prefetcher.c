/* What the loader asks of the ring of spans, and starting the fetchers. */
#include "prefetch/prefetcher.h"

#include <stdlib.h>

#include "base/thread.h"
#include "prefetch/fetcher.h"

enum {
    READS_PER_WORKER = 4,
    MOST_READS_UNASKED = 256
};

struct shl_prefetcher {
    shl_span_ring ring; /* its lock guards all here */
    shl_prefetch_options options;
    uint8_t *memory;
    shl_fetcher *fetchers;
    int wanted, started; /* of those; they start when they are first needed */
};

/* It makes do with as many as it can get; with none, the workers read. */
static void start_fetchers(shl_prefetcher *p) {
    for (; p->started < p->wanted; p->started++) {
        shl_fetcher *f = &p->fetchers[p->started];
        *f = (shl_fetcher){&p->ring, p->options.trace, p->started, p->wanted};
        if (!shl_fetcher_start(f, p->options.dataset))
            break;
    }
    p->ring.has_fetchers = p->started > 0;
    shl_ring_learn(&p->ring, &(shl_io_statistics){0});
}

/* After anything that may have made work. */
static void wake_fetchers(shl_prefetcher *p) {
    shl_span_ring *r = &p->ring;
    if (r->halted || (!r->is_on && r->count == 0))
        return;
    shl_ring_drop_passed(r);
    if (!shl_ring_find_next(r, &(shl_row_cursor){0}))
        return;
    if (p->started == 0)
        start_fetchers(p);
    pthread_cond_signal(&r->work);
}

void shl_prefetcher_allow(shl_prefetcher *p, shl_epoch_set epochs) {
    pthread_mutex_lock(&p->ring.lock);
    p->ring.epochs = epochs;
    wake_fetchers(p);
    pthread_mutex_unlock(&p->ring.lock);
}

/* Whether the row at the frontier may be claimed, and its span if it has one. */
static bool admit(shl_prefetcher *p, shl_held_span **span) {
    shl_span_ring *r = &p->ring;
    const shl_schedule *s = p->options.demand.schedule;
    if ((!r->is_on && r->count == 0) || shl_rows_left(s, r->frontier) == 0)
        return true;
    wake_fetchers(p);
    shl_epoch_position row = shl_row_position(s, r->frontier);
    for (int i = 0; i < r->count; i++) {
        shl_held_span *h = shl_ring_at(r, i);
        if (shl_is_before(row, h->span.end)) {
            *span = shl_is_before(row, h->span.begin) ? NULL : h;
            if (*span && h->state != SHL_SPAN_READY)
                h->is_needed = true;
            return !*span || h->state == SHL_SPAN_READY;
        }
    }
    return !r->is_on;
}

bool shl_prefetcher_claim(shl_prefetcher *p, shl_row_claim *claim, shl_traffic *traffic) {
    shl_span_ring *r = &p->ring;
    const shl_schedule *s = p->options.demand.schedule;
    shl_held_span *h = NULL;
    pthread_mutex_lock(&r->lock);
    r->frontier = claim->first;
    bool is_granted = admit(p, &h);
    claim->span = is_granted ? h : NULL;
    claim->prefetched = claim->span ? &h->span.set : NULL;
    claim->changes = r->changes;
    if (claim->span) {
        uint64_t within = h->span.end.position - shl_row_position(s, claim->first).position;
        claim->rows = claim->may_shrink ? SHL_MIN(claim->rows, within) : claim->rows;
        h->claims++;
        shl_traffic_add(traffic, &h->traffic);
        h->traffic = (shl_traffic){0};
    }
    if (is_granted)
        r->frontier = shl_row_advance(s, claim->first, claim->rows);
    pthread_mutex_unlock(&r->lock);
    return is_granted;
}

void shl_prefetcher_wait(shl_prefetcher *p, const shl_row_claim *refused, double deadline) {
    shl_span_ring *r = &p->ring;
    pthread_mutex_lock(&r->lock);
    if (r->changes == refused->changes && !r->halted)
        shl_condition_wait(&r->changed, &r->lock, deadline);
    pthread_mutex_unlock(&r->lock);
}

void shl_prefetcher_release(shl_prefetcher *p, const shl_row_claim *claim,
                            const shl_io_statistics *statistics) {
    pthread_mutex_lock(&p->ring.lock);
    if (claim && claim->span)
        claim->span->claims--;
    shl_ring_learn(&p->ring, statistics);
    wake_fetchers(p);
    pthread_mutex_unlock(&p->ring.lock);
}

void shl_prefetcher_halt(shl_prefetcher *p) {
    pthread_mutex_lock(&p->ring.lock);
    p->ring.halted = true;
    shl_ring_announce(&p->ring);
    pthread_mutex_unlock(&p->ring.lock);
}

void shl_prefetcher_clear(shl_prefetcher *p) {
    shl_span_ring *r = &p->ring;
    pthread_mutex_lock(&r->lock);
    for (int i = 0; i < r->count; i++) /* no task begins while it is halted */
        while (shl_ring_at(r, i)->tasks > 0)
            pthread_cond_wait(&r->changed, &r->lock);
    r->first = r->count = 0;
    pthread_mutex_unlock(&r->lock);
}

void shl_prefetcher_resume(shl_prefetcher *p, shl_epoch_position step) {
    pthread_mutex_lock(&p->ring.lock);
    p->ring.behind = p->ring.frontier = (shl_row_cursor){step};
    p->ring.halted = false;
    pthread_mutex_unlock(&p->ring.lock);
}

shl_status shl_prefetcher_resize(shl_prefetcher *p, shl_error *error) {
    shl_span_ring *r = &p->ring;
    shl_span_planner planner = shl_span_planner_make(&p->options.demand, p->options.bytes);
    size_t size = shl_prefetch_budget_bytes(&planner.budget), each = planner.budget.span_bytes;
    uint8_t *memory = size ? shl_pages_allocate(size) : NULL;
    if (size && !memory)
        return SHL_FAIL(error, SHL_ERR_MEMORY,
                        "out of memory for %zu MiB to read ahead; set a smaller --read-ahead",
                        size >> 20);
    pthread_mutex_lock(&r->lock);
    shl_pages_free(p->memory, shl_prefetch_budget_bytes(&r->planner.budget));
    p->memory = memory;
    r->planner = planner;
    for (int i = 0; i < planner.budget.spans; i++) {
        r->spans[i].span.set.memory = memory + (size_t)i * each;
        r->spans[i].span.set.capacity = each;
    }
    pthread_mutex_unlock(&r->lock);
    return SHL_OK;
}

shl_prefetch_info shl_prefetcher_get_info(shl_prefetcher *p) {
    pthread_mutex_lock(&p->ring.lock);
    shl_prefetch_budget budget = p->ring.planner.budget;
    pthread_mutex_unlock(&p->ring.lock);
    bool is_short = p->options.bytes != SHL_AUTO && (uint64_t)p->options.bytes < budget.needed;
    return (shl_prefetch_info){p->wanted, shl_prefetch_budget_bytes(&budget),
                               is_short ? budget.needed : 0};
}

static int count_fetchers(const shl_prefetch_options *o) {
    shl_read_depth depth = o->dataset->depth;
    int unasked = SHL_MIN(SHL_MAX(READS_PER_WORKER * o->workers, depth.usual), MOST_READS_UNASKED);
    return SHL_MIN(o->reads == SHL_AUTO ? unasked : o->reads, depth.most);
}

shl_status shl_prefetcher_open(const shl_prefetch_options *o, shl_prefetcher **out,
                               shl_error *error) {
    if (o->reads < SHL_AUTO || o->reads > SHL_MAX_THREADS)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d reads in flight; the range is 0 to %d",
                        o->reads, SHL_MAX_THREADS);
    if (o->bytes < SHL_AUTO)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the bytes to read ahead are negative");
    shl_prefetcher *p = *out = malloc(sizeof *p);
    if (!p)
        return SHL_FAIL_MEMORY(error);
    *p = (shl_prefetcher){{PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .epochs = o->epochs,
                           .is_forced = o->is_forced},
                          *o};
    shl_condition_init(&p->ring.changed);
    p->options.bytes = o->reads ? o->bytes : 0;
    SHL_TRY(shl_prefetcher_resize(p, error));
    p->wanted = p->ring.planner.budget.spans ? count_fetchers(o) : 0;
    if (!(p->fetchers = calloc((size_t)p->wanted + 1, sizeof *p->fetchers)))
        return SHL_FAIL_MEMORY(error);
    p->ring.has_fetchers = p->wanted > 0;
    shl_ring_learn(&p->ring, &(shl_io_statistics){0});
    return SHL_OK;
}

void shl_prefetcher_close(shl_prefetcher *p) {
    if (!p)
        return;
    shl_span_ring *r = &p->ring;
    pthread_mutex_lock(&r->lock);
    r->halted = r->is_closing = true;
    pthread_cond_broadcast(&r->work);
    pthread_mutex_unlock(&r->lock);
    for (int i = 0; i < p->started; i++)
        shl_fetcher_join(&p->fetchers[i]);
    for (int i = 0; i < SHL_MOST_SPANS; i++)
        shl_span_free(&r->spans[i].span);
    shl_pages_free(p->memory, shl_prefetch_budget_bytes(&r->planner.budget));
    pthread_cond_destroy(&r->work);
    pthread_cond_destroy(&r->changed);
    pthread_mutex_destroy(&r->lock);
    free(p->fetchers);
    free(p);
}

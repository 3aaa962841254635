/* When spans come and go. */
#include "prefetch/ring.h"

enum {
    /* A read that waits adds this to the slowness, and any other takes 1 away. Prefetching starts
     * at twice this, and stops at 0. */
    WAIT = 64,
    SLOWEST = 4 * WAIT
};

void shl_ring_announce(shl_span_ring *r) {
    r->changes++;
    pthread_cond_broadcast(&r->changed);
}

static void adjust(shl_span_ring *r, int64_t change) {
    bool was_on = r->is_on;
    r->slowness = SHL_MAX(SHL_MIN(r->slowness + change, SLOWEST), 0);
    r->is_on = r->has_fetchers && (r->is_forced || r->slowness >= (was_on ? 1 : 2 * WAIT));
    if (was_on && !r->is_on) /* a worker may wait for a span that will not come */
        shl_ring_announce(r);
}

void shl_ring_learn(shl_span_ring *r, const shl_io_statistics *s) {
    adjust(r, (int64_t)s->waits * (WAIT + 1) - (int64_t)s->probes);
}

void shl_ring_learn_of_empty_span(shl_span_ring *r) {
    adjust(r, -WAIT);
}

bool shl_ring_find_next(shl_span_ring *r, shl_row_cursor *from) {
    const shl_schedule *s = r->planner.demand.schedule;
    if (!r->is_on || r->count == r->planner.budget.spans ||
        (r->count && shl_ring_at(r, r->count - 1)->state < SHL_SPAN_ASKING))
        return false;
    shl_row_cursor behind = shl_row_settle(s, r->behind), next = shl_row_settle(s, r->frontier);
    bool is_overtaken = shl_is_before(shl_row_position(s, behind), shl_row_position(s, next));
    *from = is_overtaken || r->count == 0 ? next : behind;
    return shl_epoch_set_has(&r->epochs, from->step.epoch);
}

void shl_ring_drop_passed(shl_span_ring *r) {
    shl_epoch_position next = shl_row_position(r->planner.demand.schedule, r->frontier);
    for (; r->count > 0; r->count--) {
        const shl_held_span *h = shl_ring_at(r, 0);
        if (h->state != SHL_SPAN_READY || h->claims || shl_is_before(next, h->span.end))
            break;
        r->first = (r->first + 1) % r->planner.budget.spans;
    }
}

/* Moving between epochs, and saving and restoring the position. */
#include <string.h>

#include "loader/loader.h"
#include "sampler/state.h"

/* The epoch that the caller has asked for always may. Of the others, none may before the caller has
 * said where a block shuffle or a stream starts, since moving those is costly. And while the first
 * epoch fills a cache, the next would read again what the node's other ranks are about to put
 * there. */
shl_epoch_set shl_lookahead_epochs(const shl_lookahead *l) {
    uint64_t last = l->epochs - 1; /* all, for 0 */
    return (shl_epoch_set){l->is_placed, l->fills_cache ? l->placed_epoch : 0,
                           l->fills_cache ? SHL_MIN(l->placed_epoch, last) : last, l->has_asked,
                           l->asked_epoch};
}

static void look_ahead(shl_loader *loader) {
    loader->progress.lookahead.is_placed = true;
    loader->queue.epochs = shl_lookahead_epochs(&loader->progress.lookahead);
    pthread_cond_broadcast(&loader->queue.work);
    if (!loader->planner)
        shl_prefetcher_allow(loader->prefetcher, loader->queue.epochs);
}

void shl_loader_ask(shl_loader *loader) {
    shl_lookahead *l = &loader->progress.lookahead;
    if (l->has_asked && l->asked_epoch == loader->progress.at.epoch)
        return;
    l->fills_cache &= !l->has_asked;
    l->has_asked = true;
    l->asked_epoch = loader->progress.at.epoch;
    look_ahead(loader);
}

void shl_loader_set_waiting(shl_loader *loader, bool is_waiting) {
    if (loader->shared && is_waiting != loader->progress.is_waiting)
        shl_messenger_count_waiter(loader->shared->messenger, is_waiting ? 1 : -1);
    loader->progress.is_waiting = is_waiting;
}

shl_status shl_loader_check_running(const shl_loader *loader, shl_error *error) {
    if (loader->progress.failure.status != SHL_OK)
        return shl_error_copy(error, &loader->progress.failure);
    if (loader->queue.cancelled)
        return SHL_FAIL(error, SHL_ERR_CANCELLED, "the loader was cancelled");
    return SHL_OK;
}

/* What was prefetched of a stream that cannot be rewound could not be had again. */
shl_status shl_loader_check_movable(const shl_loader *loader, const char *what, shl_error *error) {
    SHL_TRY(shl_loader_check_running(loader, error));
    if (shl_stream_steps_run_once(&loader->stream))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "a stream cannot %s unless it can be rewound",
                        what);
    return SHL_OK;
}

void shl_loader_pause(shl_loader *loader) {
    shl_prefetcher_halt(loader->prefetcher);
    loader->queue.halted = true;
    if (loader->stream.stream)
        shl_stream_cancel(loader->stream.stream);
    shl_queue_discard(&loader->queue);
    pthread_mutex_unlock(&loader->queue.lock); /* a slow read must not hold up a release */
    shl_prefetcher_clear(loader->prefetcher);
    if (loader->stream.stream)
        shl_stream_stop(loader->stream.stream);
    pthread_mutex_lock(&loader->queue.lock);
}

void shl_loader_resume(shl_loader *loader, shl_epoch_position at) {
    if (loader->queue.cancelled)
        return;
    loader->queue.upcoming = at;
    loader->queue.halted = false;
    if (loader->planner)
        shl_planner_go_to(loader->planner, at);
    if (loader->stream.stream)
        shl_stream_steps_go_to(&loader->stream, &loader->schedule, at);
    shl_prefetcher_resume(loader->prefetcher, loader->planner ? (shl_epoch_position){0} : at);
    pthread_cond_broadcast(&loader->queue.work);
}

void shl_loader_go_to(shl_loader *loader, shl_epoch_position there) {
    shl_loader_progress *p = &loader->progress;
    shl_epoch_position next = shl_schedule_settle(&loader->schedule, p->at);
    if (there.epoch != next.epoch || there.position != next.position) {
        shl_loader_pause(loader);
        shl_loader_resume(loader, there);
    }
    p->at = there;
    p->end_reported = p->is_restored = false;
    p->tally = (shl_tally){.epoch = there.epoch};
    p->skipped = 0;
}

/* At the caller's word, unlike a move to the next epoch. */
static void place(shl_loader *loader, shl_epoch_position there) {
    shl_loader_go_to(loader, there);
    loader->progress.lookahead.placed_epoch = there.epoch;
    look_ahead(loader);
}

shl_status shl_loader_set_epoch(shl_loader *loader, uint64_t epoch, shl_error *error) {
    if (!loader)
        return SHL_FAIL_NULL(error);
    shl_queue_enter(&loader->queue);
    shl_status status = shl_loader_check_movable(loader, "go to an epoch", error);
    if (status == SHL_OK && !(loader->progress.is_restored && epoch == loader->progress.at.epoch))
        place(loader, (shl_epoch_position){.epoch = epoch});
    shl_queue_leave(&loader->queue);
    return status;
}

static shl_tally end_epoch(shl_loader *loader) {
    const shl_loader_progress *p = &loader->progress;
    shl_tally tally = p->tally;
    if (loader->stream.stream && !loader->stream.is_shared) /* no rank owes any position */
        tally = (shl_tally){.epoch = tally.epoch, .steps = tally.steps};
    if (!shl_stream_steps_run_once(&loader->stream))
        shl_loader_go_to(loader, (shl_epoch_position){.epoch = p->at.epoch + 1});
    return tally;
}

shl_status shl_loader_end_epoch(shl_loader *loader, shl_tally *tally, shl_error *error) {
    if (!loader)
        return SHL_FAIL_NULL(error);
    shl_tally unwanted;
    shl_queue_enter(&loader->queue);
    shl_status status = shl_loader_check_running(loader, error);
    if (status == SHL_OK)
        *(tally ? tally : &unwanted) = end_epoch(loader);
    shl_queue_leave(&loader->queue);
    return status;
}

static shl_epoch_position next_of(const shl_loader_progress *p) {
    return p->end_reported ? (shl_epoch_position){.epoch = p->at.epoch + 1} : p->at;
}

shl_progress shl_loader_get_progress(shl_loader *loader) {
    if (!loader)
        return (shl_progress){0};
    const shl_loader_progress *p = &loader->progress;
    pthread_mutex_lock(&loader->queue.lock);
    shl_epoch_position at = next_of(p);
    shl_progress progress = {at.epoch, at.position, p->steps,
                             loader->stream.stream
                                 ? SHL_UNKNOWN_COUNT
                                 : shl_schedule_steps(&loader->schedule, at.position)};
    pthread_mutex_unlock(&loader->queue.lock);
    return progress;
}

/* With the lock, which it may drop. As shl_planner_walk; a stream's epoch has no known end. */
static shl_status walk(shl_loader *loader, shl_epoch_position *at, uint64_t *steps,
                       shl_error *error) {
    const shl_schedule *schedule = &loader->schedule;
    if (loader->planner) {
        pthread_mutex_unlock(&loader->queue.lock);
        shl_status status = shl_planner_walk(loader->planner, at, steps, error);
        pthread_mutex_lock(&loader->queue.lock);
        return status;
    }
    *steps = SHL_MIN(*steps, shl_schedule_steps(schedule, at->position));
    at->position += SHL_MIN(shl_mul_saturated(*steps, schedule->options.global_batch),
                            shl_schedule_end(schedule) - at->position);
    return SHL_OK;
}

static shl_status count_from(shl_loader *loader, shl_epoch_position at, uint64_t *steps,
                             shl_error *error) {
    if (!loader || !steps)
        return SHL_FAIL_NULL(error);
    *steps = SHL_UNKNOWN_COUNT;
    shl_queue_enter(&loader->queue);
    shl_status status = loader->stream.stream ? SHL_OK : walk(loader, &at, steps, error);
    shl_queue_leave(&loader->queue);
    return status;
}

shl_status shl_loader_count_steps(shl_loader *loader, uint64_t epoch, uint64_t *steps,
                                  shl_error *error) {
    return count_from(loader, (shl_epoch_position){.epoch = epoch}, steps, error);
}

shl_status shl_loader_count_steps_left(shl_loader *loader, uint64_t *steps, shl_error *error) {
    shl_progress now = shl_loader_get_progress(loader);
    return count_from(loader, (shl_epoch_position){now.epoch, now.position}, steps, error);
}

static shl_status skip(shl_loader *loader, uint64_t steps, shl_error *error) {
    SHL_TRY(shl_loader_check_movable(loader, "skip steps", error));
    shl_epoch_position at = next_of(&loader->progress);
    SHL_TRY(walk(loader, &at, &steps, error));
    place(loader, at);
    loader->progress.steps += steps;
    loader->progress.is_restored = true;
    return SHL_OK;
}

shl_status shl_loader_skip(shl_loader *loader, uint64_t steps, shl_error *error) {
    if (!loader)
        return SHL_FAIL_NULL(error);
    shl_queue_enter(&loader->queue);
    shl_status status = skip(loader, steps, error);
    shl_queue_leave(&loader->queue);
    return status;
}

shl_status shl_loader_save(shl_loader *loader, shl_state *state, shl_error *error) {
    if (!loader || !state)
        return SHL_FAIL_NULL(error);
    shl_progress now = shl_loader_get_progress(loader);
    shl_state_write(state, &loader->schedule, loader->dataset->state_fingerprint,
                    (shl_epoch_position){now.epoch, now.position}, now.steps);
    return SHL_OK;
}

static shl_status adopt_lanes(shl_loader *loader, shl_lanes lanes, shl_error *error) {
    shl_lanes *ours = &loader->schedule.ordering.lanes, before = *ours;
    if (memcmp(ours, &lanes, sizeof lanes) == 0)
        return SHL_OK;
    shl_loader_pause(loader);
    *ours = lanes;
    shl_status status = shl_prefetcher_resize(loader->prefetcher, error);
    *ours = status == SHL_OK ? lanes : before;
    shl_loader_describe_order(loader);
    shl_loader_resume(loader, loader->progress.at);
    return status;
}

static shl_status restore(shl_loader *loader, shl_value state, shl_error *error) {
    shl_resumption from;
    SHL_TRY(shl_loader_check_movable(loader, "be restored", error));
    /* The first release's states have the fingerprint with the slabs. */
    if (shl_state_read(state, &loader->schedule, loader->dataset->info.fingerprint, &from, NULL) !=
        SHL_OK)
        SHL_TRY(shl_state_read(state, &loader->schedule, loader->dataset->state_fingerprint, &from,
                               error));
    SHL_TRY(adopt_lanes(loader, from.lanes, error));
    place(loader, from.at);
    loader->progress.steps = from.steps;
    loader->progress.is_restored = true;
    return SHL_OK;
}

shl_status shl_loader_restore(shl_loader *loader, const void *state, size_t size,
                              shl_error *error) {
    if (!loader)
        return SHL_FAIL_NULL(error);
    shl_queue_enter(&loader->queue);
    shl_status status = restore(loader, (shl_value){state, size}, error);
    shl_queue_leave(&loader->queue);
    return status;
}

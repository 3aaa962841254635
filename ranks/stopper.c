/* Each step posts a reduction, and completes the one from `stop_lag` steps ago. So all ranks learn
 * the same at the same step, and by then seldom wait for it. */
#include "ranks/stopper.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/size.h"
#include "ranks/collectives.h"
#include "ranks/signals.h"

enum {
    WISH,
    SIGNAL
};

static const char confirming[] = "confirm a step";

static shl_vote *vote_of(shl_stopper *s, uint64_t number) {
    return &s->votes[number % SHL_COUNT(s->votes)];
}

static shl_status post(shl_stopper *s, shl_loader *loader, bool wish, int signal,
                       shl_error *error) {
    SHL_TRY(shl_group_check_intact(s->group, error));
    shl_vote *vote = vote_of(s, s->posted);
    vote->has_state = loader != NULL;
    if (loader)
        SHL_TRY(shl_loader_save(loader, &vote->state, error));
    vote->steps = shl_loader_get_progress(loader).steps;
    uint64_t state_hash = loader ? shl_hash(&vote->state, sizeof vote->state) : 0;
    vote->header = shl_header_make(SHL_CALL_VOTE, state_hash, confirming, wish, signal);
    s->posted++;
    const shl_collectives *t = &s->group->table;
    shl_error cause;
    if (t->reduce(t->context, SHL_CHANNEL_VOTES, SHL_REDUCE_MAX, &vote->header, sizeof vote->header,
                  &vote->request, &cause) != SHL_OK)
        return shl_group_break(s->group, &cause, confirming, error);
    return SHL_OK;
}

static shl_status complete_oldest(shl_stopper *s, shl_error *error) {
    const shl_vote *vote = vote_of(s, s->completed);
    double start = shl_now();
    SHL_TRY(shl_group_await(s->group, vote->request, confirming, error));
    s->group->barrier_seconds += shl_now() - start;
    s->completed++;
    shl_status status = shl_header_check(&vote->header, s->group->info.rank, confirming, error);
    if (status == SHL_OK || !vote->has_state)
        return status;
    return SHL_FAIL(error, status,
                    "ranks are at different steps, or pass different loaders; this one was at step "
                    "%" PRIu64,
                    vote->steps);
}

/* Leaves the verdict as it is until the first vote is due. */
static shl_status step(shl_stopper *s, shl_loader *loader, bool wish, int signal,
                       shl_step_verdict *verdict, shl_error *error) {
    SHL_TRY(post(s, loader, wish, signal, error));
    if (s->posted - s->completed <= (uint64_t)s->group->info.stop_lag)
        return SHL_OK;
    const shl_vote *due = vote_of(s, s->completed);
    SHL_TRY(complete_oldest(s, error));
    const int64_t *values = due->header.values;
    *verdict =
        (shl_step_verdict){values[WISH] != 0, (int32_t)values[SIGNAL], &due->state, due->steps};
    return SHL_OK;
}

shl_status shl_group_end_step(shl_group *group, shl_loader *loader,
                              const shl_step_verdict **verdict, shl_error *error) {
    if (verdict)
        *verdict = NULL;
    if (!group || !loader || !verdict)
        return SHL_FAIL_NULL(error);
    int signal = shl_signals_caught(group);
    SHL_TRY(
        step(&group->stopper, loader, group->wants_stop || signal, signal, &group->verdict, error));
    *verdict = &group->verdict;
    return SHL_OK;
}

void shl_group_request_stop(shl_group *group) {
    if (group)
        group->wants_stop = true;
}

shl_status shl_stopper_open(shl_group *group, shl_stopper **stopper, shl_error *error) {
    if (stopper)
        *stopper = NULL;
    if (!group || !stopper)
        return SHL_FAIL_NULL(error);
    if (!(*stopper = calloc(1, sizeof **stopper)))
        return SHL_FAIL_MEMORY(error);
    (*stopper)->group = group;
    return SHL_OK;
}

shl_status shl_stopper_vote(shl_stopper *stopper, int32_t wants_stop, int32_t *stop,
                            shl_error *error) {
    if (!stopper || !stop)
        return SHL_FAIL_NULL(error);
    shl_step_verdict verdict = {0};
    shl_status status = step(stopper, NULL, wants_stop, 0, &verdict, error);
    *stop = verdict.stop;
    return status;
}

shl_status shl_stopper_finish(shl_stopper *stopper, shl_error *error) {
    if (!stopper)
        return SHL_FAIL_NULL(error);
    while (stopper->completed < stopper->posted)
        SHL_TRY(complete_oldest(stopper, error));
    return SHL_OK;
}

void shl_stopper_close(shl_stopper *stopper) {
    if (stopper && stopper->completed == stopper->posted)
        free(stopper);
}

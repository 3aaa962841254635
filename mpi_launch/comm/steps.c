/* Each step posts a reduction, and completes the one from `stop_lag` steps ago. So all ranks learn
 * the same at the same step, and by then seldom wait for it. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/size.h"
#include "comm/group.h"
#include "comm/signals.h"

enum {
    WISH,
    SIGNAL,
    HASH,
    COMPLEMENT
};

static const char confirming[] = "confirm a step";

static shl_vote *vote_of(shl_steps *s, uint64_t number) {
    return &s->votes[number % SHL_COUNT(s->votes)];
}

static shl_status post(shl_group *group, shl_loader *loader, shl_error *error) {
    shl_vote *vote = vote_of(&group->steps, group->steps.posted);
    SHL_TRY(shl_loader_save(loader, &vote->state, error));
    vote->steps = shl_loader_get_progress(loader).steps;
    vote->words[SIGNAL] = shl_signals_caught(group);
    vote->words[WISH] = group->steps.wants_stop || vote->words[SIGNAL];
    vote->words[HASH] = (int64_t)shl_hash(&vote->state, sizeof vote->state);
    vote->words[COMPLEMENT] = ~vote->words[HASH];
    int code = MPI_Iallreduce(MPI_IN_PLACE, vote->words, SHL_COUNT(vote->words), MPI_INT64_T,
                              MPI_MAX, group->steps.comm, &vote->request);
    group->steps.posted++;
    /* MPI advances them only inside its calls. */
    if (code == MPI_SUCCESS)
        code = MPI_Test(&vote->request, &(int){0}, MPI_STATUS_IGNORE);
    return code == MPI_SUCCESS ? SHL_OK
                               : shl_group_await(group, code, &vote->request, confirming, error);
}

static shl_status complete(shl_group *group, shl_error *error) {
    shl_vote *vote = vote_of(&group->steps, group->steps.completed++);
    return shl_group_await(group, MPI_SUCCESS, &vote->request, confirming, error);
}

shl_status shl_group_end_step(shl_group *group, shl_loader *loader,
                              const shl_step_verdict **verdict, shl_error *error) {
    if (verdict)
        *verdict = NULL;
    if (!group || !loader || !verdict)
        return SHL_FAIL_NULL(error);
    if (group->broken.status != SHL_OK)
        return shl_error_copy(error, &group->broken);
    shl_steps *s = &group->steps;
    SHL_TRY(post(group, loader, error));
    if (s->posted - s->completed > (uint64_t)group->info.stop_lag) {
        const shl_vote *vote = vote_of(s, s->completed);
        double start = shl_now();
        SHL_TRY(complete(group, error));
        group->barrier_seconds += shl_now() - start;
        if (vote->words[HASH] != ~vote->words[COMPLEMENT])
            return SHL_FAIL(error, SHL_ERR_MISMATCH,
                            "ranks are at different steps, or pass different loaders; this one was "
                            "at step %" PRIu64,
                            vote->steps);
        s->verdict = (shl_step_verdict){vote->words[WISH] != 0, (int32_t)vote->words[SIGNAL],
                                        &vote->state, vote->steps};
    }
    *verdict = &s->verdict;
    return SHL_OK;
}

void shl_group_request_stop(shl_group *group) {
    if (group)
        group->steps.wants_stop = true;
}

shl_status shl_steps_finish(shl_group *group, shl_error *error) {
    while (group->steps.completed < group->steps.posted)
        SHL_TRY(complete(group, error));
    return SHL_OK;
}

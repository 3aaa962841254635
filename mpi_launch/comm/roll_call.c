/* The first rank whose deadline passes calls all others. Those that wait in Shardline too answer,
 * and get the result from it. They then linger, so that the caller can print it and end the job
 * before they would print it again. */
#include "comm/roll_call.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"

enum {
    NAMED = 8 /* ranks in a message */
};

static const double quiet_seconds = 0.02, linger_seconds = 2;

static double call_seconds(const shl_group *group) {
    return 1 + group->info.world / 2000.0;
}

static void post(shl_group *group, int rank, int tag) {
    int size = tag == SHL_TAG_RESULT ? (int)strlen(group->broken.message) + 1 : 0;
    MPI_Request request;
    if (MPI_Isend(group->broken.message, size, MPI_CHAR, rank, tag, group->comm, &request) ==
        MPI_SUCCESS)
        MPI_Request_free(&request);
}

/* The sender of a message that was there, or -1. */
static int take(shl_group *group, int tag, char *text, int capacity) {
    int found = 0;
    MPI_Status status;
    if (MPI_Iprobe(MPI_ANY_SOURCE, tag, group->comm, &found, &status) != MPI_SUCCESS || !found)
        return -1;
    MPI_Recv(text, capacity, MPI_CHAR, status.MPI_SOURCE, tag, group->comm, MPI_STATUS_IGNORE);
    return status.MPI_SOURCE;
}

static void answer(shl_group *group) {
    for (int caller; (caller = take(group, SHL_TAG_CALL, NULL, 0)) >= 0;) {
        post(group, caller, SHL_TAG_HERE);
        group->called_at = shl_now();
        group->is_outranked |= caller < group->info.rank;
    }
}

static void go_on_answering(shl_group *group, double seconds) {
    for (double start = shl_now(); shl_now() - start < seconds; shl_sleep(1e-3))
        answer(group);
}

static void describe(shl_group *group, const bool *is_here, int missing) {
    shl_error *message = &group->broken;
    if (missing == 0) {
        shl_error_append(
            message,
            "; all are waiting now, so they made different calls, or the timeout is too short");
        return;
    }
    shl_error_append(message, "; missing:");
    for (int rank = 0, named = 0; rank < group->info.world && named < NAMED; rank++)
        if (!is_here[rank])
            shl_error_append(message, "%s rank %d on %s", named++ ? "," : "", rank,
                             shl_group_seat(group, rank)->host);
    if (missing > NAMED)
        shl_error_append(message, " and %d more", missing - NAMED);
    shl_error_append(message, "; one has stalled or died, or the timeout is too short");
}

static void call(shl_group *group, bool *is_here) {
    int world = group->info.world, me = group->info.rank, missing = world - 1;
    is_here[me] = true;
    for (int rank = 0; rank < world; rank++)
        if (rank != me)
            post(group, rank, SHL_TAG_CALL);
    for (double start = shl_now(); missing && shl_now() - start < call_seconds(group);
         shl_sleep(1e-3)) {
        answer(group);
        for (int rank; (rank = take(group, SHL_TAG_HERE, NULL, 0)) >= 0; missing--)
            is_here[rank] = true;
    }
    answer(group);
    describe(group, is_here, missing);
    for (int rank = 0; rank < world && !group->is_outranked; rank++)
        if (rank != me && is_here[rank])
            post(group, rank, SHL_TAG_RESULT);
    go_on_answering(group, group->is_outranked ? linger_seconds : 0.05);
}

bool shl_roll_call_poll(shl_group *group, double waited, const char *purpose) {
    double timeout = group->options.timeout;
    bool can_call = group->seats.size > 0; /* not while the group is opening */
    if (can_call && waited > quiet_seconds) {
        answer(group);
        if (take(group, SHL_TAG_RESULT, group->broken.message, sizeof group->broken.message) >= 0) {
            group->broken.status = SHL_ERR_TIMEOUT;
            go_on_answering(group, linger_seconds);
            return true;
        }
    }
    /* Staggered, so that ranks which came together do not all call. */
    double stagger = SHL_MIN(timeout, 1) * group->info.rank / group->info.world;
    if (waited <= timeout + stagger ||
        (group->called_at > 0 && shl_now() - group->called_at < 2 * call_seconds(group)))
        return false;
    shl_error_set(&group->broken, SHL_ERR_TIMEOUT, "waited %g s for the other ranks to %s", timeout,
                  purpose);
    bool *is_here = can_call ? calloc((size_t)group->info.world, sizeof *is_here) : NULL;
    if (is_here)
        call(group, is_here);
    else
        shl_error_append(&group->broken, "; one has stalled or died, or the timeout is too short");
    free(is_here);
    return true;
}

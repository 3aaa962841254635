/* The first rank whose deadline passes calls all others. Those that wait in Shardline too answer,
 * and get the result from it. They then linger, so that the caller can print it and end the job
 * before they would print it again. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "comm/context.h"

enum {
    NAMED = 8 /* ranks in a message */
};

static const double linger_seconds = 2;

static double call_seconds(const shl_mpi *mpi) {
    return 1 + mpi->world / 2000.0;
}

static void post(shl_mpi *mpi, int rank, int tag) {
    int size = tag == SHL_TAG_RESULT ? (int)strlen(mpi->roll_result.message) + 1 : 0;
    MPI_Request request;
    if (MPI_Isend(mpi->roll_result.message, size, MPI_CHAR, rank, tag,
                  mpi->comms[SHL_CHANNEL_CALLS], &request) == MPI_SUCCESS)
        MPI_Request_free(&request);
}

/* The sender of a message that was there, or -1. */
static int take(shl_mpi *mpi, int tag, char *text, int capacity) {
    int found = 0;
    MPI_Status status;
    if (MPI_Iprobe(MPI_ANY_SOURCE, tag, mpi->comms[SHL_CHANNEL_CALLS], &found, &status) !=
            MPI_SUCCESS ||
        !found)
        return -1;
    MPI_Recv(text, capacity, MPI_CHAR, status.MPI_SOURCE, tag, mpi->comms[SHL_CHANNEL_CALLS],
             MPI_STATUS_IGNORE);
    return status.MPI_SOURCE;
}

static void answer(shl_mpi *mpi) {
    for (int caller; (caller = take(mpi, SHL_TAG_CALL, NULL, 0)) >= 0;) {
        post(mpi, caller, SHL_TAG_HERE);
        mpi->called_at = shl_now();
        mpi->is_outranked |= caller < mpi->rank;
    }
}

static void go_on_answering(shl_mpi *mpi, double seconds) {
    for (double start = shl_now(); shl_now() - start < seconds; shl_sleep(1e-3))
        answer(mpi);
}

static void describe(shl_mpi *mpi, const shl_group *group, const bool *is_here, int missing) {
    shl_error *message = &mpi->roll_result;
    if (missing == 0) {
        shl_error_append(
            message,
            "; all are waiting now, so they made different calls, or the timeout is too short");
        return;
    }
    shl_error_append(message, "; missing:");
    for (int rank = 0, named = 0; rank < mpi->world && named < NAMED; rank++)
        if (!is_here[rank])
            shl_error_append(message, "%s rank %d on %s", named++ ? "," : "", rank,
                             shl_group_get_host(group, rank));
    if (missing > NAMED)
        shl_error_append(message, " and %d more", missing - NAMED);
    shl_error_append(message, "; one has stalled or died, or the timeout is too short");
}

static void call(shl_mpi *mpi, const shl_group *group, bool *is_here) {
    int world = mpi->world, me = mpi->rank, missing = world - 1;
    is_here[me] = true;
    for (int rank = 0; rank < world; rank++)
        if (rank != me)
            post(mpi, rank, SHL_TAG_CALL);
    for (double start = shl_now(); missing && shl_now() - start < call_seconds(mpi);
         shl_sleep(1e-3)) {
        answer(mpi);
        for (int rank; (rank = take(mpi, SHL_TAG_HERE, NULL, 0)) >= 0; missing--)
            is_here[rank] = true;
    }
    answer(mpi);
    describe(mpi, group, is_here, missing);
    for (int rank = 0; rank < world && !mpi->is_outranked; rank++)
        if (rank != me && is_here[rank])
            post(mpi, rank, SHL_TAG_RESULT);
    go_on_answering(mpi, mpi->is_outranked ? linger_seconds : 0.05);
}

shl_status shl_mpi_roll_call(void *context, const shl_group *group, double waited, double timeout,
                             shl_error *error) {
    shl_mpi *mpi = context;
    answer(mpi);
    if (take(mpi, SHL_TAG_RESULT, error->message, sizeof error->message) >= 0) {
        go_on_answering(mpi, linger_seconds);
        return SHL_ERR_TIMEOUT;
    }
    /* Staggered, so that ranks which came together do not all call. */
    double stagger = SHL_MIN(timeout, 1) * mpi->rank / mpi->world;
    if (waited <= timeout + stagger ||
        (mpi->called_at > 0 && shl_now() - mpi->called_at < 2 * call_seconds(mpi)))
        return SHL_OK;
    mpi->roll_result = *error;
    bool *is_here = calloc((size_t)mpi->world, sizeof *is_here);
    if (is_here)
        call(mpi, group, is_here);
    free(is_here);
    return shl_error_copy(error, &mpi->roll_result);
}

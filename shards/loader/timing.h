/* Where a loader's time goes. All of it is under the loader's lock, but for a worker's own shift.
 */
#pragma once

#include "base/stopwatch.h"
#include "shardline.h"

enum {
    SHL_WAIT_BINS = 320 /* eight for each doubling, from a few nanoseconds */
};

/* All zero but for `since` is a fresh one. */
typedef struct shl_timing {
    double since;
    shl_statistics sums, taken;
    double waited; /* for the batch that is asked for */
    uint64_t waits[SHL_WAIT_BINS];
    shl_tracer tracer;
    void *tracer_context;
} shl_timing;

/* A stretch of one worker's work. Reading the clock at each change of activity would slow down
 * small samples, so there only some shifts do that, and the others are taken to be alike. */
typedef struct shl_shift {
    double start, seconds;
    double timed_seconds, shares[SHL_ACTIVITIES];
    unsigned to_skip;
} shl_shift;

/* These two need no lock. */
void shl_shift_begin(shl_shift *shift, shl_stopwatch *watch);
void shl_shift_end(shl_shift *shift, shl_stopwatch *watch, bool reads_waited);

void shl_timing_add_shift(shl_timing *timing, const shl_shift *shift, bool reads_waited,
                          const char *thread, int number);

/* Adds the time since `start` to `*sum`, unless that is NULL, and tells the tracer. */
void shl_timing_add(shl_timing *timing, double *sum, const char *name, double start,
                    const char *thread, int number);

/* Once the caller has a batch. */
void shl_timing_add_step(shl_timing *timing);

const shl_statistics *shl_timing_take(shl_timing *timing);

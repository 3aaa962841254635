/* Where a loader's time goes. All of it is under the queue's lock, but for a worker's own interval.
 */
#pragma once

#include "base/stopwatch.h"
#include "base/trace.h"

enum {
    SHL_WAIT_BINS = 320 /* eight for each doubling, from a few nanoseconds */
};

/* All zero but for the first two is a fresh one. */
typedef struct shl_timing {
    double since;
    shl_trace *trace;
    shl_statistics sums, taken;
    double waited; /* for the batch that is asked for */
    uint64_t waits[SHL_WAIT_BINS];
    shl_traffic traffic; /* of all batches so far */
} shl_timing;

/* A stretch of one worker's work. Reading the clock at each change of activity would slow down
 * small samples, so there only some intervals do that, and the others are taken to be alike. */
typedef struct shl_work_interval {
    double start, seconds;
    double timed_seconds, shares[SHL_ACTIVITIES];
    unsigned to_skip;
} shl_work_interval;

/* These two need no lock. */
void shl_work_interval_begin(shl_work_interval *interval, shl_stopwatch *watch);
void shl_work_interval_end(shl_work_interval *interval, shl_stopwatch *watch, bool reads_waited);

/* These two complete an event, which has its names and start, and tell the tracer. The second adds
 * the time since then to `*sum`. */
void shl_timing_add_work(shl_timing *timing, const shl_work_interval *interval, bool reads_waited,
                         shl_event event);
void shl_timing_add(shl_timing *timing, double *sum, shl_event event);

/* Once the caller has a batch. */
void shl_timing_add_step(shl_timing *timing);

const shl_statistics *shl_timing_take(shl_timing *timing);

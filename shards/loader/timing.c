/* Adding up times, and the waits' histogram. */
#include "loader/timing.h"

#include <math.h>
#include <string.h>

enum {
    SKIPPED = 15,
    BINS_PER_DOUBLING = 8
};

static const double shortest_wait = 1e-8;
static const double seconds_per_switch = 25e-6; /* a thousand times what one costs */

void shl_work_interval_begin(shl_work_interval *interval, shl_stopwatch *watch) {
    interval->start = shl_now();
    *watch = (shl_stopwatch){interval->to_skip == 0, .since = interval->start};
}

void shl_work_interval_end(shl_work_interval *interval, shl_stopwatch *watch, bool reads_waited) {
    double now = shl_now();
    interval->seconds = now - interval->start;
    if (!watch->is_on && !reads_waited) {
        interval->to_skip--;
        return;
    }
    if (!watch->is_on) { /* what it took longer than the last timed one was the wait */
        double usual = fmin(interval->timed_seconds / interval->seconds, 1);
        for (int i = 0; i < SHL_ACTIVITIES; i++)
            interval->shares[i] = interval->shares[i] * usual + (i == SHL_READING ? 1 - usual : 0);
        interval->to_skip = 0;
        return;
    }
    interval->timed_seconds = interval->seconds;
    watch->is_on = false;
    watch->seconds[watch->activity] += now - watch->since;
    for (int i = 0; i < SHL_ACTIVITIES; i++)
        interval->shares[i] = watch->seconds[i] / fmax(interval->seconds, 1e-12);
    interval->to_skip = (unsigned)fmin(
        watch->switches * seconds_per_switch / fmax(interval->seconds, 1e-12), SKIPPED);
}

void shl_timing_add_work(shl_timing *t, const shl_work_interval *interval, bool reads_waited,
                         shl_event event) {
    event.seconds = interval->seconds;
    event.read = event.seconds * interval->shares[SHL_READING];
    event.decompress = event.seconds * interval->shares[SHL_DECOMPRESSING];
    event.decode = event.seconds * interval->shares[SHL_DECODING];
    event.transform = event.seconds * interval->shares[SHL_TRANSFORMING];
    *(reads_waited ? &t->sums.storage : &t->sums.read) += event.read;
    t->sums.decompress += event.decompress;
    t->sums.decode += event.decode;
    t->sums.transform += event.transform;
    shl_trace_emit(t->trace, &event);
}

void shl_timing_add(shl_timing *t, double *sum, shl_event event) {
    event.seconds = shl_now() - event.start;
    *sum += event.seconds;
    shl_trace_emit(t->trace, &event);
}

void shl_timing_add_step(shl_timing *t) {
    double bin = BINS_PER_DOUBLING * log2(fmax(t->waited / shortest_wait, 1));
    t->waits[(int)fmin(bin, SHL_WAIT_BINS - 1)]++;
    t->sums.wait_longest = fmax(t->sums.wait_longest, t->waited);
    t->sums.steps++;
    t->waited = 0;
}

static double percentile(const shl_timing *t, double share) {
    double count = 0;
    for (int bin = 0; bin < SHL_WAIT_BINS; bin++)
        if ((count += (double)t->waits[bin]) >= share * t->sums.steps)
            return fmin(shortest_wait * exp2((bin + 0.5) / BINS_PER_DOUBLING),
                        t->sums.wait_longest);
    return t->sums.wait_longest;
}

const shl_statistics *shl_timing_take(shl_timing *t) {
    shl_statistics *s = &t->taken;
    *s = t->sums;
    s->seconds = shl_now() - t->since;
    s->wait_median = percentile(t, 0.5);
    s->wait_p95 = percentile(t, 0.95);
    s->wait_p99 = percentile(t, 0.99);
    s->queue_depth /= fmax(s->steps, 1);
    t->since += s->seconds;
    t->sums = (shl_statistics){0};
    memset(t->waits, 0, sizeof t->waits);
    return s;
}

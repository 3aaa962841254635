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

void shl_shift_begin(shl_shift *shift, shl_stopwatch *watch) {
    shift->start = shl_now();
    *watch = (shl_stopwatch){shift->to_skip == 0, .since = shift->start};
}

void shl_shift_end(shl_shift *shift, shl_stopwatch *watch, bool reads_waited) {
    double now = shl_now();
    shift->seconds = now - shift->start;
    if (!watch->is_on && !reads_waited) {
        shift->to_skip--;
        return;
    }
    if (!watch->is_on) { /* what it took longer than the last timed one was the wait */
        double usual = fmin(shift->timed_seconds / shift->seconds, 1);
        for (int i = 0; i < SHL_ACTIVITIES; i++)
            shift->shares[i] = shift->shares[i] * usual + (i == SHL_READING ? 1 - usual : 0);
        shift->to_skip = 0;
        return;
    }
    shift->timed_seconds = shift->seconds;
    watch->is_on = false;
    watch->seconds[watch->activity] += now - watch->since;
    for (int i = 0; i < SHL_ACTIVITIES; i++)
        shift->shares[i] = watch->seconds[i] / fmax(shift->seconds, 1e-12);
    shift->to_skip =
        (unsigned)fmin(watch->switches * seconds_per_switch / fmax(shift->seconds, 1e-12), SKIPPED);
}

void shl_timing_add_shift(shl_timing *t, const shl_shift *shift, bool reads_waited,
                          const char *thread, int number) {
    const double *shares = shift->shares, seconds = shift->seconds;
    shl_event event = {"fill rows",
                       thread,
                       number,
                       shift->start,
                       seconds,
                       seconds * shares[SHL_READING],
                       seconds * shares[SHL_DECOMPRESSING],
                       seconds * shares[SHL_DECODING],
                       seconds * shares[SHL_TRANSFORMING]};
    *(reads_waited ? &t->sums.storage : &t->sums.read) += event.read;
    t->sums.decompress += event.decompress;
    t->sums.decode += event.decode;
    t->sums.transform += event.transform;
    if (t->tracer)
        t->tracer(t->tracer_context, &event);
}

void shl_timing_add(shl_timing *t, double *sum, const char *name, double start, const char *thread,
                    int number) {
    double seconds = shl_now() - start;
    if (sum)
        *sum += seconds;
    if (t->tracer)
        t->tracer(t->tracer_context, &(shl_event){name, thread, number, start, seconds});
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

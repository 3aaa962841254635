/* Splits one thread's time between the things that it does to a sample. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

typedef enum shl_activity {
    SHL_READING,
    SHL_DECOMPRESSING,
    SHL_DECODING,
    SHL_TRANSFORMING,
    SHL_ACTIVITIES
} shl_activity;

/* All zero is off. */
typedef struct shl_stopwatch {
    bool is_on;
    shl_activity activity;
    unsigned switches;
    double since, seconds[SHL_ACTIVITIES];
} shl_stopwatch;

/* Returns what it was doing, to go back to. `watch` may be NULL. */
static inline shl_activity shl_stopwatch_switch(shl_stopwatch *watch, shl_activity next) {
    if (!watch || !watch->is_on || watch->activity == next)
        return next;
    shl_activity last = watch->activity;
    double now = shl_now();
    watch->seconds[last] += now - watch->since;
    watch->since = now;
    watch->activity = next;
    watch->switches++;
    return last;
}

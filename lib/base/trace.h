/* A caller's tracer, which threads under different locks call one at a time. */
#pragma once

#include <pthread.h>

#include "shardline.h"

typedef struct shl_trace {
    shl_tracer tracer; /* or NULL */
    void *context;
    pthread_mutex_t lock; /* no other is taken while it is held */
} shl_trace;

static inline void shl_trace_emit(shl_trace *trace, const shl_event *event) {
    if (!trace->tracer)
        return;
    pthread_mutex_lock(&trace->lock);
    trace->tracer(trace->context, event);
    pthread_mutex_unlock(&trace->lock);
}

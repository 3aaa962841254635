/* A thread that takes spans from listing to ready. */
#pragma once

#include "base/trace.h"
#include "prefetch/ring.h"

typedef struct shl_fetcher {
    shl_span_ring *ring;
    shl_trace *trace;
    int number, peers; /* among so many, at most */
    pthread_t thread;
    shl_reader *reader;
    shl_bytes reads;
    const char *task; /* at hand, */
    double start;     /* and since when */
} shl_fetcher;

/* With the members up to `peers` set. False if the system has no room for another. */
bool shl_fetcher_start(shl_fetcher *fetcher, shl_dataset *dataset);

/* Without the lock, once the ring is closing. */
void shl_fetcher_join(shl_fetcher *fetcher);

/* The spans in hand, and whether there are to be more. All calls here are made with the lock.
 *
 *     TO_LIST -> (busy) -> NOTING -> (busy) -> ASKING -> READING -> READY -> passed by the workers
 *
 * The spans are consecutive, and only the last may be short of ASKING. */
#pragma once

#include <pthread.h>

#include "prefetch/span.h"

typedef enum shl_span_state {
    SHL_SPAN_TO_LIST,
    SHL_SPAN_BUSY, /* one thread lists or merges */
    SHL_SPAN_NOTING,
    SHL_SPAN_ASKING, /* one thread has a source make many reads at once */
    SHL_SPAN_READING,
    SHL_SPAN_READY
} shl_span_state;

typedef struct shl_held_span {
    shl_prefetch_span span;
    shl_span_state state;
    size_t listed, noted; /* rows; those that a fetcher has taken to note */
    int tasks;            /* under way */
    int claims;
    atomic_bool is_needed; /* a claim has been refused; a fetcher reads this outside the lock */
    shl_traffic traffic;   /* that no batch has counted yet */
} shl_held_span;

typedef struct shl_span_ring {
    pthread_mutex_t lock;   /* guards all below; taking it after a read publishes the bytes */
    pthread_cond_t work;    /* fetchers wait here */
    pthread_cond_t changed; /* others do: for a span, or for fetchers to leave theirs */
    uint64_t changes;       /* that could let a refused claim through */

    shl_span_planner planner;
    shl_held_span spans[SHL_MOST_SPANS];
    int first, count;
    shl_row_cursor behind;   /* the last span */
    shl_row_cursor frontier; /* the row that is claimed next */
    shl_epoch_set epochs;

    bool has_fetchers, is_forced, is_on;
    int64_t slowness;
    atomic_bool halted; /* fetchers also read it outside the lock, to stop early */
    bool is_closing;
} shl_span_ring;

static inline shl_held_span *shl_ring_at(shl_span_ring *ring, int i) {
    return &ring->spans[(ring->first + i) % ring->planner.budget.spans];
}

/* Wakes those whose claim was refused. */
void shl_ring_announce(shl_span_ring *ring);

/* Turns prefetching on or off, by how many reads had to wait. */
void shl_ring_learn(shl_span_ring *ring, const shl_io_statistics *statistics);

/* The same after a span that needed no read, since memory serves it all. */
void shl_ring_learn_of_empty_span(shl_span_ring *ring);

/* Whether a further span is due, and from where. */
bool shl_ring_find_next(shl_span_ring *ring, shl_row_cursor *from);

/* Makes room for new spans from those that the workers have passed. */
void shl_ring_drop_passed(shl_span_ring *ring);

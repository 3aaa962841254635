/* Reads ahead of the workers, on threads that do nothing else. It knows rows only by the byte
 * ranges that they name. It has its own lock, and calls out only to have those named and to trace,
 * so any thread may call it, also under a lock of its own.
 *
 * A worker claims rows once their span is ready, and reads for itself whatever the span lacks. So a
 * failure here needs no report: the worker meets it again, and names the sample.
 *
 * From the page cache, prefetching only costs a copy. Unless told otherwise, it is therefore on
 * only while some reads have to wait. */
#pragma once

#include "base/trace.h"
#include "prefetch/budget.h"

typedef struct shl_prefetcher shl_prefetcher;

typedef struct shl_prefetch_options {
    shl_prefetch_demand demand;
    shl_dataset *dataset;
    int reads;     /* in flight, or SHL_AUTO */
    int64_t bytes; /* or SHL_AUTO */
    int workers;
    bool is_forced; /* on, however fast storage is */
    shl_epoch_set epochs;
    shl_trace *trace;
} shl_prefetch_options;

/* It starts at the first step of epoch 0. Close it also if this fails. */
shl_status shl_prefetcher_open(const shl_prefetch_options *options, shl_prefetcher **prefetcher,
                               shl_error *error);
void shl_prefetcher_close(shl_prefetcher *prefetcher);

typedef struct shl_prefetch_info {
    int reads;       /* in flight, at most */
    uint64_t bytes;  /* reserved */
    uint64_t needed; /* for the block shuffle's large reads, if more than was asked for; or 0 */
} shl_prefetch_info;

shl_prefetch_info shl_prefetcher_get_info(shl_prefetcher *prefetcher);

/* From now on it starts spans only in these epochs. */
void shl_prefetcher_allow(shl_prefetcher *prefetcher, shl_epoch_set epochs);

/* A worker's hold on the rows that come next. Claims are made in order, one at a time. */
typedef struct shl_row_claim {
    shl_row_cursor first;
    uint64_t rows;   /* that it leaves nothing of: 0 for an early part of the first */
    bool may_shrink; /* to end with its span */

    /* Once granted. */
    const shl_read_set *prefetched; /* or NULL */
    struct shl_held_span *span;
    /* Once refused. */
    uint64_t changes;
} shl_row_claim;

/* False if the rows' bytes are still on their way. Else it adds to `traffic` what their span has
 * cost, unless an earlier claim got that. */
bool shl_prefetcher_claim(shl_prefetcher *prefetcher, shl_row_claim *claim, shl_traffic *traffic);

/* Until a refused claim is worth making again, or shl_now() reaches the deadline. */
void shl_prefetcher_wait(shl_prefetcher *prefetcher, const shl_row_claim *refused, double deadline);

/* Ends a granted claim, unless that is NULL, and learns from a worker's reads how slow storage is.
 */
void shl_prefetcher_release(shl_prefetcher *prefetcher, const shl_row_claim *claim,
                            const shl_io_statistics *statistics);

/* Moving elsewhere takes these three steps. Halting ends all waits and retries, and does not block.
 * Clearing, once no claim is held, waits for the reads in flight; the schedule and what names the
 * ranges may then change. */
void shl_prefetcher_halt(shl_prefetcher *prefetcher);
void shl_prefetcher_clear(shl_prefetcher *prefetcher);
void shl_prefetcher_resume(shl_prefetcher *prefetcher, shl_epoch_position step);

/* Once cleared, fits the memory to the schedule as it now is. If this fails, nothing changes. */
shl_status shl_prefetcher_resize(shl_prefetcher *prefetcher, shl_error *error);

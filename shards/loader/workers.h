/* The producing side: starting slots, and claiming their rows. */
#pragma once

#include "batch/filler.h"
#include "device/numa.h"
#include "loader/queue.h"
#include "loader/timing.h"
#include "prefetch/prefetcher.h"

typedef struct shl_worker {
    shl_loader *loader;
    pthread_t thread;
    shl_filler filler;
    shl_work_interval interval;
    shl_row_claim claim;
    shl_bytes unconfirmed; /* the sources that the claim's rows were read from */
    bool is_callers;       /* it has no thread */
    bool is_starved; /* its last claim was refused, as the rows' bytes were still on their way */
} shl_worker;

/* If the caller has any work, it acts as the last. */
typedef struct shl_workers {
    shl_worker *list;
    int count, threads;
    uint64_t parts_per_claim;
} shl_workers;

/* Join and free them also if this fails. */
shl_status shl_workers_start(shl_loader *loader, const shl_numa_binding *numa, shl_error *error);

/* Once the queue is cancelled; and once no caller is left either. */
void shl_workers_join(shl_workers *workers);
void shl_workers_free(shl_workers *workers);

/* With the lock, which it drops meanwhile. The caller's part in making the first step ready: a
 * piece of work, or else a wait that ends by the deadline. */
void shl_workers_help(shl_loader *loader, double deadline);

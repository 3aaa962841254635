/* How the memory for prefetching is shared out between spans. */
#pragma once

#include "dataset/dataset.h"
#include "prefetch/cursor.h"

enum {
    SHL_MOST_SPANS = 8
};

/* Appends the reads that some rows will make. Any threads at once. */
typedef void shl_range_namer(const void *context, const shl_order *order, const shl_rank_row *rows,
                             size_t count, shl_reader *reader, shl_bytes *reads);

/* All that prefetching knows of what is loaded. */
typedef struct shl_prefetch_demand {
    const shl_schedule *schedule;
    uint64_t row_bytes;    /* on average; 0 if there is nothing to prefetch */
    unsigned outside_rows; /* that a step may read beyond the rank's own */
    shl_range_namer *name_ranges;
    const void *context;
} shl_prefetch_demand;

typedef struct shl_prefetch_budget {
    int spans;         /* that share it; 0 for no prefetching */
    size_t span_bytes; /* for each */
    uint64_t needed;   /* the least with which a span holds a window of blocks, or 0 */
} shl_prefetch_budget;

/* `bytes` may be SHL_AUTO. */
shl_prefetch_budget shl_prefetch_budget_choose(const shl_prefetch_demand *demand, int64_t bytes);

static inline size_t shl_prefetch_budget_bytes(const shl_prefetch_budget *budget) {
    return shl_mul_saturated(budget->span_bytes, (size_t)budget->spans);
}

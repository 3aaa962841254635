/* Plans prefetching, without threads. The seed tells a rank all its future rows. They are cut into
 * spans, and for each span: the rows are listed and sorted by sample, their reads are noted, and
 * those are merged. */
#pragma once

#include "prefetch/budget.h"

/* Decides how long spans are, and learns from each. */
typedef struct shl_span_planner {
    shl_prefetch_demand demand;
    shl_prefetch_budget budget;
    double seen_row_bytes; /* as the last span had them */
    uint64_t most_rows;    /* it doubles, so that the first batch need not wait long */
} shl_span_planner;

typedef struct shl_prefetch_span {
    shl_row_cursor from;
    uint64_t row_count;
    shl_epoch_position begin, end; /* that of its first row, and that behind its last */
    shl_bytes rows;                /* shl_rank_row, and scratch behind them */
    shl_read_set set;
} shl_prefetch_span;

shl_span_planner shl_span_planner_make(const shl_prefetch_demand *demand, int64_t bytes);

/* From a settled cursor. */
void shl_span_start(shl_prefetch_span *span, shl_span_planner *planner, shl_row_cursor from);

/* Where the next one starts. */
shl_row_cursor shl_span_behind(const shl_prefetch_span *span, const shl_schedule *schedule);

/* Returns the number of rows, which is 0 if memory runs out. */
size_t shl_span_list(shl_prefetch_span *span, const shl_schedule *schedule);

/* Appends the reads of some of them to `reads`, which go into the read set. Any threads at once. */
void shl_span_note(const shl_prefetch_span *span, const shl_prefetch_demand *demand, shl_range rows,
                   shl_reader *reader, shl_bytes *reads);

/* With what merging the read set has returned. False if the span has been made shorter, to fit its
 * memory, and must be listed again. */
bool shl_span_settle(shl_prefetch_span *span, shl_span_planner *planner, uint64_t wanted);

void shl_span_free(shl_prefetch_span *span);

/* A span holds at least a row, or under the block shuffle a window. */
#include "prefetch/budget.h"

enum {
    USUAL_BYTES = 256 << 20
};

shl_prefetch_budget shl_prefetch_budget_choose(const shl_prefetch_demand *demand, int64_t asked) {
    const shl_schedule *s = demand->schedule;
    if (!demand->row_bytes || !shl_rows_left(s, (shl_row_cursor){0}))
        return (shl_prefetch_budget){0};
    uint64_t window = SHL_MIN(shl_window_positions(s), s->ordering.length);
    uint64_t rows =
        window ? shl_divide_up(window, s->options.global_batch) * (s->rows + demand->outside_rows)
               : 1;
    /* Half as much again, and a little for the pages at the edges of reads. */
    uint64_t least = shl_add_saturated(shl_mul_saturated(rows, demand->row_bytes) / 2 * 3, 1 << 20);
    uint64_t bytes = asked != SHL_AUTO
                         ? (uint64_t)asked
                         : SHL_MAX(shl_mul_saturated(least, window ? 2 : 4), USUAL_BYTES);
    int spans = (int)SHL_MAX(SHL_MIN(bytes / least, SHL_MOST_SPANS), 2);
    size_t span_bytes = bytes / (uint64_t)spans / SHL_PAGE * SHL_PAGE;
    return (shl_prefetch_budget){span_bytes ? spans : 0, span_bytes,
                                 window ? shl_mul_saturated(least, 2) : 0};
}

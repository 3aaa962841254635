/* Under the block shuffle a span is whole windows, since only then are its samples neighbours. */
#include "prefetch/span.h"

#include <math.h>

#include "base/sorted.h"

enum {
    FIRST_ROWS = 32,
    MOST_ROWS = 8192 /* but for a window */
};

static const double fullness = 0.8; /* that a span aims at, as samples vary in size */

shl_span_planner shl_span_planner_make(const shl_prefetch_demand *demand, int64_t bytes) {
    return (shl_span_planner){*demand, shl_prefetch_budget_choose(demand, bytes),
                              (double)demand->row_bytes, FIRST_ROWS};
}

static uint64_t position_of(const shl_prefetch_span *span, const shl_schedule *s, uint64_t row) {
    return shl_row_position(s, shl_row_advance(s, span->from, row)).position;
}

static void set_rows(shl_prefetch_span *span, const shl_schedule *s, uint64_t rows) {
    span->row_count = SHL_MIN(SHL_MAX(rows, 1), shl_rows_left(s, span->from));
    span->end =
        (shl_epoch_position){span->begin.epoch, position_of(span, s, span->row_count - 1) + 1};
    span->set.reads.size = 0;
}

static uint64_t fitting_rows(const shl_span_planner *p) {
    return (uint64_t)fmin(fullness * (double)p->budget.span_bytes / p->seen_row_bytes, MOST_ROWS);
}

/* The windows that end within so many rows, or else the first. */
static uint64_t whole_windows(const shl_prefetch_span *span, const shl_schedule *s, uint64_t rows) {
    uint64_t window = shl_window_positions(s), reach = position_of(span, s, rows);
    return shl_rows_before(s, span->from,
                           SHL_MAX(reach / window, span->begin.position / window + 1) * window);
}

void shl_span_start(shl_prefetch_span *span, shl_span_planner *p, shl_row_cursor from) {
    const shl_schedule *s = p->demand.schedule;
    span->from = from;
    span->begin = shl_row_position(s, from);
    uint64_t rows = SHL_MIN(fitting_rows(p), p->most_rows);
    uint64_t whole = shl_window_positions(s) ? whole_windows(span, s, rows) : rows;
    set_rows(span, s, whole <= p->budget.span_bytes / p->demand.row_bytes ? whole : rows);
    p->most_rows = SHL_MIN(2 * p->most_rows, MOST_ROWS);
}

shl_row_cursor shl_span_behind(const shl_prefetch_span *span, const shl_schedule *s) {
    return shl_row_advance(s, span->from, span->row_count);
}

/* A key is a row's id, with the row's number below it. An id that loses its highest bits so comes
 * out of turn, which can only cost a read. */
size_t shl_span_list(shl_prefetch_span *span, const shl_schedule *s) {
    size_t count = span->row_count;
    shl_rank_row *rows =
        shl_bytes_resize(&span->rows, count * (sizeof *rows + 2 * sizeof(uint64_t)));
    if (!rows)
        return 0;
    uint64_t *ids = (uint64_t *)(rows + count), *keys = ids + count;
    const int row_bits = 64 - __builtin_clzll(count);
    shl_order order = shl_order_make(&s->ordering, span->begin.epoch);
    for (size_t row = 0; row < count; row++) {
        ids[row] = shl_order_at(&order, position_of(span, s, row));
        keys[row] = ids[row] << row_bits | row;
    }
    shl_sort(keys, (uint64_t *)rows, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t row = keys[i] & ((UINT64_C(1) << row_bits) - 1);
        rows[i] = (shl_rank_row){position_of(span, s, row), ids[row]};
    }
    return count;
}

void shl_span_note(const shl_prefetch_span *span, const shl_prefetch_demand *demand, shl_range rows,
                   shl_reader *reader, shl_bytes *reads) {
    shl_order order = shl_order_make(&demand->schedule->ordering, span->begin.epoch);
    demand->name_ranges(demand->context, &order, (const shl_rank_row *)span->rows.data + rows.begin,
                        rows.end - rows.begin, reader, reads);
}

bool shl_span_settle(shl_prefetch_span *span, shl_span_planner *p, uint64_t wanted) {
    p->seen_row_bytes = fmax((double)wanted / (double)span->row_count, 1);
    if (wanted <= span->set.capacity || span->row_count == 1)
        return true;
    set_rows(span, p->demand.schedule, fitting_rows(p));
    return false;
}

void shl_span_free(shl_prefetch_span *span) {
    shl_bytes_free(&span->rows);
    shl_bytes_free(&span->set.reads);
    shl_bytes_free(&span->set.made);
}

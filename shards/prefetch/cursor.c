/* Arithmetic on a rank's slice of each step. */
#include "prefetch/cursor.h"

#include "base/size.h"

shl_epoch_position shl_row_position(const shl_schedule *s, shl_row_cursor c) {
    return (shl_epoch_position){c.step.epoch, c.step.position + s->first_row + c.row};
}

shl_row_cursor shl_row_advance(const shl_schedule *s, shl_row_cursor c, uint64_t rows) {
    rows += c.row;
    c.step.position += rows / s->rows * s->options.global_batch;
    c.row = rows % s->rows;
    return c;
}

uint64_t shl_rows_before(const shl_schedule *s, shl_row_cursor c, uint64_t position) {
    uint64_t start = c.step.position, batch = s->options.global_batch;
    if (start >= s->ordering.length)
        return 0;
    uint64_t present = SHL_MIN(SHL_MIN(position, s->ordering.length) - start,
                               shl_mul_saturated(shl_schedule_steps(s, start), batch));
    uint64_t rest = present % batch - SHL_MIN(present % batch, s->first_row);
    uint64_t rows = present / batch * s->rows + SHL_MIN(rest, s->rows);
    return rows - SHL_MIN(rows, c.row);
}

shl_row_cursor shl_row_settle(const shl_schedule *s, shl_row_cursor c) {
    return shl_rows_left(s, c) ? c : (shl_row_cursor){.step.epoch = c.step.epoch + 1};
}

uint64_t shl_window_positions(const shl_schedule *s) {
    const shl_lanes *lanes = &s->ordering.lanes;
    return lanes->block ? lanes->count * shl_lanes_depth(lanes) : 0;
}

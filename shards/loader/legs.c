/* Under the block shuffle a leg is whole windows, since only then are its samples neighbours. */
#include "loader/legs.h"

#include <math.h>

#include "base/sorted.h"
#include "loader/memo.h"

enum {
    USUAL_BUDGET = 256 << 20,
    FIRST_ROWS = 32,
    MOST_ROWS = 8192 /* but for a window */
};

static const double fullness = 0.8; /* that a leg aims at, as samples vary in size */

static bool is_read(const shl_output *output) {
    return output->kind <= SHL_OUTPUT_MASK && !output->of_partner;
}

/* Of a window, over all ranks; 0 without one. */
static uint64_t window_positions(const shl_schedule *s) {
    const shl_lanes *lanes = &s->ordering.lanes;
    return lanes->block ? lanes->count * shl_lanes_depth(lanes) : 0;
}

/* This rank's samples from the spot on, before `position` of its epoch. */
static uint64_t rows_before(const shl_schedule *s, shl_spot spot, uint64_t position) {
    uint64_t start = spot.step.position, batch = s->options.global_batch;
    if (start >= s->ordering.length)
        return 0;
    uint64_t present = SHL_MIN(SHL_MIN(position, s->ordering.length) - start,
                               shl_mul_saturated(shl_schedule_steps(s, start), batch));
    uint64_t rest = present % batch - SHL_MIN(present % batch, s->first_row);
    uint64_t rows = present / batch * s->rows + SHL_MIN(rest, s->rows);
    return rows - SHL_MIN(rows, spot.row);
}

shl_pace shl_pace_choose(const shl_schedule *s, const shl_plan *plan, const shl_dataset *dataset,
                         int64_t budget) {
    shl_pace pace = {s, plan, .most_rows = FIRST_ROWS};
    for (const shl_output *o = plan->outputs; o < plan->outputs + plan->output_count; o++)
        pace.row_bytes += is_read(o) ? dataset->traits[o->column].mean_size : 0;
    if (!dataset->ops->set_storage || !pace.row_bytes || !rows_before(s, (shl_spot){0}, UINT64_MAX))
        return pace;
    pace.seen_row_bytes = (double)pace.row_bytes;
    uint64_t window = SHL_MIN(window_positions(s), s->ordering.length);
    uint64_t rows = window ? shl_divide_up(window, s->options.global_batch) *
                                 (s->rows + 2 * (uint64_t)shl_mixes(&plan->image))
                           : 1;
    /* Half as much again, and a little for the pages at the edges of reads. */
    uint64_t least = shl_add_saturated(shl_mul_saturated(rows, pace.row_bytes) / 2 * 3, 1 << 20);
    pace.needed = window ? shl_mul_saturated(least, 2) : 0;
    uint64_t bytes = budget != SHL_AUTO
                         ? (uint64_t)budget
                         : SHL_MAX(shl_mul_saturated(least, window ? 2 : 4), USUAL_BUDGET);
    pace.legs = (int)SHL_MAX(SHL_MIN(bytes / least, SHL_MOST_LEGS), 2);
    pace.leg_bytes = bytes / (uint64_t)pace.legs / SHL_PAGE * SHL_PAGE;
    pace.legs = pace.leg_bytes ? pace.legs : 0;
    return pace;
}

static shl_spot advance(const shl_schedule *s, shl_spot spot, uint64_t rows) {
    rows += spot.row;
    spot.step.position += rows / s->rows * s->options.global_batch;
    spot.row = rows % s->rows;
    return spot;
}

shl_spot shl_spot_settle(const shl_schedule *s, shl_spot spot) {
    return rows_before(s, spot, UINT64_MAX) ? spot : (shl_spot){.step.epoch = spot.step.epoch + 1};
}

shl_epoch_position shl_spot_place(const shl_schedule *s, shl_spot spot) {
    return (shl_epoch_position){spot.step.epoch, spot.step.position + s->first_row + spot.row};
}

static void set_rows(shl_leg *leg, const shl_schedule *s, uint64_t rows) {
    leg->rows = SHL_MIN(SHL_MAX(rows, 1), rows_before(s, leg->from, UINT64_MAX));
    leg->end = shl_spot_place(s, advance(s, leg->from, leg->rows - 1));
    leg->end.position++;
    leg->haul.reads.size = 0;
}

static uint64_t fitting_rows(const shl_pace *pace) {
    return (uint64_t)fmin(fullness * (double)pace->leg_bytes / pace->seen_row_bytes, MOST_ROWS);
}

/* The windows that end within so many rows, or else the first. */
static uint64_t whole_windows(const shl_leg *leg, const shl_schedule *s, uint64_t rows) {
    uint64_t window = window_positions(s);
    uint64_t reach = shl_spot_place(s, advance(s, leg->from, rows)).position;
    return rows_before(s, leg->from,
                       SHL_MAX(reach / window, leg->begin.position / window + 1) * window);
}

void shl_leg_start(shl_leg *leg, shl_pace *pace, shl_spot from) {
    const shl_schedule *s = pace->schedule;
    leg->from = from;
    leg->begin = shl_spot_place(s, from);
    uint64_t rows = SHL_MIN(fitting_rows(pace), pace->most_rows);
    uint64_t whole = window_positions(s) ? whole_windows(leg, s, rows) : rows;
    set_rows(leg, s, whole <= pace->leg_bytes / pace->row_bytes ? whole : rows);
    pace->most_rows = SHL_MIN(2 * pace->most_rows, MOST_ROWS);
}

shl_spot shl_leg_behind(const shl_leg *leg, const shl_schedule *s) {
    return advance(s, leg->from, leg->rows);
}

size_t shl_leg_list(shl_leg *leg, const shl_pace *pace) {
    const shl_schedule *s = pace->schedule;
    bool mixes = shl_mixes(&pace->plan->image);
    size_t count = 0, unique = 0;
    uint64_t *ids = shl_bytes_resize(&leg->ids, (mixes ? 4 : 2) * leg->rows * sizeof *ids);
    shl_order order = shl_order_make(&s->ordering, leg->begin.epoch);
    for (uint64_t row = 0; ids && row < leg->rows; row++) {
        uint64_t position = shl_spot_place(s, advance(s, leg->from, row)).position;
        ids[count++] = shl_order_at(&order, position);
        if (mixes)
            ids[count++] = shl_order_at(&order, shl_order_partner(&order, position));
    }
    if (count)
        shl_sort(ids, ids + count, count);
    for (size_t i = 0; i < count; i++)
        if (unique == 0 || ids[i] != ids[unique - 1])
            ids[unique++] = ids[i];
    return unique;
}

/* Field by field, so that neighbours' reads merge as they are noted. */
void shl_leg_note(const shl_leg *leg, const shl_pace *pace, shl_range range, shl_reader *reader,
                  shl_bytes *reads) {
    const shl_plan *plan = pace->plan;
    const atomic_bool *halted = reader->io->halted;
    const uint64_t *ids = (const uint64_t *)leg->ids.data;
    for (size_t o = 0; o < plan->output_count; o++)
        for (uint64_t i = range.begin; is_read(&plan->outputs[o]) && i < range.end; i++)
            if ((halted && *halted) ||
                (!shl_memo_find(plan->memo, ids[i], o).data &&
                 !shl_reader_note(reader, (shl_load){ids[i], plan->outputs[o].column}, reads)))
                return;
}

bool shl_leg_settle(shl_leg *leg, shl_pace *pace, uint64_t wanted) {
    pace->seen_row_bytes = fmax((double)wanted / (double)leg->rows, 1);
    if (wanted <= leg->haul.capacity || leg->rows == 1)
        return true;
    set_rows(leg, pace->schedule, fitting_rows(pace));
    return false;
}

void shl_leg_free(shl_leg *leg) {
    shl_bytes_free(&leg->ids);
    shl_bytes_free(&leg->haul.reads);
}

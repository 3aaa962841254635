/* Counting through one rank's rows, from step to step and from epoch to epoch. */
#pragma once

#include "sampler/schedule.h"

/* One of a rank's rows, which need not exist. */
typedef struct shl_row_cursor {
    shl_epoch_position step;
    uint64_t row;
} shl_row_cursor;

shl_epoch_position shl_row_position(const shl_schedule *schedule, shl_row_cursor cursor);

/* Within its epoch, also past the end. For a rank that has rows. */
shl_row_cursor shl_row_advance(const shl_schedule *schedule, shl_row_cursor cursor, uint64_t rows);

/* This rank's samples from the cursor on, before `position` of its epoch. */
uint64_t shl_rows_before(const shl_schedule *schedule, shl_row_cursor cursor, uint64_t position);

static inline uint64_t shl_rows_left(const shl_schedule *schedule, shl_row_cursor cursor) {
    return shl_rows_before(schedule, cursor, UINT64_MAX);
}

/* The first row at or after the cursor that has a sample, if need be in the next epoch. */
shl_row_cursor shl_row_settle(const shl_schedule *schedule, shl_row_cursor cursor);

/* The positions of a window of the block shuffle, over all ranks; 0 without one. */
uint64_t shl_window_positions(const shl_schedule *schedule);

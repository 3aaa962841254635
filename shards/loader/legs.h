/* Plans reading ahead, without threads. The seed tells a rank all its future rows. They are cut
 * into legs, and for each leg: the ids are listed and sorted, their reads are noted, and those are
 * merged. */
#pragma once

#include "loader/plan.h"
#include "sampler/schedule.h"

enum {
    SHL_MOST_LEGS = 8
};

/* One of a rank's rows, which need not exist. */
typedef struct shl_spot {
    shl_epoch_position step;
    uint64_t row;
} shl_spot;

/* How long legs are. */
typedef struct shl_pace {
    const shl_schedule *schedule;
    const shl_plan *plan;
    int legs;              /* that share the budget; 0 if there is nothing to read */
    size_t leg_bytes;      /* for each */
    uint64_t needed;       /* the least budget with which a leg holds a window of blocks, or 0 */
    uint64_t row_bytes;    /* as the dataset states them, */
    double seen_row_bytes; /* and as the last leg had them */
    uint64_t most_rows;    /* it doubles, so that the first batch need not wait long */
} shl_pace;

typedef struct shl_leg {
    shl_spot from;
    uint64_t rows;
    shl_epoch_position begin, end; /* the position of its first row, and that behind its last */
    shl_bytes ids;
    shl_read_set haul;
} shl_leg;

/* `budget` is bytes, or SHL_AUTO. */
shl_pace shl_pace_choose(const shl_schedule *schedule, const shl_plan *plan,
                         const shl_dataset *dataset, int64_t budget);

/* The first row at or after the spot that has a sample, if need be in the next epoch. */
shl_spot shl_spot_settle(const shl_schedule *schedule, shl_spot spot);

shl_epoch_position shl_spot_place(const shl_schedule *schedule, shl_spot spot);

/* From a settled spot. */
void shl_leg_start(shl_leg *leg, shl_pace *pace, shl_spot from);

/* Where the next one starts. */
shl_spot shl_leg_behind(const shl_leg *leg, const shl_schedule *schedule);

/* Returns the number of ids, which is 0 if memory runs out. */
size_t shl_leg_list(shl_leg *leg, const shl_pace *pace);

/* Appends the reads of some of them to `reads`, which go into the haul. Any threads at once. */
void shl_leg_note(const shl_leg *leg, const shl_pace *pace, shl_range ids, shl_reader *reader,
                  shl_bytes *reads);

/* With what merging the haul has returned. False if the leg has been made shorter, to fit its
 * memory, and must be listed again. */
bool shl_leg_settle(shl_leg *leg, shl_pace *pace, uint64_t wanted);

void shl_leg_free(shl_leg *leg);

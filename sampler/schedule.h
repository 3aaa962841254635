/* Cuts epochs into steps and steps into rank slices. Arithmetic only. */
#pragma once

#include "sampler/grouping.h"
#include "sampler/order.h"

/* Of the tables that decide the order; 0 where there is none. */
typedef struct shl_schedule_hashes {
    uint64_t subset, parts, weights, quotas;
    uint64_t
        streams; /* of the ranks and the global batch, where each rank has a stream of its own */
} shl_schedule_hashes;

typedef struct shl_schedule {
    shl_sampler_options options; /* with global_batch resolved; its pointers expire with the open */
    uint64_t samples;
    uint64_t first_row, rows; /* this rank's slice of a global batch */
    shl_ordering ordering;
    shl_schedule_hashes hashes;
    shl_grouping grouping; /* if batches are planned by length. Positions then count groups */
} shl_schedule;

/* Where a global batch starts. */
typedef struct shl_epoch_position {
    uint64_t epoch, position;
} shl_epoch_position;

static inline bool shl_is_before(shl_epoch_position a, shl_epoch_position b) {
    return a.epoch != b.epoch ? a.epoch < b.epoch : a.position < b.position;
}

/* A range of epochs, and a single one, of which each may be absent. */
typedef struct shl_epoch_set {
    bool has_range;
    uint64_t first, last;
    bool has_single;
    uint64_t single;
} shl_epoch_set;

static inline bool shl_epoch_set_has(const shl_epoch_set *set, uint64_t epoch) {
    return (set->has_range && set->first <= epoch && epoch <= set->last) ||
           (set->has_single && epoch == set->single);
}

/* Of `data` it takes the samples, and the slabs and parts as defaults. `schedule` starts as zeros;
 * free it also if this fails. */
shl_status shl_schedule_init(shl_schedule *schedule, const shl_dataset_info *data,
                             const shl_sampler_options *options, shl_error *error);
void shl_schedule_free(shl_schedule *schedule);

/* The position at which an epoch has none left. */
uint64_t shl_schedule_end(const shl_schedule *schedule);

/* From `position` to the end of an epoch; SHL_UNKNOWN_COUNT if it takes planning to tell. */
uint64_t shl_schedule_steps(const shl_schedule *schedule, uint64_t position);

/* True if no step starts at `at`, because its epoch is over. */
bool shl_schedule_is_over(const shl_schedule *schedule, shl_epoch_position at);

/* `at`, or if its epoch is over the start of the next. */
static inline shl_epoch_position shl_schedule_settle(const shl_schedule *schedule,
                                                     shl_epoch_position at) {
    return shl_schedule_is_over(schedule, at) ? (shl_epoch_position){.epoch = at.epoch + 1} : at;
}

/* This rank's share of the step at `at`, without its ids. The next step starts
 * `global_count` positions later. */
shl_step shl_schedule_step(const shl_schedule *schedule, shl_epoch_position at);

/* The checksum of a set of positions is the sum of theirs. It telescopes, so that what a whole
 * range owes takes constant time. This gives that of [begin, end). */
uint64_t shl_positions_checksum(uint64_t begin, uint64_t end);

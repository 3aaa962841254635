/* Cuts epochs into steps and steps into rank slices. Arithmetic only. */
#pragma once

#include "sampler/order.h"

/* Of the tables that decide the order; 0 where there is none. */
typedef struct shl_schedule_hashes {
    uint64_t subset, parts, weights, quotas;
} shl_schedule_hashes;

typedef struct shl_schedule {
    shl_sampler_options options; /* with global_batch resolved; its pointers expire with the open */
    uint64_t samples;
    uint64_t first_row, rows; /* this rank's slice of a global batch */
    shl_ordering ordering;
    shl_schedule_hashes hashes;
} shl_schedule;

/* Where a global batch starts. */
typedef struct shl_epoch_position {
    uint64_t epoch, position;
} shl_epoch_position;

static inline bool shl_is_before(shl_epoch_position a, shl_epoch_position b) {
    return a.epoch != b.epoch ? a.epoch < b.epoch : a.position < b.position;
}

/* Of `data` it takes the samples, and the slabs and parts as defaults. `schedule` starts as zeros;
 * free it also if this fails. */
shl_status shl_schedule_init(shl_schedule *schedule, const shl_dataset_info *data,
                             const shl_sampler_options *options, shl_error *error);
void shl_schedule_free(shl_schedule *schedule);

/* From `position` to the end of an epoch. */
uint64_t shl_schedule_steps(const shl_schedule *schedule, uint64_t position);

/* True if no step starts at `at`, because its epoch is over. */
bool shl_schedule_is_over(const shl_schedule *schedule, shl_epoch_position at);

/* This rank's share of the step at `at`, without its ids. The next step starts
 * `global_count` positions later. */
shl_step shl_schedule_step(const shl_schedule *schedule, shl_epoch_position at);

/* The checksum of a set of positions is the sum of theirs. It telescopes, so that what a whole
 * range owes takes constant time. This gives that of [begin, end). */
uint64_t shl_positions_checksum(uint64_t begin, uint64_t end);

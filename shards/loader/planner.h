/* What differs for batches that are planned by length. The planner makes their steps one after the
 * other, and keeps this rank's pieces of each until a worker takes it. Whoever needs a step first
 * makes it, which may be the prefetcher: to that, each step is one row of an epoch without an end.
 *
 * It has a lock of its own, which is held while it reads lengths. */
#pragma once

#include "loader/queue.h"

typedef struct shl_planner shl_planner;

/* Gives a schedule the plan's grouping, and tells how large batches can be. */
shl_status shl_planner_schedule(shl_schedule *schedule, const shl_dataset_info *data,
                                const shl_outputs *outputs, const shl_sampler_options *options,
                                shl_batch_size *size, shl_error *error);

/* It starts at epoch 0, and lets the prefetcher see so many `epochs`, or with 0 any. Close it also
 * if this fails. */
shl_status shl_planner_open(const shl_schedule *schedule, const shl_plan *plan,
                            shl_dataset *dataset, const atomic_bool *halted, uint64_t epochs,
                            shl_planner **planner, shl_error *error);
void shl_planner_close(shl_planner *planner);

/* While no other thread uses it. The step there gets the number 0. */
void shl_planner_go_to(shl_planner *planner, shl_epoch_position at);

/* Without the queue's lock, for the one thread that starts the slot. Gives that the next step. */
shl_status shl_planner_take(shl_planner *planner, shl_slot *slot, shl_error *error);

/* For the prefetcher. The second is an shl_range_namer, with the planner as its context. */
const shl_schedule *shl_planner_steps_as_rows(const shl_planner *planner);
void shl_planner_name_ranges(const void *planner, const shl_order *order, const shl_rank_row *rows,
                             size_t count, shl_reader *reader, shl_bytes *reads);

/* Moves `*at` on by `*steps`, or to its epoch's end, and tells how many steps that took. Any
 * thread, since it has a reader of its own. */
shl_status shl_planner_walk(const shl_planner *planner, shl_epoch_position *at, uint64_t *steps,
                            shl_error *error);

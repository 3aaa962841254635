/* What differs for a stream. Its steps have positions like any others, which key their
 * augmentation. But the stream says which samples they hold, and how many. */
#pragma once

#include "dataset/feeds/stream.h"
#include "loader/queue.h"

/* All zero for any other dataset. */
typedef struct shl_stream_steps {
    shl_stream *stream;
    shl_sum sum;
    void *sum_context;
    bool has_ended;
} shl_stream_steps;

/* Makes its schedule, which has an epoch without an end. */
shl_status shl_stream_steps_schedule(shl_stream_steps *steps, shl_schedule *schedule,
                                     const shl_loader_options *options, shl_error *error);

/* Once the slots are made. */
shl_status shl_stream_steps_start(shl_stream_steps *steps, shl_dataset *dataset,
                                  const shl_schedule *schedule, shl_queue *queue, int workers,
                                  shl_error *error);

/* Without the lock, for the one thread that starts the slot. */
shl_status shl_stream_steps_take(const shl_stream_steps *steps, shl_slot *slot, shl_error *error);

/* Once the slot's rows are filled. It does nothing without a stream. */
void shl_stream_steps_give_back(const shl_stream_steps *steps, const shl_slot *slot);

/* With the lock, which it drops meanwhile. Gives the slot that comes next its global count, or
 * returns SHL_END. Any other status is the ranks' failure to meet. */
shl_status shl_stream_steps_count(shl_stream_steps *steps, const shl_schedule *schedule,
                                  shl_queue *queue, shl_error *error);

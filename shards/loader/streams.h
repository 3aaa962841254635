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
    bool can_rewind, is_shared;
    bool has_ended; /* for this epoch */
    uint64_t start; /* the position to catch up with; for the thread that starts a slot */
} shl_stream_steps;

static inline bool shl_stream_steps_run_once(const shl_stream_steps *steps) {
    return steps->stream && !steps->can_rewind;
}

/* Makes its schedule, whose epochs have no end. */
shl_status shl_stream_steps_schedule(shl_stream_steps *steps, const shl_dataset *dataset,
                                     shl_schedule *schedule, const shl_loader_options *options,
                                     shl_error *error);

/* Once the slots are made. */
shl_status shl_stream_steps_start(shl_stream_steps *steps, shl_dataset *dataset,
                                  const shl_schedule *schedule, shl_queue *queue, int workers,
                                  shl_error *error);

/* Once the stream has been stopped, and no slot holds its samples. */
void shl_stream_steps_go_to(shl_stream_steps *steps, const shl_schedule *schedule,
                            shl_epoch_position at);

/* Without the lock, for the one thread that starts the slot. */
shl_status shl_stream_steps_take(shl_stream_steps *steps, const shl_schedule *schedule,
                                 shl_slot *slot, shl_error *error);

/* Once the slot's rows are filled. It does nothing without a stream. */
void shl_stream_steps_give_back(const shl_stream_steps *steps, const shl_slot *slot);

/* With the lock, which it drops meanwhile. Gives the slot that comes next its global count, and
 * sets `has_ended` if that makes no step. It fails if the ranks cannot meet. */
shl_status shl_stream_steps_count(shl_stream_steps *steps, const shl_schedule *schedule,
                                  shl_queue *queue, shl_error *error);

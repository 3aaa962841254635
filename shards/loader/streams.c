/* Taking a stream's samples step by step, and ending it on all ranks together. */
#include "loader/streams.h"

#include <stdlib.h>

#include "base/options.h"
#include "base/random.h"

shl_status shl_stream_steps_schedule(shl_stream_steps *steps, shl_schedule *schedule,
                                     const shl_loader_options *options, shl_error *error) {
    shl_sampler_options o;
    shl_sampler_options_init(&o, sizeof o);
    SHL_TRY(shl_options_import(&o, sizeof o, options->sampler, "shl_sampler_options", error));
    if (o.shuffle > SHL_SHUFFLE_NONE || o.repeats > 1 || o.epoch_length || o.subset || o.split ||
        o.weights || o.balance_labels || o.shares || o.part_count || options->memory_cache)
        return SHL_FAIL(
            error, SHL_ERR_ARGUMENT,
            "a stream takes a batch, a seed, a tail, replicas, and the global shuffle or "
            "none; no other sampler option, and no memory cache");
    if (o.world > 1 && !options->sum)
        return SHL_FAIL(
            error, SHL_ERR_ARGUMENT,
            "ranks must end a stream together; use shl_group_open_loader, or set `sum`");
    steps->sum = options->sum;
    steps->sum_context = options->sum_context;
    SHL_TRY(shl_schedule_init(schedule, &(shl_dataset_info){INT64_MAX, .slabs = 1}, &o, error));
    if (schedule->options.global_batch * (uint64_t)schedule->options.replicas <
        (uint64_t)schedule->options.world)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "each rank needs a row for its stream");
    return SHL_OK;
}

shl_status shl_stream_steps_start(shl_stream_steps *steps, shl_dataset *dataset,
                                  const shl_schedule *schedule, shl_queue *queue, int workers,
                                  shl_error *error) {
    const shl_sampler_options *o = &schedule->options;
    uint64_t rows = schedule->rows, rank = (uint64_t)(o->rank / o->replicas);
    for (shl_slot *slot = queue->slots; slot < queue->slots + queue->slot_count; slot++)
        if (!(slot->ids = calloc(rows, sizeof *slot->ids)))
            return SHL_FAIL_MEMORY(error);
    shl_stream_setup setup = {rank,
                              (uint64_t)(o->world / o->replicas),
                              o->shuffle == SHL_SHUFFLE_GLOBAL,
                              shl_epoch_key(o->seed, SHL_FOR_STREAM, rank),
                              2 * rows + (uint64_t)workers,
                              workers > 0};
    return shl_stream_start(dataset, setup, &steps->stream, error);
}

shl_status shl_stream_steps_take(const shl_stream_steps *steps, shl_slot *slot, shl_error *error) {
    shl_batch_data *d = &slot->data;
    shl_status status = shl_stream_take(steps->stream, slot->ids, &d->batch.count, error);
    d->order.ids = slot->ids;
    d->order.first = d->batch.position;
    d->order.count = d->batch.count;
    slot->is_counted = false;
    return status;
}

void shl_stream_steps_give_back(const shl_stream_steps *steps, const shl_slot *slot) {
    if (slot->data.order.ids)
        shl_stream_give_back(steps->stream, slot->ids, slot->data.order.count);
}

shl_status shl_stream_steps_count(shl_stream_steps *steps, const shl_schedule *schedule,
                                  shl_queue *queue, shl_error *error) {
    const shl_sampler_options *o = &schedule->options;
    shl_slot *slot = queue->steps.first;
    if (slot->is_counted) /* by a call that then failed to lend it */
        return SHL_OK;
    uint64_t count = o->rank % o->replicas ? 0 : slot->data.batch.count;
    shl_error failure = {SHL_ERR_COMM, "the ranks could not add up their samples"};
    pthread_mutex_unlock(&queue->lock);
    shl_status status = o->world > 1 ? steps->sum(steps->sum_context, &count, 1, &failure) : SHL_OK;
    pthread_mutex_lock(&queue->lock);
    if (status != SHL_OK) {
        failure.status = status == SHL_END ? SHL_ERR_COMM : status;
        return shl_error_copy(error, &failure);
    }
    slot->is_counted = true;
    slot->data.batch.global_count = count;
    steps->has_ended = count < (o->tail == SHL_TAIL_DROP ? o->global_batch : 1);
    return steps->has_ended ? SHL_FAIL(error, SHL_END, "the stream is over") : SHL_OK;
}

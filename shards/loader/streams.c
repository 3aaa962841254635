/* A stream's steps have positions like any others, which key their augmentation. But the stream
 * says which samples they hold, and how many. */
#include <stdlib.h>

#include "base/options.h"
#include "base/random.h"
#include "loader/loader.h"

shl_status shl_loader_schedule_stream(shl_loader *loader, const shl_loader_options *options,
                                      shl_error *error) {
    shl_schedule *schedule = &loader->schedule;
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
    loader->sum = options->sum;
    loader->sum_context = options->sum_context;
    SHL_TRY(shl_schedule_init(schedule, &(shl_dataset_info){INT64_MAX, .slabs = 1}, &o, error));
    if (schedule->options.global_batch * (uint64_t)schedule->options.replicas <
        (uint64_t)schedule->options.world)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "each rank needs a row for its stream");
    return SHL_OK;
}

shl_status shl_loader_start_stream(shl_loader *loader, int workers, shl_error *error) {
    const shl_sampler_options *o = &loader->schedule.options;
    uint64_t rows = loader->schedule.rows, rank = (uint64_t)(o->rank / o->replicas);
    for (shl_slot *slot = loader->slots; slot < loader->slots + loader->slot_count; slot++)
        if (!(slot->ids = calloc(rows, sizeof *slot->ids)))
            return SHL_FAIL_MEMORY(error);
    shl_stream_setup setup = {rank,
                              (uint64_t)(o->world / o->replicas),
                              o->shuffle == SHL_SHUFFLE_GLOBAL,
                              shl_epoch_key(o->seed, SHL_FOR_STREAM, rank),
                              2 * rows + (uint64_t)workers,
                              workers > 0};
    return shl_stream_start(loader->dataset, setup, &loader->stream, error);
}

shl_status shl_slot_take_from_stream(shl_slot *slot, shl_error *error) {
    shl_status status = shl_stream_take(slot->loader->stream, slot->ids, &slot->batch.count, error);
    slot->order.ids = slot->ids;
    slot->order.first = slot->batch.position;
    slot->order.count = slot->batch.count;
    slot->is_counted = false;
    return status;
}

shl_status shl_slot_count_stream(shl_slot *slot, shl_error *error) {
    shl_loader *loader = slot->loader;
    const shl_sampler_options *o = &loader->schedule.options;
    if (slot->is_counted) /* by a call that then failed to lend it */
        return SHL_OK;
    uint64_t count = o->rank % o->replicas ? 0 : slot->batch.count;
    shl_error failure = {SHL_ERR_COMM, "the ranks could not add up their samples"};
    pthread_mutex_unlock(&loader->lock);
    shl_status status =
        o->world > 1 ? loader->sum(loader->sum_context, &count, 1, &failure) : SHL_OK;
    pthread_mutex_lock(&loader->lock);
    if (status != SHL_OK) {
        loader->failure = failure;
        loader->failure.status = status == SHL_END ? SHL_ERR_COMM : status;
        return shl_error_copy(error, &loader->failure);
    }
    slot->is_counted = true;
    slot->batch.global_count = count;
    loader->stream_has_ended = count < (o->tail == SHL_TAIL_DROP ? o->global_batch : 1);
    return loader->stream_has_ended ? SHL_FAIL(error, SHL_END, "the stream is over") : SHL_OK;
}

/* Steps and slices. */
#include "sampler/schedule.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/options.h"
#include "base/random.h"

static const shl_sampler_options defaults = {.struct_size = sizeof defaults, .world = 1};

void shl_sampler_options_init(shl_sampler_options *options, size_t size) {
    shl_options_export(options, size, &defaults, sizeof defaults);
}

static shl_status check_options(const shl_sampler_options *options, shl_error *error) {
    if (options->world < 1 || options->rank < 0 || options->rank >= options->world)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "there is no rank %d in a world of %d; ranks count from 0", options->rank,
                        options->world);
    if (options->replicas < 1 || options->world % options->replicas)
        return SHL_FAIL(
            error, SHL_ERR_ARGUMENT,
            "%d ranks cannot form groups of %d that share samples; use a multiple of that",
            options->world, options->replicas);
    if (!options->batch == !options->global_batch)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "give either a batch per rank or a global batch, of at least 1");
    if ((unsigned)options->shuffle > SHL_SHUFFLE_LOCAL)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_shuffle", options->shuffle);
    if ((unsigned)options->tail > SHL_TAIL_SHORT)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_tail", options->tail);
    return SHL_OK;
}

static uint64_t hash_table(const uint64_t *table, size_t count) {
    return table ? shl_hash(table, count * sizeof *table) : 0;
}

static shl_schedule_hashes hash_tables(const shl_ordering *ordering, const shl_sampler_options *o) {
    const shl_sample_pool *pool = &ordering->pool;
    return (shl_schedule_hashes){
        hash_table(o->subset, o->subset_count),
        hash_table(pool->part_count > 1 ? o->part_sizes : NULL, o->part_count),
        hash_table(ordering->weight_sums, pool->members),
        hash_table(ordering->quota_sums, pool->part_count)};
}

shl_status shl_schedule_init(shl_schedule *schedule, const shl_dataset_info *data,
                             const shl_sampler_options *options, shl_error *error) {
    shl_sampler_options *ours = &schedule->options;
    *ours = defaults;
    SHL_TRY(shl_options_import(ours, sizeof *ours, options, "shl_sampler_options", error));
    ours->world = ours->world ? ours->world : 1;
    ours->replicas = ours->replicas ? ours->replicas : data->slabs;
    if (!ours->part_count) {
        ours->part_count = data->part_count;
        ours->part_sizes = data->part_sizes;
    }
    SHL_TRY(check_options(ours, error));
    uint64_t rank = (uint64_t)(ours->rank / ours->replicas),
             world = (uint64_t)(ours->world / ours->replicas);
    if (ours->batch)
        ours->global_batch = shl_mul_saturated(ours->batch, world);
    if (ours->global_batch > SHL_LARGEST_GLOBAL_BATCH)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the global batch is above the limit of 2^40");
    SHL_TRY(shl_lanes_choose(&schedule->ordering.lanes, ours, data->sample_bytes, error));
    SHL_TRY(shl_ordering_init(&schedule->ordering, data->samples, ours, error));
    uint64_t length = schedule->ordering.length;
    if (ours->tail == SHL_TAIL_DROP && length < ours->global_batch)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "dropping the tail leaves nothing of %" PRIu64
                        " samples at a global batch of %" PRIu64
                        "; pad the tail, or use a smaller batch",
                        length, ours->global_batch);
    schedule->samples = data->samples;
    schedule->hashes = hash_tables(&schedule->ordering, ours);
    schedule->first_row = shl_share_start(ours->global_batch, rank, world);
    schedule->rows = shl_share_start(ours->global_batch, rank + 1, world) - schedule->first_row;
    return SHL_OK;
}

void shl_schedule_free(shl_schedule *schedule) {
    shl_ordering_free(&schedule->ordering);
}

uint64_t shl_schedule_end(const shl_schedule *schedule) {
    uint64_t length = schedule->ordering.length, window = schedule->grouping.window;
    return window ? shl_mul_saturated(shl_divide_up(length, window), SHL_GROUPS_PER_WINDOW)
                  : length;
}

uint64_t shl_schedule_steps(const shl_schedule *schedule, uint64_t position) {
    if (schedule->grouping.method)
        return position < shl_schedule_end(schedule) ? SHL_UNKNOWN_COUNT : 0;
    uint64_t batch = schedule->options.global_batch, left = schedule->ordering.length - position;
    return schedule->options.tail == SHL_TAIL_DROP ? left / batch : shl_divide_up(left, batch);
}

bool shl_schedule_is_over(const shl_schedule *schedule, shl_epoch_position at) {
    return shl_schedule_steps(schedule, at.position) == 0;
}

shl_step shl_schedule_step(const shl_schedule *schedule, shl_epoch_position at) {
    uint64_t present =
        SHL_MIN(schedule->ordering.length - at.position, schedule->options.global_batch);
    uint64_t before_us = SHL_MIN(schedule->first_row, present);
    return (shl_step){
        .epoch = at.epoch,
        .position = shl_add_saturated(at.position, schedule->first_row),
        .rows = schedule->rows,
        .count = SHL_MIN(present - before_us, schedule->rows),
        .global_count = present,
    };
}

uint64_t shl_positions_checksum(uint64_t begin, uint64_t end) {
    return shl_mix(end) - shl_mix(begin);
}

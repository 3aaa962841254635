/* What a loader tells of itself. */
#include <inttypes.h>

#include "loader/loader.h"
#include "sampler/state.h"

static void write_warning(shl_loader *loader) {
    const shl_loader_info *info = &loader->info;
    shl_error *warning = &loader->warning;
    uint64_t needed = loader->ahead.pace.needed, files = loader->dataset->info.shards;
    *warning->message = '\0';
    if (info->nodes > 1 ? info->lanes != info->global_batch
                        : info->block && info->lanes % info->global_batch)
        shl_error_set(warning, SHL_OK,
                      "the state's order was laid out for a global batch of %" PRIu64
                      "; at %" PRIu64 " it is the same, but %s",
                      info->lanes, info->global_batch,
                      info->nodes ? "nodes do not keep to their parts" : "reads are smaller");
    else if (loader->ahead.budget != SHL_AUTO && (uint64_t)loader->ahead.budget < needed)
        shl_error_set(warning, SHL_OK,
                      "the block shuffle makes large reads only with reads in flight, and a "
                      "--read-ahead of %" PRIu64 "M or a smaller --window",
                      shl_divide_up(needed, 1 << 20));
    else if (info->shuffle == SHL_SHUFFLE_GLOBAL && files > shl_descriptors_allowed())
        shl_error_set(warning, SHL_OK,
                      "only %zu of %" PRIu64 " files can stay open, so many reads will open one; "
                      "use `ulimit -n %" PRIu64 "`, or the block shuffle",
                      shl_descriptors_allowed(), files, 3 * files);
}

void shl_loader_describe_order(shl_loader *loader) {
    const shl_lanes *lanes = &loader->schedule.ordering.lanes;
    shl_loader_info *info = &loader->info;
    info->order_hash = shl_state_hash_settings(&loader->schedule);
    info->lanes = lanes->count;
    info->block = lanes->block;
    info->window = lanes->window;
    info->nodes = lanes->nodes;
    info->read_ahead = loader->ahead.pace.leg_bytes * (uint64_t)loader->ahead.pace.legs;
    write_warning(loader);
}

void shl_loader_describe(shl_loader *loader, const shl_loader_options *o) {
    const shl_sampler_options *sampler = &loader->schedule.options;
    loader->info = (shl_loader_info){
        .steps = loader->stream ? SHL_UNKNOWN_COUNT : shl_schedule_steps(&loader->schedule, 0),
        .epoch_length = loader->stream ? SHL_UNKNOWN_COUNT : loader->schedule.ordering.length,
        .numa_node = loader->numa.node,
        .placement = loader->numa.words,
        .rows = loader->schedule.rows,
        .global_batch = sampler->global_batch,
        .seed = sampler->seed,
        .shuffle = sampler->shuffle,
        .tail = sampler->tail,
        .rank = sampler->rank,
        .world = sampler->world,
        .replicas = sampler->replicas,
        .fingerprint = loader->dataset->info.fingerprint,
        .output_hash = loader->plan.hash,
        .workers = o->workers,
        .prefetch = o->prefetch,
        .device = loader->device.kind,
        .device_index = loader->device.index,
        .pinned = loader->device.pinned,
        .width = loader->plan.image.width,
        .height = loader->plan.image.height,
        .device_name = loader->device.name,
        .kernels = loader->plan.kernels.name,
        .gpu_share = loader->handover.share,
        .decoder = loader->handover.name,
        .decoder_reason = loader->handover.reason.message,
        .reads = loader->ahead.fetcher_count,
        .warning = loader->warning.message,
    };
    shl_loader_describe_order(loader);
}

const shl_loader_info *shl_loader_get_info(const shl_loader *loader) {
    return loader ? &loader->info : NULL;
}

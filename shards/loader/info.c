/* Gathering the info from the loader's parts. */
#include <inttypes.h>

#include "loader/loader.h"
#include "sampler/state.h"

static void write_warning(shl_loader *loader, uint64_t needed) {
    const shl_loader_info *info = &loader->report.info;
    shl_error *warning = &loader->report.warning;
    *warning->message = '\0';
    if (info->nodes > 1 ? info->lanes != info->global_batch
                        : info->block && info->lanes % info->global_batch)
        shl_error_set(warning, SHL_OK,
                      "the state's order was laid out for a global batch of %" PRIu64
                      "; at %" PRIu64 " it is the same, but %s",
                      info->lanes, info->global_batch,
                      info->nodes ? "nodes do not keep to their parts" : "reads are smaller");
    else if (loader->shared && loader->shared->extents.world > 1 && !info->shared_cache_thread &&
             !info->reads)
        shl_error_set(
            warning, SHL_OK,
            "without reading ahead, the shared cache asks ranks that are in their training "
            "step; allow reads in flight, or use MPI_THREAD_MULTIPLE");
    else if (needed)
        shl_error_set(warning, SHL_OK,
                      "the block shuffle makes large reads only with reads in flight, and a "
                      "--read-ahead of %" PRIu64 "M or a smaller --window",
                      shl_divide_up(needed, 1 << 20));
    else if (info->shuffle == SHL_SHUFFLE_GLOBAL)
        shl_dataset_warn_of_random_reads(loader->dataset, warning);
}

void shl_loader_describe_order(shl_loader *loader) {
    const shl_lanes *lanes = &loader->schedule.ordering.lanes;
    shl_loader_info *info = &loader->report.info;
    info->order_hash = shl_state_hash_settings(&loader->schedule);
    info->lanes = lanes->count;
    info->block = lanes->block;
    info->window = lanes->window;
    info->nodes = lanes->nodes;
    shl_prefetch_info prefetch = shl_prefetcher_get_info(loader->prefetcher);
    info->read_ahead = prefetch.bytes;
    info->reads = prefetch.reads;
    write_warning(loader, prefetch.needed);
}

void shl_loader_describe(shl_loader *loader) {
    const shl_schedule *schedule = &loader->schedule;
    const shl_sampler_options *sampler = &schedule->options;
    shl_loader_info *info = &loader->report.info;
    bool is_stream = loader->stream.stream != NULL;
    info->steps = is_stream ? SHL_UNKNOWN_COUNT : shl_schedule_steps(schedule, 0);
    info->epoch_length = is_stream ? SHL_UNKNOWN_COUNT : schedule->ordering.length;
    info->rows = schedule->rows;
    info->global_batch = sampler->global_batch;
    info->seed = sampler->seed;
    info->shuffle = sampler->shuffle;
    info->tail = sampler->tail;
    info->rank = sampler->rank;
    info->world = sampler->world;
    info->replicas = sampler->replicas;

    info->fingerprint = loader->dataset->info.fingerprint;
    info->output_hash = shl_outputs_hash(&loader->plan.outputs);
    info->workers = loader->plan.split.threads;
    info->prefetch = loader->queue.slot_count - 1;

    info->device = loader->device.kind;
    info->device_index = loader->device.index;
    info->device_name = loader->device.name;
    info->pinned = loader->device.pinned;
    info->numa_node = loader->report.numa.node;
    info->placement = loader->report.numa.words;
    const shl_shared_cache *shared = loader->shared;
    info->shared_cache = shared ? shared->extents.room * shared->extents.size : 0;
    info->shared_cache_thread = shared && shl_messenger_get_info(shared->messenger)->has_thread;
    info->warning = loader->report.warning.message;
    shl_loader_describe_order(loader);
}

const shl_loader_info *shl_loader_get_info(const shl_loader *loader) {
    return loader ? &loader->report.info : NULL;
}

/* Building a loader and taking it down. One path serves a close and a failed open. */
#include <stdlib.h>

#include "base/options.h"
#include "base/thread.h"
#include "loader/loader.h"
#include "loader/options.h"

enum {
    MAX_PREFETCH = 4096
};

static shl_status check_options(const shl_loader_options *o, shl_error *error) {
    SHL_TRY(shl_options_import(&(shl_sampler_options){0}, sizeof(shl_sampler_options), o->sampler,
                               "shl_sampler_options", error));
    if ((unsigned)o->numa > SHL_NUMA_OFF)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_numa", o->numa);
    if ((unsigned)o->on_bad > SHL_ON_BAD_SKIP)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_on_bad", o->on_bad);
    if (!(o->bad_share >= 0 && o->bad_share <= 1))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the share of bad samples must be from 0 to 1");
    return SHL_OK;
}

static shl_status settle_counts(shl_loader_options *o, uint64_t rows, shl_error *error) {
    if (o->workers < SHL_AUTO || o->workers > SHL_MAX_THREADS)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d workers; the range is 0 to %d", o->workers,
                        SHL_MAX_THREADS);
    if (o->prefetch < SHL_AUTO || o->prefetch > MAX_PREFETCH)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "a prefetch of %d; the range is 0 to %d",
                        o->prefetch, MAX_PREFETCH);
    if (o->workers == SHL_AUTO)
        o->workers = shl_cpu_count();
    /* One batch ready, one being copied, and a row for every worker. */
    if (o->prefetch == SHL_AUTO)
        o->prefetch = 2 + (int)shl_divide_up((uint64_t)o->workers, SHL_MAX(rows, 1));
    return SHL_OK;
}

static shl_status make_schedule(shl_loader *loader, const shl_loader_options *options,
                                shl_batch_size *size, shl_error *error) {
    shl_schedule *schedule = &loader->schedule;
    shl_dataset_info info = loader->dataset->info;
    if (loader->dataset->has_same_slab) {
        info.slabs = 1;
        info.slab = 0;
    }
    if (loader->plan.outputs.grouping.method) {
        SHL_TRY(shl_planner_schedule(schedule, &info, &loader->plan.outputs, options->sampler, size,
                                     error));
    } else {
        SHL_TRY(shl_dataset_is_stream(loader->dataset)
                    ? shl_stream_steps_schedule(&loader->stream, loader->dataset, schedule, options,
                                                error)
                    : shl_schedule_init(schedule, &info, options->sampler, error));
        *size = (shl_batch_size){schedule->rows, 0, schedule->rows,
                                 schedule->options.tail == SHL_TAIL_SHORT};
    }
    const shl_sampler_options *o = &loader->schedule.options;
    if (o->replicas % info.slabs || o->rank % info.slabs != info.slab)
        return SHL_FAIL(
            error, SHL_ERR_ARGUMENT,
            "rank %d, in a group of %d, cannot read slab %d of %d: a group has a rank for "
            "each slab, in order; a process mesh sets same_slab",
            o->rank, o->replicas, info.slab, info.slabs);
    return SHL_OK;
}

/* That of several ranks is there already. */
static shl_status find_shared_cache(shl_loader *loader, const shl_loader_options *o, bool *is_new,
                                    shl_error *error) {
    if (!o->shared_cache || shl_dataset_is_shared(loader->dataset, NULL))
        return shl_dataset_find_cache(loader->dataset, &loader->shared, error);
    if (loader->schedule.options.world > 1)
        return SHL_FAIL(
            error, SHL_ERR_ARGUMENT,
            "ranks share a cache only over MPI; use shl_group_open_loader, or in Python "
            "ranks=shardline.Ranks.of_mpi(comm)");
    shl_shared_cache_options alone = {.bytes = o->shared_cache, o->shared_cache_wait};
    SHL_TRY(shl_dataset_share(loader->dataset, &alone, error));
    *is_new = true;
    return shl_dataset_find_cache(loader->dataset, &loader->shared, error);
}

static shl_prefetch_demand demand_of(const shl_loader *loader) {
    const shl_plan *plan = &loader->plan;
    uint64_t row_bytes = shl_dataset_has_sources(loader->dataset) ? shl_plan_row_bytes(plan) : 0;
    if (loader->planner)
        return (shl_prefetch_demand){shl_planner_steps_as_rows(loader->planner),
                                     shl_mul_saturated(row_bytes, plan->layout.size.usual_rows), 0,
                                     shl_planner_name_ranges, loader->planner};
    return (shl_prefetch_demand){
        .schedule = &loader->schedule,
        .row_bytes = row_bytes,
        .outside_rows = plan->outputs.has_partners ? 2 : 0,
        .name_ranges = shl_plan_name_ranges,
        .context = plan,
    };
}

/* All that should lie near the GPU. */
static shl_status allocate_pinned(shl_loader *loader, shl_loader_options *o, shl_batch_size size,
                                  shl_error *error) {
    shl_plan *plan = &loader->plan;
    SHL_TRY(shl_plan_lay_out(plan, size, &loader->device, error));
    shl_prefetch_demand demand = demand_of(loader);
    SHL_TRY(shl_loader_options_report(&plan->outputs, &loader->report.info, error));
    SHL_TRY(shl_loader_fit_memory(loader, &demand, o, error));
    return shl_queue_add_slots(&loader->queue, loader, plan, &loader->device, o->prefetch + 1,
                               error);
}

static shl_status start_work(shl_loader *loader, const shl_loader_options *o, shl_error *error) {
    const shl_schedule *schedule = &loader->schedule;
    bool is_by_blocks = schedule->options.shuffle == SHL_SHUFFLE_BLOCK;
    loader->trace.tracer = o->tracer;
    loader->trace.context = o->tracer_context;
    loader->timing = (shl_timing){shl_now(), &loader->trace};
    loader->progress.bad_share = o->bad_share;
    loader->progress.lookahead =
        (shl_lookahead){o->epochs, !is_by_blocks && !loader->stream.can_rewind,
                        loader->dataset->has_cache || o->memory_cache};
    loader->queue.epochs = shl_lookahead_epochs(&loader->progress.lookahead);
    SHL_TRY(shl_plan_start(&loader->plan, loader->queue.slot_count, schedule->ordering.pool.members,
                           error));
    shl_prefetch_options prefetch = {
        .demand = demand_of(loader),
        .dataset = loader->dataset,
        .reads = o->reads,
        .bytes = o->read_ahead,
        .workers = o->workers,
        .is_forced = o->reads > 0 || is_by_blocks || loader->shared,
        .epochs = loader->planner ? (shl_epoch_set){.has_single = true} : loader->queue.epochs,
        .trace = &loader->trace,
    };
    SHL_TRY(shl_prefetcher_open(&prefetch, &loader->prefetcher, error));
    if (shl_dataset_is_stream(loader->dataset))
        SHL_TRY(shl_stream_steps_start(&loader->stream, loader->dataset, schedule, &loader->queue,
                                       o->workers, error));
    shl_loader_describe(loader);
    return shl_workers_start(loader, &loader->report.numa, error);
}

static shl_status start(shl_loader *loader, const shl_loader_options *options, bool *has_shared,
                        shl_error *error) {
    shl_loader_options o;
    SHL_TRY(shl_loader_options_import(&o, options, error));
    SHL_TRY(check_options(&o, error));
    shl_outputs *outputs = &loader->plan.outputs;
    shl_batch_size size;
    SHL_TRY(shl_loader_options_map(&o, loader->dataset, outputs, error));
    SHL_TRY(make_schedule(loader, &o, &size, error));
    SHL_TRY(settle_counts(&o, size.usual_rows, error));
    SHL_TRY(find_shared_cache(loader, &o, has_shared, error));
    if (outputs->grouping.method) {
        if (loader->dataset->traits[outputs->length_column].needs_caller)
            o.workers = o.reads = 0;
        SHL_TRY(shl_planner_open(&loader->schedule, &loader->plan, loader->dataset,
                                 &loader->queue.halted, o.epochs, &loader->planner, error));
    }
    SHL_TRY(shl_plan_open(&loader->plan, loader->dataset, &o, error));
    o.workers = loader->plan.split.threads;
    shl_device_request request = {o.device, o.device_index, o.local_rank, o.pin};
    SHL_TRY(shl_device_open(&loader->device, request, error));

    shl_numa_binding *numa = &loader->report.numa;
    shl_numa_open(numa, o.numa == SHL_NUMA_AUTO ? loader->device.address : "", o.workers);
    shl_numa_enter(numa);
    shl_status status = allocate_pinned(loader, &o, size, error);
    shl_numa_leave(numa);
    if (status == SHL_OK)
        status = start_work(loader, &o, error);
    shl_numa_close(numa);
    return status;
}

shl_status shl_loader_open(shl_dataset *dataset, const shl_loader_options *options,
                           shl_loader **out, shl_error *error) {
    if (out)
        *out = NULL;
    if (!dataset || !out)
        return SHL_FAIL_NULL(error);
    shl_loader *loader = malloc(sizeof *loader);
    if (!loader)
        return SHL_FAIL_MEMORY(error);
    *loader = (shl_loader){.dataset = shl_dataset_retain(dataset),
                           .trace.lock = PTHREAD_MUTEX_INITIALIZER};
    shl_queue_init(&loader->queue);
    bool has_shared = false;
    shl_status status = start(loader, options, &has_shared, error);
    if (status == SHL_OK) {
        *out = loader;
        return SHL_OK;
    }
    shl_loader_close(loader);
    if (has_shared)
        shl_dataset_unshare(dataset);
    return status;
}

void shl_loader_cancel(shl_loader *loader) {
    if (!loader)
        return;
    shl_queue *queue = &loader->queue;
    pthread_mutex_lock(&queue->lock);
    queue->halted = queue->cancelled = true;
    pthread_cond_broadcast(&queue->work);
    pthread_cond_broadcast(&queue->changed);
    if (loader->prefetcher)
        shl_prefetcher_halt(loader->prefetcher);
    if (loader->stream.stream)
        shl_stream_cancel(loader->stream.stream);
    pthread_mutex_unlock(&queue->lock);
}

void shl_loader_close(shl_loader *loader) {
    if (!loader)
        return;
    shl_queue *queue = &loader->queue;
    shl_loader_cancel(loader);
    shl_workers_join(&loader->workers);

    pthread_mutex_lock(&queue->lock);
    while (queue->callers > 0)
        pthread_cond_wait(&queue->changed, &queue->lock);
    shl_queue_discard(queue);
    shl_loader_set_waiting(loader, false);
    queue->closed = true; /* from here on, a release retires its own slot */
    pthread_mutex_unlock(&queue->lock);

    shl_prefetcher_close(loader->prefetcher);
    shl_planner_close(loader->planner);
    if (loader->stream.stream)
        shl_stream_stop(loader->stream.stream);
    shl_plan_close(&loader->plan);
    for (shl_slot *slot; (slot = shl_slots_pop(&queue->free));)
        shl_batch_data_retire(&slot->data);
    shl_workers_free(&loader->workers);
    shl_dataset_close(loader->dataset);
    shl_loader_drop(loader);
}

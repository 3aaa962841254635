/* Building a loader and taking it down. One path serves a close and a failed open. */
#include <stdlib.h>

#include "base/options.h"
#include "base/thread.h"
#include "loader/loader.h"
#include "loader/memo.h"

enum {
    MAX_PREFETCH = 4096,
    CLAIM_BYTES = 1 << 18, /* small rows are claimed together, up to this much, to spare the lock */
    MAX_ROWS_PER_CLAIM = 64
};

static const shl_loader_options defaults = {
    .struct_size = sizeof defaults,
    .mask_fill = 255,
    .workers = SHL_AUTO,
    .prefetch = SHL_AUTO,
    .device_index = SHL_AUTO,
    .memory_sharers = 1,
    .gpu_share = 0.5,
    .bad_share = 0.01,
    .reads = SHL_AUTO,
    .read_ahead = SHL_AUTO,
    .ignore_label = -100,
};

void shl_loader_options_init(shl_loader_options *options, size_t size) {
    shl_options_export(options, size, &defaults, sizeof defaults);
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

static shl_status check_options(const shl_loader_options *o, shl_error *error) {
    if ((unsigned)o->numa > SHL_NUMA_OFF)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_numa", o->numa);
    if ((unsigned)o->on_bad > SHL_ON_BAD_SKIP)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_on_bad", o->on_bad);
    if (!(o->bad_share >= 0 && o->bad_share <= 1))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the share of bad samples must be from 0 to 1");
    return SHL_OK;
}

static uint64_t choose_rows_per_claim(const shl_plan *plan, int workers) {
    if (plan->renders || plan->transform || plan->parts > 1)
        return 1;
    uint64_t by_size = shl_mul_saturated(plan->rows, CLAIM_BYTES) / plan->host_capacity;
    uint64_t by_share = plan->rows / (uint64_t)workers;
    return SHL_MAX(SHL_MIN(SHL_MIN(by_size, by_share), MAX_ROWS_PER_CLAIM), 1);
}

static shl_status make_slot(shl_loader *loader, shl_slot *slot, shl_error *error) {
    const shl_plan *plan = &loader->plan;
    slot->loader = loader;
    slot->buffer.host_size = plan->host_capacity;
    slot->buffer.device_size = plan->device_capacity;
    shl_slots_push(&loader->free, slot);
    SHL_TRY(loader->device.ops->allocate(&loader->device, &slot->buffer, error));
    SHL_TRY(shl_parcel_init(&slot->parcel, &loader->handover, plan, error));
    slot->tensors = calloc(plan->output_count + 1, sizeof *slot->tensors);
    slot->tensor_list = calloc(plan->output_count + 1, sizeof(const shl_tensor *));
    bool has_parts = plan->parts + plan->has_late > 1;
    slot->progress = has_parts ? calloc(plan->rows + 1, sizeof *slot->progress) : NULL;
    if (!slot->tensors || !slot->tensor_list || (has_parts && !slot->progress))
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; i < plan->output_count; i++)
        slot->tensor_list[i] = &slot->tensors[i];
    slot->batch = (shl_batch){
        .rows = plan->rows,
        .device = loader->device.kind,
        .device_index = loader->device.index,
        .field_count = plan->output_count,
        .fields = slot->tensor_list,
        .traffic = &slot->traffic,
    };
    return SHL_OK;
}

static shl_status make_slots(shl_loader *loader, int count, shl_error *error) {
    loader->slots = calloc((size_t)count, sizeof *loader->slots);
    if (!loader->slots)
        return SHL_FAIL_MEMORY(error);
    loader->slot_count = count;
    for (int i = 0; i < count; i++)
        SHL_TRY(make_slot(loader, &loader->slots[i], error));
    return SHL_OK;
}

static shl_status make_workers(shl_loader *loader, int threads, shl_error *error) {
    int count = SHL_MAX(threads + loader->plan.has_late, 1);
    loader->workers = calloc((size_t)count, sizeof *loader->workers);
    if (!loader->workers)
        return SHL_FAIL_MEMORY(error);
    loader->worker_count = count;
    loader->rows_per_claim = choose_rows_per_claim(&loader->plan, count);
    for (int i = 0; i < count; i++) {
        loader->workers[i].loader = loader;
        loader->workers[i].is_callers = i >= threads;
        SHL_TRY(shl_filler_init(&loader->workers[i].filler, &loader->plan, &loader->handover,
                                loader->dataset, loader->schedule.options.seed, i, error));
        loader->workers[i].filler.reader->io->halted = &loader->halted;
    }
    for (; loader->thread_count < threads; loader->thread_count++) {
        shl_worker *worker = &loader->workers[loader->thread_count];
        SHL_TRY(shl_thread_start(&worker->thread, "shl-worker", shl_worker_run, worker, error));
    }
    return SHL_OK;
}

static shl_status make_schedule(shl_loader *loader, const shl_loader_options *options,
                                shl_error *error) {
    const shl_dataset_info *info = &loader->dataset->info;
    if (shl_dataset_is_stream(loader->dataset))
        return shl_loader_schedule_stream(loader, options, error);
    SHL_TRY(shl_schedule_init(&loader->schedule, info, options->sampler, error));
    const shl_sampler_options *o = &loader->schedule.options;
    if (o->replicas % info->slabs || o->rank % info->slabs != info->slab)
        return SHL_FAIL(
            error, SHL_ERR_ARGUMENT,
            "rank %d, in a group of %d, cannot read slab %d of %d: a group has a rank for "
            "each slab, in order",
            o->rank, o->replicas, info->slab, info->slabs);
    return SHL_OK;
}

static shl_status allocate_pinned(shl_loader *loader, shl_loader_options *o, shl_error *error) {
    SHL_TRY(shl_handover_open(&loader->handover, &loader->plan, &loader->device, o, error));
    shl_plan_settle(&loader->plan);
    SHL_TRY(shl_loader_fit_memory(loader, o, error));
    return make_slots(loader, o->prefetch + 1, error);
}

static shl_status start_work(shl_loader *loader, const shl_loader_options *o, shl_error *error) {
    loader->timing = (shl_timing){shl_now(), .tracer = o->tracer, o->tracer_context};
    loader->epochs = o->epochs;
    loader->bad_share = o->bad_share;
    loader->is_placed = loader->schedule.options.shuffle != SHL_SHUFFLE_BLOCK;
    loader->fills_cache = loader->dataset->has_cache || o->memory_cache;
    if (o->memory_cache)
        SHL_TRY(shl_memo_open(&loader->plan, loader->dataset,
                              loader->schedule.ordering.pool.members, o->memory_cache, error));
    SHL_TRY(shl_ahead_open(loader, o, error));
    if (shl_dataset_is_stream(loader->dataset))
        SHL_TRY(shl_loader_start_stream(loader, o->workers, error));
    shl_loader_describe(loader, o);
    return make_workers(loader, o->workers, error);
}

static shl_status start(shl_loader *loader, const shl_loader_options *options, shl_error *error) {
    shl_loader_options o = defaults;
    SHL_TRY(shl_options_import(&o, sizeof o, options, "shl_loader_options", error));
    SHL_TRY(check_options(&o, error));
    SHL_TRY(make_schedule(loader, &o, error));
    SHL_TRY(settle_counts(&o, loader->schedule.rows, error));
    SHL_TRY(shl_plan_init(&loader->plan, loader->dataset, &o, loader->schedule.rows, error));
    o.workers = shl_plan_divide(&loader->plan, loader->dataset, o.workers);
    shl_device_request request = {o.device, o.device_index, o.local_rank, o.pin};
    SHL_TRY(shl_device_open(&loader->device, request, error));
    shl_numa_open(&loader->numa, o.numa == SHL_NUMA_AUTO ? loader->device.address : "", o.workers);
    shl_numa_enter(&loader->numa);
    shl_status status = allocate_pinned(loader, &o, error);
    shl_numa_leave(&loader->numa);
    if (status == SHL_OK)
        status = start_work(loader, &o, error);
    for (int i = 0; i < loader->thread_count; i++)
        shl_numa_bind(&loader->numa, loader->workers[i].thread);
    shl_numa_close(&loader->numa);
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
    *loader = (shl_loader){
        .dataset = shl_dataset_retain(dataset),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .work = PTHREAD_COND_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .ahead.work = PTHREAD_COND_INITIALIZER,
        .references = 1,
    };
    shl_status status = start(loader, options, error);
    if (status == SHL_OK)
        *out = loader;
    else
        shl_loader_close(loader);
    return status;
}

void shl_loader_cancel(shl_loader *loader) {
    if (!loader)
        return;
    pthread_mutex_lock(&loader->lock);
    loader->cancelled = true;
    loader->halted = true;
    pthread_cond_broadcast(&loader->work);
    pthread_cond_broadcast(&loader->changed);
    pthread_cond_broadcast(&loader->ahead.work);
    if (loader->stream)
        shl_stream_cancel(loader->stream);
    pthread_mutex_unlock(&loader->lock);
}

void shl_slot_retire(shl_slot *slot) {
    slot->loader->device.ops->free(&slot->loader->device, &slot->buffer);
    shl_parcel_free(&slot->parcel);
}

void shl_loader_close(shl_loader *loader) {
    if (!loader)
        return;
    shl_loader_cancel(loader);
    for (int i = 0; i < loader->thread_count; i++)
        pthread_join(loader->workers[i].thread, NULL);

    pthread_mutex_lock(&loader->lock);
    while (loader->callers > 0)
        pthread_cond_wait(&loader->changed, &loader->lock);
    shl_loader_discard_queue(loader);
    loader->closed = true; /* from here on, a release retires its own slot */
    pthread_mutex_unlock(&loader->lock);

    shl_ahead_close(loader);
    if (loader->stream)
        shl_stream_stop(loader->stream);
    shl_memo_close(loader->plan.memo);
    shl_handover_close(&loader->handover);
    for (shl_slot *slot; (slot = shl_slots_pop(&loader->free));)
        shl_slot_retire(slot);
    for (int i = 0; i < loader->worker_count; i++)
        shl_filler_free(&loader->workers[i].filler);
    free(loader->workers);
    shl_dataset_close(loader->dataset);
    shl_loader_drop(loader);
}

void shl_loader_drop(shl_loader *loader) {
    pthread_mutex_lock(&loader->lock);
    bool last = --loader->references == 0;
    pthread_mutex_unlock(&loader->lock);
    if (!last)
        return;
    for (int i = 0; i < loader->slot_count; i++) {
        free(loader->slots[i].ids);
        free(loader->slots[i].progress);
        free(loader->slots[i].tensors);
        free(loader->slots[i].tensor_list);
    }
    free(loader->slots);
    if (loader->device.ops)
        loader->device.ops->close(&loader->device);
    shl_plan_free(&loader->plan);
    shl_schedule_free(&loader->schedule);
    pthread_cond_destroy(&loader->work);
    pthread_cond_destroy(&loader->changed);
    pthread_cond_destroy(&loader->ahead.work);
    pthread_mutex_destroy(&loader->lock);
    free(loader);
}

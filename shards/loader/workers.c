/* The producing side: starting slots, claiming their rows, and sending full ones to the device. */
#include "base/clock.h"
#include "loader/loader.h"

static void leave_lock(shl_loader *loader) {
    loader->busy++;
    pthread_mutex_unlock(&loader->lock);
}

static void retake_lock(shl_loader *loader) {
    pthread_mutex_lock(&loader->lock);
    if (--loader->busy == 0 && loader->halted)
        pthread_cond_broadcast(&loader->changed);
}

static void note_failure(shl_slot *slot, uint64_t row, const shl_error *error) {
    if (slot->failure.status == SHL_OK || row < slot->failed_row) {
        slot->failure = *error;
        slot->failed_row = row;
    }
}

/* For the one thread that filled the last row. */
static void complete(shl_loader *loader, shl_slot *slot) {
    if (slot->failure.status == SHL_OK && !loader->halted) {
        leave_lock(loader);
        loader->device.ops->upload(&loader->device, &slot->buffer, &slot->failure);
        retake_lock(loader);
    }
    slot->state = SHL_SLOT_READY;
    pthread_cond_broadcast(&loader->changed);
}

/* Polls, because a blocking wait on a stuck stream could not be cancelled. */
static shl_status await_writable(shl_loader *loader, shl_slot *slot, shl_error *error) {
    for (double start = shl_now();; shl_pause_since(start)) {
        bool writable;
        SHL_TRY(loader->device.ops->is_writable(&loader->device, &slot->buffer, &writable, error));
        if (writable)
            return SHL_OK;
        if (loader->halted)
            return SHL_FAIL(error, SHL_ERR_CANCELLED, "cancelled");
    }
}

static void assign_next_step(shl_loader *loader, shl_slot *slot) {
    if (shl_schedule_is_over(&loader->schedule, loader->ahead))
        loader->ahead = (shl_place){.epoch = loader->ahead.epoch + 1};
    shl_step step = shl_schedule_step(&loader->schedule, loader->ahead);
    loader->ahead.position += step.global_count;
    slot->order = shl_schedule_order(&loader->schedule, step.epoch);
    slot->batch.epoch = step.epoch;
    slot->batch.position = step.position;
    slot->batch.count = step.count;
    slot->batch.global_count = step.global_count;
    slot->batch.stored_bytes = slot->claimed = slot->filled = slot->count = slot->checksum = 0;
    slot->failure.status = SHL_OK;
    slot->buffer.used = loader->plan.buffer_size;
    shl_plan_describe(&loader->plan, &slot->buffer, &slot->batch, slot->tensors);
}

static void start_slot(shl_loader *loader) {
    shl_slot *slot = shl_slots_pop(&loader->free);
    assign_next_step(loader, slot);
    slot->state = SHL_SLOT_WAITING;
    shl_slots_push(&loader->queue, slot);

    leave_lock(loader);
    shl_status status = await_writable(loader, slot, &slot->failure);
    retake_lock(loader);

    slot->state = SHL_SLOT_FILLING;
    if (status != SHL_OK)
        slot->claimed = slot->batch.rows;
    pthread_cond_broadcast(&loader->work);
    if (slot->claimed == slot->batch.rows) /* it failed, or this rank's slice is empty */
        complete(loader, slot);
}

static void fill_rows(shl_worker *worker, shl_slot *slot) {
    shl_loader *loader = worker->loader;
    shl_batch *batch = &slot->batch;
    uint64_t begin = slot->claimed, end = begin + loader->rows_per_claim;
    if (shl_mixes(&loader->plan.image)) /* partners go to one worker, which decodes each once */
        end += (batch->position + end) % 2;
    slot->claimed = end = SHL_MIN(end, batch->rows);

    leave_lock(loader);
    uint64_t stored_bytes = 0, count = 0, checksum = 0;
    shl_row row = {.buffer = slot->buffer.host, .epoch = batch->epoch, .order = &slot->order};
    shl_error error;
    shl_status status = SHL_OK;
    for (uint64_t i = begin; i < end && status == SHL_OK && !loader->halted; i++) {
        row.index = i;
        row.position = batch->position + i;
        row.id = i < batch->count ? shl_order_at(&slot->order, row.position) : SHL_NO_SAMPLE;
        status = shl_filler_fill(&worker->filler, &row, &stored_bytes, &error);
        if (row.id != SHL_NO_SAMPLE) {
            count++;
            checksum += shl_positions_checksum(row.position, row.position + 1);
        }
    }
    retake_lock(loader);

    if (status != SHL_OK)
        note_failure(slot, row.index, &error);
    batch->stored_bytes += stored_bytes;
    slot->count += count;
    slot->checksum += checksum;
    slot->filled += end - begin;
    if (slot->filled == batch->rows)
        complete(loader, slot);
}

bool shl_worker_step(shl_worker *worker) {
    shl_loader *loader = worker->loader;
    shl_slot *last = loader->queue.last;
    if (loader->halted || (last && last->state == SHL_SLOT_WAITING))
        return false;
    if (last && last->claimed < last->batch.rows)
        fill_rows(worker, last);
    else if (loader->free.first)
        start_slot(loader);
    else
        return false;
    return true;
}

void *shl_worker_run(void *argument) {
    shl_worker *worker = argument;
    shl_loader *loader = worker->loader;
    pthread_mutex_lock(&loader->lock);
    while (!loader->cancelled)
        if (!shl_worker_step(worker))
            pthread_cond_wait(&loader->work, &loader->lock);
    pthread_mutex_unlock(&loader->lock);
    return NULL;
}

void shl_loader_discard_queue(shl_loader *loader) {
    loader->halted = true;
    while (loader->busy > 0)
        pthread_cond_wait(&loader->changed, &loader->lock);
    for (shl_slot *slot; (slot = shl_slots_pop(&loader->queue));) {
        slot->state = SHL_SLOT_FREE;
        shl_slots_push(&loader->free, slot);
    }
    loader->halted = loader->cancelled;
    pthread_cond_broadcast(&loader->work);
}

/* The consuming side: lending batches in order, and taking them back. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "device/nvtx.h"
#include "loader/loader.h"

void shl_loader_enter(shl_loader *loader) {
    pthread_mutex_lock(&loader->lock);
    loader->callers++;
}

void shl_loader_leave(shl_loader *loader) {
    if (--loader->callers == 0 && loader->cancelled)
        pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
}

shl_status shl_loader_check_running(const shl_loader *loader, shl_error *error) {
    if (loader->failure.status != SHL_OK)
        return shl_error_copy(error, &loader->failure);
    if (loader->cancelled)
        return SHL_FAIL(error, SHL_ERR_CANCELLED, "the loader was cancelled");
    return SHL_OK;
}

static void await_change(shl_loader *loader, double deadline) {
    double start = isinf(deadline) && loader->thread_count > 0 ? 0 : shl_now();
    if (isinf(deadline)) {
        pthread_cond_wait(&loader->changed, &loader->lock);
    } else {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        long nanoseconds = until.tv_nsec + (long)(fmin(fmax(deadline - start, 0), 1) * 1e9);
        until =
            (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        pthread_cond_timedwait(&loader->changed, &loader->lock, &until);
    }
    if (loader->thread_count == 0)
        shl_worker_note_rest(&loader->workers[0], start);
}

static shl_status await_first(shl_loader *loader, double deadline, shl_error *error) {
    for (bool has_tried = false;; has_tried = true) {
        SHL_TRY(shl_loader_check_running(loader, error));
        if (loader->queue.first && loader->queue.first->state == SHL_SLOT_READY)
            return SHL_OK;
        if (loader->lent == loader->slot_count)
            return SHL_FAIL(error, SHL_ERR_ALL_LENT,
                            "all %d batches are lent; release one, or raise prefetch",
                            loader->lent);
        if (has_tried && !isinf(deadline) && shl_now() >= deadline)
            return SHL_FAIL(error, SHL_NOT_YET, "the next batch is not ready yet");
        if (loader->queue.first && loader->queue.first->state == SHL_SLOT_LATE)
            shl_slot_finish_late(loader, loader->queue.first);
        else if (loader->thread_count > 0 || !shl_worker_step(&loader->workers[0]))
            await_change(loader, deadline);
    }
}

static int count_ready(const shl_loader *loader) {
    int count = 0;
    for (const shl_slot *s = loader->queue.first; s && s->state == SHL_SLOT_READY; s = s->next)
        count++;
    return count;
}

static void count_as_received(shl_loader *loader, shl_slot *slot) {
    slot->batch.step = loader->steps++;
    loader->place.position += slot->positions;
    loader->tally.steps++;
    loader->tally.count += slot->outcome.count;
    loader->tally.checksum += slot->outcome.checksum;
    loader->skipped += slot->batch.skipped;
}

/* A stream has no epoch to take a share of, so it takes one of the rows so far, or of these. */
static uint64_t most_to_skip(const shl_loader *loader) {
    const double fewest_rows = 10000;
    uint64_t steps = loader->stream ? loader->steps + 1 : loader->info.steps;
    double rows = (double)steps * (double)loader->schedule.rows;
    return (uint64_t)fmin(
        ceil(loader->bad_share * (loader->stream ? fmax(rows, fewest_rows) : rows)), 0x1p63);
}

/* A batch that cannot be delivered fails the loader. */
static shl_status check_deliverable(shl_loader *loader, const shl_slot *slot, shl_error *error) {
    if (shl_outcome_failed(&slot->outcome)) {
        loader->failure = slot->outcome.failure.error;
    } else if (loader->skipped + slot->batch.skipped > most_to_skip(loader)) {
        loader->failure = slot->outcome.skip.error;
        shl_error_prepend(&loader->failure,
                          "more bad samples in one epoch than the %" PRIu64
                          " that --bad-share allows a rank; one is ",
                          most_to_skip(loader));
    }
    return loader->failure.status == SHL_OK ? SHL_OK : shl_error_copy(error, &loader->failure);
}

static shl_status lend_next(shl_loader *loader, double deadline, void *stream,
                            const shl_batch **batch, shl_error *error) {
    SHL_TRY(shl_loader_check_running(loader, error));
    loader->is_restored = false;
    if (shl_schedule_is_over(&loader->schedule, loader->place)) {
        if (!loader->end_reported) {
            loader->end_reported = true;
            return SHL_FAIL(error, SHL_END, "the epoch is over");
        }
        shl_loader_go_to(loader, (shl_epoch_position){.epoch = loader->place.epoch + 1});
    }
    if (loader->stream_has_ended)
        return SHL_FAIL(error, SHL_END, "the stream is over");
    shl_loader_ask(loader);
    SHL_TRY(await_first(loader, deadline, error));
    shl_slot *slot = loader->queue.first;
    SHL_TRY(check_deliverable(loader, slot, error));
    if (loader->stream)
        SHL_TRY(shl_slot_count_stream(slot, error));

    /* A ready slot is the caller's alone, and a slow device call should not stall the workers. */
    pthread_mutex_unlock(&loader->lock);
    shl_status status = loader->device.ops->lend(&loader->device, &slot->buffer, stream, error);
    pthread_mutex_lock(&loader->lock);
    SHL_TRY(status);

    shl_slots_pop(&loader->queue);
    slot->state = SHL_SLOT_LENT;
    slot->batch.lent = ++loader->lent;
    loader->references++;
    count_as_received(loader, slot);
    *batch = &slot->batch;
    return SHL_OK;
}

shl_status shl_loader_next_within(shl_loader *loader, double seconds, void *stream,
                                  const shl_batch **batch, shl_error *error) {
    if (batch)
        *batch = NULL;
    if (!loader || !batch)
        return SHL_FAIL_NULL(error);
    if (!(seconds >= 0))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the seconds to wait must be 0 or more");
    shl_nvtx_push("shardline: next");
    double start = shl_now();
    shl_loader_enter(loader);
    shl_timing *timing = &loader->timing;
    int ready = timing->waited == 0 ? count_ready(loader) : 0;
    double before = timing->sums.waiting;
    shl_status status = lend_next(loader, start + seconds, stream, batch, error);
    shl_timing_add(timing, &timing->sums.waiting, "next", start, "caller", 0);
    timing->waited += status == SHL_END ? 0 : timing->sums.waiting - before;
    if (status == SHL_OK) {
        timing->sums.queue_depth += ready;
        shl_timing_add_step(timing);
    }
    shl_loader_leave(loader);
    shl_nvtx_pop();
    return status;
}

shl_status shl_loader_next(shl_loader *loader, void *stream, const shl_batch **batch,
                           shl_error *error) {
    return shl_loader_next_within(loader, INFINITY, stream, batch, error);
}

const shl_statistics *shl_loader_take_statistics(shl_loader *loader) {
    if (!loader)
        return NULL;
    pthread_mutex_lock(&loader->lock);
    const shl_statistics *statistics = shl_timing_take(&loader->timing);
    pthread_mutex_unlock(&loader->lock);
    return statistics;
}

static bool change_state(shl_slot *slot, shl_slot_state from, shl_slot_state to) {
    pthread_mutex_lock(&slot->loader->lock);
    bool expected = slot->state == from;
    if (expected)
        slot->state = to;
    pthread_mutex_unlock(&slot->loader->lock);
    return expected;
}

shl_status shl_batch_release(const shl_batch *batch, void *stream, shl_error *error) {
    if (!batch)
        return SHL_FAIL_NULL(error);
    shl_slot *slot = (shl_slot *)batch;
    shl_loader *loader = slot->loader;
    if (!change_state(slot, SHL_SLOT_LENT, SHL_SLOT_RETURNING))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "this batch was released already");
    shl_status status =
        loader->device.ops->take_back(&loader->device, &slot->buffer, stream, error);
    if (status != SHL_OK) { /* nothing would guard its reuse, so it stays lent */
        change_state(slot, SHL_SLOT_RETURNING, SHL_SLOT_LENT);
        return status;
    }

    pthread_mutex_lock(&loader->lock);
    bool closed = loader->closed;
    slot->state = SHL_SLOT_FREE;
    loader->lent--;
    if (!closed) {
        /* On the CPU it may still be in the cache. A GPU would keep its next writer waiting. */
        if (loader->device.kind == SHL_DEVICE_CPU)
            shl_slots_push_front(&loader->free, slot);
        else
            shl_slots_push(&loader->free, slot);
        pthread_cond_signal(&loader->work); /* the worker that starts it wakes the others */
    }
    pthread_mutex_unlock(&loader->lock);
    if (closed)
        shl_slot_retire(slot);
    shl_loader_drop(loader);
    return SHL_OK;
}

shl_status shl_batch_order_streams(const shl_batch *batch, void *earlier, void *later,
                                   shl_error *error) {
    if (!batch)
        return SHL_FAIL_NULL(error);
    shl_slot *slot = (shl_slot *)batch;
    if (!change_state(slot, SHL_SLOT_LENT, SHL_SLOT_LENT))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "this batch was released already");
    shl_device *device = &slot->loader->device;
    return device->ops->order(device, &slot->buffer, earlier, later, error);
}

const shl_tensor *shl_batch_field(const shl_batch *batch, const char *name) {
    for (size_t i = 0; batch && name && i < batch->field_count; i++)
        if (strcmp(batch->fields[i]->name, name) == 0)
            return batch->fields[i];
    return NULL;
}

shl_status shl_batch_copy(const shl_batch *batch, const shl_tensor *field, void *stream,
                          void *destination, shl_error *error) {
    if (!batch || !field || !destination)
        return SHL_FAIL_NULL(error);
    shl_device *device = &((const shl_slot *)batch)->loader->device;
    return device->ops->download(device, destination, field->data, field->size, stream, error);
}

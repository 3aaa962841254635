/* Lent batches, which outlive the close: whoever comes last frees the loader. */
#include <stdlib.h>

#include "loader/loader.h"

void shl_loader_drop(shl_loader *loader) {
    pthread_mutex_lock(&loader->queue.lock);
    bool last = --loader->queue.references == 0;
    pthread_mutex_unlock(&loader->queue.lock);
    if (!last)
        return;
    shl_queue_free(&loader->queue);
    if (loader->device.ops)
        loader->device.ops->close(&loader->device);
    shl_plan_free(&loader->plan);
    shl_schedule_free(&loader->schedule);
    pthread_mutex_destroy(&loader->trace.lock);
    free(loader);
}

static bool change_state(shl_slot *slot, shl_slot_state from, shl_slot_state to) {
    pthread_mutex_lock(&slot->loader->queue.lock);
    bool expected = slot->state == from;
    if (expected)
        slot->state = to;
    pthread_mutex_unlock(&slot->loader->queue.lock);
    return expected;
}

shl_status shl_batch_release(const shl_batch *batch, void *stream, shl_error *error) {
    if (!batch)
        return SHL_FAIL_NULL(error);
    shl_slot *slot = (shl_slot *)batch;
    shl_loader *loader = slot->loader;
    shl_queue *queue = &loader->queue;
    if (!change_state(slot, SHL_SLOT_LENT, SHL_SLOT_RETURNING))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "this batch was released already");
    shl_status status =
        loader->device.ops->take_back(&loader->device, &slot->data.buffer, stream, error);
    if (status != SHL_OK) { /* nothing would guard its reuse, so it stays lent */
        change_state(slot, SHL_SLOT_RETURNING, SHL_SLOT_LENT);
        return status;
    }

    pthread_mutex_lock(&queue->lock);
    bool closed = queue->closed;
    slot->state = SHL_SLOT_FREE;
    queue->lent--;
    if (!closed) {
        /* On the CPU it may still be in the cache. A GPU would keep its next writer waiting. */
        if (loader->device.kind == SHL_DEVICE_CPU)
            shl_slots_push_front(&queue->free, slot);
        else
            shl_slots_push(&queue->free, slot);
        pthread_cond_signal(&queue->work); /* the worker that starts it wakes the others */
    }
    pthread_mutex_unlock(&queue->lock);
    if (closed)
        shl_batch_data_retire(&slot->data);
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
    shl_device *device = slot->data.device;
    return device->ops->order(device, &slot->data.buffer, earlier, later, error);
}

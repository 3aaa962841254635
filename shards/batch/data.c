/* Making, reusing and looking into a batch. */
#include "batch/data.h"

#include <stdlib.h>
#include <string.h>

shl_status shl_batch_data_init(shl_batch_data *d, const shl_plan *plan, shl_device *device,
                               int slot, shl_error *error) {
    size_t count = plan->outputs.count, rows = plan->layout.rows;
    d->device = device;
    d->slot = slot;
    d->buffer.host_size = plan->layout.host_capacity;
    d->buffer.device_size = plan->layout.device_capacity;
    SHL_TRY(device->ops->allocate(device, &d->buffer, error));
    bool has_parts = shl_all_parts(&plan->split) > 1;
    d->tensors = calloc(count + 1, sizeof *d->tensors);
    d->tensor_list = calloc(count + 1, sizeof(const shl_tensor *));
    d->progress = has_parts ? calloc(rows + 1, sizeof *d->progress) : NULL;
    d->is_to_refill = calloc(rows + 1, sizeof *d->is_to_refill);
    d->buffer.gaps = d->gaps = calloc(count + 1, sizeof *d->gaps);
    if (!d->gaps || !d->tensors || !d->tensor_list || (has_parts && !d->progress) ||
        !d->is_to_refill)
        return SHL_FAIL_MEMORY(error);
    size_t delivered = 0;
    for (size_t i = 0; i < count; i++)
        if (!plan->outputs.list[i].is_hidden)
            d->tensor_list[delivered++] = &d->tensors[i];
    d->batch = (shl_batch){
        .device = device->kind,
        .device_index = device->index,
        .field_count = delivered,
        .fields = d->tensor_list,
        .traffic = &d->traffic,
    };
    return SHL_OK;
}

void shl_batch_data_retire(shl_batch_data *d) {
    d->device->ops->free(d->device, &d->buffer);
}

void shl_batch_data_free(shl_batch_data *d) {
    free(d->tensors);
    free((void *)d->tensor_list);
    free((void *)d->progress);
    free(d->is_to_refill);
    free(d->gaps);
    shl_bytes_free(&d->unconfirmed);
}

void shl_batch_data_assign(shl_batch_data *d, const shl_plan *plan, const shl_ordering *ordering,
                           const shl_step *step) {
    d->order = shl_order_make(ordering, step->epoch);
    d->batch.epoch = step->epoch;
    d->batch.position = step->position;
    d->batch.rows = step->rows;
    d->batch.count = step->count;
    d->batch.global_count = step->global_count;
    d->traffic = (shl_traffic){0};
    d->unconfirmed.size = 0;
    shl_outcome_clear(&d->outcome);
    shl_batch_layout_describe(&plan->layout, &plan->outputs, &d->buffer, &d->batch, d->tensors);
}

void shl_batch_data_clear(shl_batch_data *d, const shl_plan *plan) {
    const shl_outputs *outputs = &plan->outputs;
    atomic_store_explicit(&d->buffer.used, plan->layout.fixed_size, memory_order_relaxed);
    for (uint64_t row = 0; d->progress && row < d->batch.rows; row++)
        d->progress[row] = 0;
    for (const shl_output *o = outputs->list; o < outputs->list + outputs->count; o++)
        if (o->is_made_on_device)
            o->kind->pass->clear(o, &d->buffer, d->slot);
        else if (o->kind->clear)
            o->kind->clear(o, d->slot);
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
    shl_device *device = ((const shl_batch_data *)batch)->device;
    return device->ops->download(device, destination, field->data, field->size, stream, error);
}

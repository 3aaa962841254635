/* The outputs' passes stand on both sides of one copy. */
#include "batch/upload.h"

#include <string.h>

#include "device/nvtx.h"

/* `*begun` counts the outputs whose turn has come. */
static shl_status before_copy(const shl_outputs *outputs, shl_upload *upload, size_t *begun,
                              shl_error *error) {
    while (*begun < outputs->count) {
        const shl_output *o = &outputs->list[(*begun)++];
        if (o->is_made_on_device)
            SHL_TRY(o->kind->pass->before_copy(o, upload, error));
    }
    return SHL_OK;
}

/* These rows have been counted already. */
static shl_status refill(shl_batch_data *d, shl_filler *filler, shl_error *error) {
    shl_outcome outcome;
    shl_outcome_clear(&outcome);
    for (uint64_t row = 0; row < d->batch.count && !shl_outcome_failed(&outcome); row++)
        if (d->is_to_refill[row])
            shl_filler_refill(filler, d, row, &outcome);
    shl_row_error_note(&d->outcome.skip, outcome.skip.row, &outcome.skip.error);
    return shl_outcome_failed(&outcome) ? shl_error_copy(error, &outcome.failure.error) : SHL_OK;
}

/* Gives the tensors their final shapes. */
static shl_status collate(shl_batch_data *d, const shl_plan *plan, shl_error *error) {
    const shl_outputs *outputs = &plan->outputs;
    d->batch.rows = plan->layout.size.is_short ? d->batch.count : d->batch.rows;
    shl_full_batch batch = {&d->buffer, d->slot, d->batch.rows, d->pieces, d->packed_rows};
    for (size_t i = 0; i < outputs->count; i++) {
        const shl_output *o = outputs->fill_order[i];
        shl_tensor *tensor = &d->tensors[o->number];
        tensor->shape[0] = (int64_t)batch.rows;
        tensor->size = batch.rows * o->row_size;
        if (o->kind->collate)
            SHL_TRY(o->kind->collate(o, &batch, tensor, error));
    }
    d->buffer.gap_count = shl_batch_layout_find_gaps(&plan->layout, outputs, batch.rows, d->gaps);
    return SHL_OK;
}

static void send_to_gpu(shl_batch_data *d, shl_filler *filler, shl_error *error) {
    const shl_outputs *outputs = &filler->plan->outputs;
    shl_device *device = d->device;
    shl_upload upload = {device,         &d->buffer,
                         d->slot,        d->batch.position,
                         d->batch.count, filler->reader->io->halted,
                         d->is_to_refill};
    size_t begun = 0;
    memset(d->is_to_refill, false, d->batch.count);
    shl_status status = before_copy(outputs, &upload, &begun, error);
    if (status == SHL_OK)
        status = refill(d, filler, error);
    if (status == SHL_OK)
        status = collate(d, filler->plan, error);

    shl_nvtx_push("shardline: upload");
    if (status == SHL_OK)
        status = device->ops->start_upload(device, &d->buffer, error);
    for (const shl_output *o = outputs->list; o < outputs->list + begun; o++)
        if (o->is_made_on_device)
            status = o->kind->pass->after_copy(o, &upload, status, error);
    /* Also after a failure, which may leave earlier work on its way. */
    device->ops->end_upload(device, &d->buffer, status == SHL_OK ? error : NULL);
    shl_nvtx_pop();
    d->batch.gpu_decoded = upload.decoded;
}

/* A change of its file is also the likely cause of a row's failure. */
void shl_batch_upload(shl_batch_data *d, shl_filler *filler) {
    shl_error changed;
    if (shl_sources_confirm(&d->unconfirmed, filler->reader->io, &changed) != SHL_OK)
        d->outcome.failure.error = changed;
    if (shl_outcome_failed(&d->outcome))
        return;
    if (d->device->kind == SHL_DEVICE_CUDA)
        send_to_gpu(d, filler, &d->outcome.failure.error);
    else
        collate(d, filler->plan, &d->outcome.failure.error);
    shl_batch *batch = &d->batch;
    const shl_error *skip = &d->outcome.skip.error;
    batch->stored_bytes = d->outcome.stored_bytes;
    batch->skip_reason = skip->status == SHL_OK ? NULL : skip->message;
    batch->skipped = 0;
    for (uint64_t row = 0; batch->skip_reason && row < batch->count; row++)
        batch->skipped += !batch->valid[row];
}

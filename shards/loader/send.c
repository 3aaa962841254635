/* Sends a full slot to the device, and sums up what it holds. */
#include "image/options.h"
#include "loader/loader.h"

static shl_finish_args describe_painting(const shl_plan *plan, const shl_buffer *buffer) {
    const shl_image_options *o = &plan->image;
    shl_finish_args paint = {
        .buffer = buffer->device,
        .jobs = plan->jobs,
        .sources = plan->sources,
        .job_count = (unsigned)plan->job_count,
        .group = shl_mixes(o) ? 2 : 1,
        .size = {o->width, o->height},
        .interpolation = o->interpolation,
        .dtype = o->dtype,
        .layout = o->layout,
    };
    for (int c = 0; c < 3; c++) {
        paint.scale[c] = shl_image_scale(o, c);
        paint.bias[c] = shl_image_bias(o, c);
    }
    return paint;
}

static void measure_upload(const shl_plan *plan, shl_slot *slot) {
    slot->buffer.used = plan->canvases + slot->parcel.canvases * plan->canvas_size;
}

typedef struct sending {
    shl_worker *worker;
    shl_slot *slot;
} sending;

/* Fills the rows again that show the job's picture, with the CPU decoding it. */
static shl_status redo(void *context, size_t job, shl_error *error) {
    shl_slot *slot = ((sending *)context)->slot;
    const shl_plan *plan = &slot->loader->plan;
    shl_plan_jobs(plan, slot->buffer.host)[job].origin = SHL_CANVAS_NONE;
    slot->parcel.is_sent = true;

    shl_outcome outcome;
    shl_outcome_clear(&outcome);
    for (size_t other = 0; other <= shl_mixes(&plan->image); other++) {
        uint64_t index =
            (job ^ other) % plan->jobs_per_output - shl_plan_shift(plan, slot->batch.position);
        if (index < slot->batch.count) {
            shl_row row = shl_slot_row(slot, index, SHL_ALL_PARTS);
            shl_filler_fill(&((sending *)context)->worker->filler, &row, &outcome);
        }
    }
    shl_row_error_note(&slot->outcome.skip, outcome.skip.row, &outcome.skip.error);
    measure_upload(plan, slot);
    return shl_outcome_failed(&outcome) ? shl_error_copy(error, &outcome.failure.error) : SHL_OK;
}

static uint64_t count_decoded(const shl_plan *plan, const shl_slot *slot, bool only_shown) {
    const shl_finish_job *jobs = shl_plan_jobs(plan, slot->buffer.host);
    uint64_t count = 0;
    for (size_t i = 0; plan->gpu_decodes && i < plan->job_count; i++)
        count += jobs[i].origin == SHL_CANVAS_DECODED && (jobs[i].is_valid || !only_shown);
    return count;
}

static shl_status upload(shl_worker *worker, shl_slot *slot, shl_error *error) {
    shl_loader *loader = worker->loader;
    const shl_plan *plan = &loader->plan;
    measure_upload(plan, slot);
    if (!plan->gpu_finishes)
        return loader->device.ops->upload(&loader->device, &slot->buffer, NULL, error);
    shl_finish_args paint = describe_painting(plan, &slot->buffer);
    if (count_decoded(plan, slot, false) == 0)
        return loader->device.ops->upload(&loader->device, &slot->buffer, &paint, error);
    shl_gpu_batch batch = {&slot->buffer,   paint, slot->parcel.excerpts,
                           &loader->halted, redo,  &(sending){worker, slot}};
    return shl_gpu_decoder_upload(loader->handover.decoder, &batch, error);
}

void shl_slot_send(shl_worker *worker, shl_slot *slot) {
    upload(worker, slot, &slot->outcome.failure.error);
    shl_batch *batch = &slot->batch;
    const shl_error *skip = &slot->outcome.skip.error;
    batch->stored_bytes = slot->outcome.stored_bytes;
    batch->gpu_decoded = count_decoded(&worker->loader->plan, slot, true);
    batch->skip_reason = skip->status == SHL_OK ? NULL : skip->message;
    batch->skipped = 0;
    for (uint64_t row = 0; batch->skip_reason && row < batch->count; row++)
        batch->skipped += !batch->valid[row];
}

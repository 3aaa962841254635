/* Lays out a batch. All of it lies in one buffer, so that one copy takes it to the device. */
#include <string.h>

#include "array/field.h"
#include "image/options.h"
#include "image/renderer.h"
#include "loader/plan.h"

enum {
    ALIGNMENT = 256
};

/* Returns the offset of a new array, and moves `end` behind it. */
static size_t place(size_t *end, size_t count, size_t element_size) {
    size_t offset = *end, size = SHL_MAX(shl_mul_saturated(count, element_size), 1);
    *end = shl_round_up(shl_add_saturated(offset, size), ALIGNMENT);
    return offset;
}

static void place_output(const shl_plan *plan, shl_output *output, size_t *end) {
    shl_field *row = &output->row;
    if (output->kind == SHL_OUTPUT_PICTURE)
        *row = shl_renderer_output(&plan->image, row->name);
    if (output->kind == SHL_OUTPUT_MASK)
        *row = (shl_field){sizeof *row, row->name, SHL_FIELD_TENSOR,
                           row->dtype,  2,         {plan->image.height, plan->image.width}};
    output->row_size = shl_field_size(row);
    if (output->kind != SHL_OUTPUT_PICTURE || !plan->gpu_finishes)
        output->data = place(end, plan->rows, output->row_size);
    if (output->kind == SHL_OUTPUT_PADDED)
        output->lengths = place(end, plan->rows, sizeof(uint64_t));
    if (output->kind == SHL_OUTPUT_PICTURE) {
        output->crops = place(end, plan->rows, sizeof(shl_crop));
        output->flips = place(end, plan->rows, 1);
    }
}

void shl_plan_lay_out(shl_plan *plan, shl_dimensions size) {
    if (plan->renders)
        plan->image = shl_image_options_at(&plan->opened_with, size.width, size.height);
    size_t end = 0;
    plan->ids = place(&end, plan->rows, sizeof(uint64_t));
    plan->valid = place(&end, plan->rows, 1);
    for (size_t i = 0; i < plan->output_count; i++)
        place_output(plan, &plan->outputs[i], &end);
    plan->canvases = end;
    if (plan->gpu_finishes) {
        plan->jobs = place(&end, plan->job_count, sizeof(shl_finish_job));
        plan->sources =
            place(&end, plan->gpu_decodes ? plan->job_count : 0, sizeof(shl_finish_source));
        plan->canvas_size = shl_round_up(3 * (size_t)size.width * (size_t)size.height, ALIGNMENT);
        plan->canvases = place(&end, plan->job_count, plan->canvas_size);
    }
    plan->host_capacity = SHL_MAX(plan->host_capacity, end);
    for (size_t i = 0; i < plan->output_count && plan->gpu_finishes; i++)
        if (plan->outputs[i].kind == SHL_OUTPUT_PICTURE)
            plan->outputs[i].data = place(&end, plan->rows, plan->outputs[i].row_size);
    plan->device_capacity = SHL_MAX(plan->device_capacity, end);
}

void shl_plan_settle(shl_plan *plan) {
    shl_plan_lay_out(plan, shl_largest_output(&plan->opened_with));
    shl_plan_lay_out(plan, (shl_dimensions){plan->opened_with.width, plan->opened_with.height});
    plan->hash = shl_image_options_hash((uint64_t)plan->mask_fill, &plan->image);
    for (const shl_output *o = plan->outputs; o < plan->outputs + plan->output_count; o++) {
        shl_field row = o->row;
        if (o->kind <=
            SHL_OUTPUT_PADDED) /* the dataset decides its shape, which slabs need not share */
            row.ndim = 0;
        plan->hash = shl_field_hash(plan->hash + o->kind, &row);
    }
}

static shl_tensor describe_output(const shl_plan *plan, size_t index, const uint8_t *host,
                                  uint8_t *device) {
    const shl_output *output = &plan->outputs[index];
    shl_tensor tensor = {
        .name = output->row.name,
        .size = plan->rows * output->row_size,
        .dtype = output->row.dtype,
        .ndim = output->row.ndim + 1,
        .shape = {(int64_t)plan->rows},
    };
    tensor.data = device + output->data;
    memcpy(tensor.shape + 1, output->row.shape, sizeof output->row.shape);
    if (output->kind == SHL_OUTPUT_PADDED) {
        tensor.lengths = (const uint64_t *)(host + output->lengths);
        tensor.device_lengths = (const uint64_t *)(device + output->lengths);
    }
    if (output->kind == SHL_OUTPUT_PICTURE) {
        tensor.crops = (const shl_crop *)(host + output->crops);
        tensor.flips = host + output->flips;
        tensor.device_crops = (const shl_crop *)(device + output->crops);
        tensor.device_flips = device + output->flips;
    }
    return tensor;
}

void shl_plan_describe(const shl_plan *plan, const shl_buffer *buffer, shl_batch *batch,
                       shl_tensor *tensors) {
    for (size_t i = 0; i < plan->output_count; i++)
        tensors[i] = describe_output(plan, i, buffer->host, buffer->device);
    batch->ids = (const uint64_t *)(buffer->host + plan->ids);
    batch->valid = buffer->host + plan->valid;
    batch->device_ids = (const uint64_t *)(buffer->device + plan->ids);
    batch->device_valid = buffer->device + plan->valid;
}

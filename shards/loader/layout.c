/* Lays out a batch. All of it lies in one buffer, so that one copy takes it to the device. */
#include <string.h>

#include "array/field.h"
#include "image/options.h"
#include "image/renderer.h"
#include "loader/plan.h"

enum {
    ALIGNMENT = 256
};

/* Returns the offset of a new array with an element per row. */
static size_t place(shl_plan *plan, size_t element_size) {
    size_t offset = plan->buffer_size;
    size_t size = SHL_MAX(shl_mul_saturated(plan->rows, element_size), 1);
    plan->buffer_size = shl_round_up(shl_add_saturated(offset, size), ALIGNMENT);
    return offset;
}

void shl_plan_lay_out(shl_plan *plan, shl_extent size) {
    if (plan->renders)
        plan->image = shl_image_options_at(&plan->opened_with, size.width, size.height);
    plan->buffer_size = 0;
    for (shl_output *output = plan->outputs; output < plan->outputs + plan->output_count;
         output++) {
        shl_field *row = &output->row;
        if (output->kind == SHL_OUTPUT_PICTURE)
            *row = shl_renderer_output(&plan->image, row->name);
        if (output->kind == SHL_OUTPUT_MASK)
            *row = (shl_field){sizeof *row, row->name, SHL_FIELD_TENSOR,
                               row->dtype,  2,         {size.height, size.width}};
        output->row_size = shl_field_size(row);
        output->data = place(plan, output->row_size);
        if (output->kind == SHL_OUTPUT_PADDED)
            output->lengths = place(plan, sizeof(uint64_t));
        if (output->kind == SHL_OUTPUT_PICTURE) {
            output->crops = place(plan, sizeof(shl_crop));
            output->flips = place(plan, 1);
        }
    }
    plan->ids = place(plan, sizeof(uint64_t));
    plan->valid = place(plan, 1);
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

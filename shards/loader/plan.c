/* Lays out a batch. All of it lies in one buffer, so that one copy takes it to the device. */
#include "loader/plan.h"

#include <stdlib.h>
#include <string.h>

#include "array/field.h"
#include "image/renderer.h"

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

static shl_status add_output(shl_plan *plan, shl_output_kind kind, size_t column, shl_field row,
                             shl_error *error) {
    for (size_t i = 0; i < plan->output_count; i++)
        if (strcmp(plan->outputs[i].row.name, row.name) == 0)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT, "a batch cannot hold two fields named %s",
                            row.name);
    row.name = strdup(row.name);
    if (!row.name)
        return SHL_FAIL_MEMORY(error);
    shl_output *output = &plan->outputs[plan->output_count++];
    *output =
        (shl_output){.kind = kind, .column = column, .row = row, .row_size = shl_field_size(&row)};
    output->data = place(plan, output->row_size);
    if (kind == SHL_OUTPUT_PADDED)
        output->lengths = place(plan, sizeof(uint64_t));
    if (kind == SHL_OUTPUT_PICTURE) {
        output->crops = place(plan, sizeof(shl_crop));
        output->flips = place(plan, 1);
    }
    plan->hash = shl_field_hash(plan->hash, &row);
    return SHL_OK;
}

static shl_status add_column(shl_plan *plan, const shl_dataset *dataset, size_t index, bool decode,
                             shl_error *error) {
    const shl_column *column = &dataset->manifest.columns[index];
    shl_field row = column->field;
    if (row.kind == SHL_FIELD_TENSOR)
        return add_output(plan, SHL_OUTPUT_TENSOR, index, row, error);
    if (row.kind == SHL_FIELD_IMAGE && decode) {
        plan->renders = true;
        plan->limits.size = SHL_MAX(plan->limits.size, column->max_size);
        plan->limits.extent.width = SHL_MAX(plan->limits.extent.width, column->largest.width);
        plan->limits.extent.height = SHL_MAX(plan->limits.extent.height, column->largest.height);
        row = shl_renderer_output(&plan->image, row.name);
        return add_output(plan, SHL_OUTPUT_PICTURE, index, row, error);
    }
    row =
        (shl_field){sizeof row, row.name, SHL_FIELD_TENSOR, SHL_U8, 1, {(int64_t)column->max_size}};
    return add_output(plan, SHL_OUTPUT_PADDED, index, row, error);
}

static shl_status add_fields(shl_plan *plan, const shl_dataset *dataset,
                             const shl_loader_options *o, shl_error *error) {
    size_t count = o->fields ? o->field_count : dataset->info.field_count;
    if (count > SHL_MAX_FIELDS || o->extra_field_count > SHL_MAX_FIELDS)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "more than the limit of %d fields",
                        SHL_MAX_FIELDS);
    plan->output_count = 0;
    plan->outputs = calloc(count + o->extra_field_count + 1, sizeof *plan->outputs);
    if (!plan->outputs)
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        size_t column = i;
        if (o->fields)
            SHL_TRY(
                shl_dataset_find(dataset, o->fields[i] ? o->fields[i] : "NULL", &column, error));
        SHL_TRY(add_column(plan, dataset, column, o->image != NULL, error));
    }
    for (size_t i = 0; i < o->extra_field_count; i++) {
        shl_field row;
        SHL_TRY(shl_field_import(&row, o->extra_fields, i, error));
        if (row.kind != SHL_FIELD_TENSOR)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT, "extra field %s must be a tensor", row.name);
        SHL_TRY(add_output(plan, SHL_OUTPUT_EXTRA, 0, row, error));
    }
    return SHL_OK;
}

shl_status shl_plan_init(shl_plan *plan, const shl_dataset *dataset,
                         const shl_loader_options *options, uint64_t rows, shl_error *error) {
    *plan = (shl_plan){.rows = rows};
    plan->transform = options->transform;
    plan->transform_context = options->transform_context;
    SHL_TRY(shl_kernels_choose(&plan->kernels, NULL, error));
    if (options->image) {
        SHL_TRY(shl_image_options_import(&plan->image, options->image, error));
        plan->hash = shl_image_options_hash(0, &plan->image);
    }
    SHL_TRY(add_fields(plan, dataset, options, error));
    if (options->image && !plan->renders)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "%s: an image recipe was given, but no field to deliver holds pictures",
                        dataset->folder);
    plan->ids = place(plan, sizeof(uint64_t));
    plan->valid = place(plan, 1);
    return SHL_OK;
}

void shl_plan_free(shl_plan *plan) {
    for (size_t i = 0; i < plan->output_count; i++)
        free((char *)plan->outputs[i].row.name);
    free(plan->outputs);
}

shl_tensor shl_plan_tensor(const shl_plan *plan, size_t index, const uint8_t *host,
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

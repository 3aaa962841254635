/* Decides what each field of a batch is made from. */
#include "loader/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array/convert.h"
#include "array/field.h"
#include "base/limits.h"
#include "image/options.h"
#include "image/renderer.h"

static shl_status add_output(shl_plan *plan, shl_output output, shl_error *error) {
    for (size_t i = 0; i < plan->output_count; i++)
        if (strcmp(plan->outputs[i].row.name, output.row.name) == 0)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT, "a batch cannot hold two fields named %s",
                            output.row.name);
    output.row.name = strdup(output.row.name);
    if (!output.row.name)
        return SHL_FAIL_MEMORY(error);
    plan->outputs[plan->output_count++] = output;
    return SHL_OK;
}

static shl_output as_stored(const shl_dataset *dataset, size_t index) {
    const shl_column *column = &dataset->columns[index];
    if (column->field.kind == SHL_FIELD_TENSOR)
        return (shl_output){SHL_OUTPUT_TENSOR, index, column->field};
    shl_field row = column->field;
    row.kind = SHL_FIELD_TENSOR;
    row.ndim = SHL_MAX(row.ndim, 1);
    row.shape[0] = (int64_t)(column->max_size / shl_field_item_size(&row));
    return (shl_output){SHL_OUTPUT_PADDED, index, row};
}

static const shl_column *column_of(const shl_dataset *dataset, const shl_output *output) {
    return &dataset->columns[output->column];
}

static void make_picture(shl_plan *plan, shl_output *output, const shl_column *column) {
    shl_dimensions dims = column->field.kind == SHL_FIELD_IMAGE
                              ? column->largest
                              : shl_picture_in(&column->field).dims;
    output->kind = SHL_OUTPUT_PICTURE;
    output->first_job = plan->job_count;
    plan->job_count += plan->jobs_per_output;
    plan->renders = true;
    plan->decodes_jpeg |= column->field.kind == SHL_FIELD_IMAGE;
    plan->limits.size = SHL_MAX(plan->limits.size, column->max_size);
    plan->limits.dims.width = SHL_MAX(plan->limits.dims.width, dims.width);
    plan->limits.dims.height = SHL_MAX(plan->limits.dims.height, dims.height);
}

static shl_status find_output(shl_plan *plan, const char *name, const char *role,
                              shl_output **output, shl_error *error) {
    for (*output = plan->outputs; name && *output < plan->outputs + plan->output_count; ++*output)
        if (strcmp((*output)->row.name, name) == 0 && (*output)->kind <= SHL_OUTPUT_PADDED)
            return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                    "the %s %s is not among the fields to deliver, or has two roles", role,
                    name ? name : "NULL");
}

static bool can_be_mask(const shl_field *field) {
    bool flat = field->ndim == 2 || (field->ndim == 3 && field->shape[2] == 1);
    bool whole = field->dtype <= SHL_I64 || field->dtype == SHL_BOOL;
    return field->kind == SHL_FIELD_BYTES ||
           (field->kind == SHL_FIELD_TENSOR && flat && whole &&
            SHL_MAX(field->shape[0], field->shape[1]) <= INT32_MAX);
}

/* In an unsigned type, -1 stands for the greatest value. */
static bool fits(int64_t value, shl_dtype dtype) {
    size_t bits = dtype == SHL_BOOL ? 1 : 8 * shl_dtype_size(dtype);
    bool is_signed = dtype == SHL_I8 || dtype == SHL_I16 || dtype == SHL_I32;
    if (bits == 64)
        return true;
    int64_t values = INT64_C(1) << bits;
    return is_signed ? value >= -values / 2 && value < values / 2
                     : value >= (bits == 1 ? 0 : -1) && value < values;
}

static shl_status choose_masks(shl_plan *plan, const shl_dataset *dataset,
                               const shl_loader_options *o, shl_error *error) {
    for (size_t i = 0; o->mask_fields && i < o->mask_field_count; i++) {
        shl_output *output;
        SHL_TRY(find_output(plan, o->mask_fields[i], "mask", &output, error));
        const shl_column *column = column_of(dataset, output);
        if (!can_be_mask(&column->field))
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "the mask %s must be bytes, or integers of shape (height, width)",
                            output->row.name);
        if (!o->image || shl_mixes(&plan->image) || plan->image.policy != SHL_POLICY_NONE)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "a mask needs an image recipe, and follows crops and flips only: not "
                            "mixup, CutMix, RandAugment or TrivialAugment");
        if (plan->image.recipe == SHL_RECIPE_PAD_CROP && !fits(o->mask_fill, output->row.dtype))
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "the mask %s is %s, which cannot hold a fill of %lld; set the fill",
                            output->row.name, shl_dtype_name(output->row.dtype),
                            (long long)o->mask_fill);
        output->kind = SHL_OUTPUT_MASK;
        plan->limits.size = SHL_MAX(plan->limits.size, column->max_size);
    }
    return SHL_OK;
}

static shl_status choose_pictures(shl_plan *plan, const shl_dataset *dataset,
                                  const shl_loader_options *o, shl_error *error) {
    for (size_t i = 0; o->picture_fields && i < o->picture_field_count; i++) {
        shl_output *output;
        SHL_TRY(find_output(plan, o->picture_fields[i], "picture", &output, error));
        const shl_column *column = column_of(dataset, output);
        if (column->field.kind != SHL_FIELD_IMAGE && !shl_picture_in(&column->field).channels)
            return SHL_FAIL(
                error, SHL_ERR_ARGUMENT,
                "the picture %s must be a picture file, or u8 of shape (height, width, 1, 3 or 4)",
                output->row.name);
        make_picture(plan, output, column);
    }
    /* Unless told: the fields of picture files, or failing those, the tensors that look like
     * pictures. */
    for (int raw = 0; raw < 2 && !o->picture_fields && !plan->renders; raw++)
        for (shl_output *output = plan->outputs; output < plan->outputs + plan->output_count;
             output++) {
            const shl_column *column = column_of(dataset, output);
            bool looks_like_one = column->field.ndim == 3 &&
                                  shl_picture_in(&column->field).channels &&
                                  column->field.shape[0] * column->field.shape[1] >
                                      1; /* which is how Keras keeps labels */
            if (output->kind != SHL_OUTPUT_MASK &&
                (raw ? looks_like_one : column->field.kind == SHL_FIELD_IMAGE))
                make_picture(plan, output, column);
        }
    if (!plan->renders)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "%s: an image recipe was given, but no field to deliver holds pictures",
                        dataset->name);
    return SHL_OK;
}

static shl_status make_label(shl_output *output, int64_t value, shl_error *error) {
    shl_dtype dtype = output->row.dtype;
    bool is_unsigned = dtype == SHL_U8 || dtype == SHL_U16 || dtype == SHL_U32 || dtype == SHL_U64;
    output->ignored_size = shl_dtype_size(dtype);
    if (is_unsigned && value < 0)
        memset(output->ignored, 0xff, sizeof output->ignored);
    else if (output->kind == SHL_OUTPUT_PICTURE || dtype >= SHL_BOOL ||
             !shl_convert(&(shl_box){(const uint8_t *)&value, output->ignored},
                          &(shl_conversion){SHL_I64, .to = dtype}))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the label %s cannot hold %lld", output->row.name,
                        (long long)value);
    return SHL_OK;
}

static shl_status choose_labels(shl_plan *plan, const shl_loader_options *o, shl_error *error) {
    for (size_t i = 0; o->label_fields && i < o->label_field_count; i++) {
        const char *name = o->label_fields[i] ? o->label_fields[i] : "NULL";
        shl_output *output = plan->outputs, *end = output + plan->output_count;
        while (output < end && strcmp(output->row.name, name) != 0)
            output++;
        if (output == end)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "the label %s is not among the fields to deliver", name);
        SHL_TRY(make_label(output, output->kind == SHL_OUTPUT_MASK ? o->mask_fill : o->ignore_label,
                           error));
        for (shl_output *other = output + 1; other < end; other++)
            if (other->of_partner && other->column == output->column)
                SHL_TRY(make_label(other, o->ignore_label, error));
    }
    return SHL_OK;
}

static shl_status add_mixing_fields(shl_plan *plan, shl_error *error) {
    for (size_t i = 0, count = plan->output_count; i < count; i++) {
        shl_output output = plan->outputs[i];
        char name[300];
        snprintf(name, sizeof name, "partner_%s", output.row.name);
        output.row.name = name;
        output.of_partner = true;
        if (output.kind != SHL_OUTPUT_PICTURE)
            SHL_TRY(add_output(plan, output, error));
    }
    shl_field weight = {sizeof weight, "mix_weight", SHL_FIELD_TENSOR, SHL_F32};
    return add_output(plan, (shl_output){SHL_OUTPUT_WEIGHT, 0, weight}, error);
}

static shl_status add_stored_fields(shl_plan *plan, const shl_dataset *dataset,
                                    const shl_loader_options *o, shl_error *error) {
    size_t count = o->fields ? o->field_count : dataset->info.field_count;
    SHL_TRY(shl_limit_check(SHL_LIMIT_FIELDS, SHL_MAX(count, o->extra_field_count), error));
    plan->output_count = 0;
    plan->outputs = calloc(2 * count + 1 + o->extra_field_count, sizeof *plan->outputs);
    if (!plan->outputs)
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        size_t column = i;
        if (o->fields)
            SHL_TRY(
                shl_dataset_find(dataset, o->fields[i] ? o->fields[i] : "NULL", &column, error));
        SHL_TRY(add_output(plan, as_stored(dataset, column), error));
    }
    return SHL_OK;
}

static shl_status add_extra_fields(shl_plan *plan, const shl_loader_options *o, shl_error *error) {
    for (size_t i = 0; i < o->extra_field_count; i++) {
        shl_field row;
        SHL_TRY(shl_field_import(&row, o->extra_fields, i, error));
        if (row.kind != SHL_FIELD_TENSOR)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT, "extra field %s must be a tensor", row.name);
        SHL_TRY(add_output(plan, (shl_output){SHL_OUTPUT_EXTRA, 0, row}, error));
    }
    return SHL_OK;
}

shl_status shl_plan_init(shl_plan *plan, const shl_dataset *dataset, const shl_loader_options *o,
                         uint64_t rows, shl_error *error) {
    *plan = (shl_plan){.rows = rows,
                       .mask_fill = o->mask_fill,
                       .remembers = o->memory_cache > 0,
                       .skips_bad = o->on_bad == SHL_ON_BAD_SKIP,
                       .transform = o->transform,
                       .transform_context = o->transform_context};
    SHL_TRY(shl_kernels_choose(&plan->kernels, NULL, error));
    if (o->image)
        SHL_TRY(shl_image_options_import(&plan->opened_with, o->image, error));
    plan->image = plan->opened_with;
    /* The first and the last row may have partners outside the batch. */
    plan->jobs_per_output = shl_mixes(&plan->image) ? shl_round_up(rows + 1, 2) : rows;
    SHL_TRY(add_stored_fields(plan, dataset, o, error));
    SHL_TRY(choose_masks(plan, dataset, o, error));
    if (o->image)
        SHL_TRY(choose_pictures(plan, dataset, o, error));
    if (shl_mixes(&plan->image))
        SHL_TRY(add_mixing_fields(plan, error));
    SHL_TRY(add_extra_fields(plan, o, error));
    return choose_labels(plan, o, error);
}

int shl_plan_divide(shl_plan *plan, const shl_dataset *dataset, int workers) {
    const uint64_t part_bytes = 2 << 20;
    bool needs_all = false;
    plan->parts = 1;
    for (shl_output *o = plan->outputs; workers && o < plan->outputs + plan->output_count; o++) {
        if (o->kind > SHL_OUTPUT_MASK)
            continue;
        uint64_t parts =
            SHL_MIN(dataset->columns[o->column].max_size / part_bytes, (uint64_t)workers);
        o->is_split = dataset->traits[o->column].is_divisible && !plan->renders &&
                      !plan->remembers && parts > 1;
        o->is_late = dataset->traits[o->column].needs_caller;
        plan->parts = SHL_MAX(plan->parts, o->is_split ? (unsigned)parts : 1);
        plan->has_late |= o->is_late;
        needs_all |= o->is_late && (o->kind > SHL_OUTPUT_PADDED || plan->transform);
    }
    if (!needs_all)
        return workers;
    plan->parts = 1; /* what follows on a late value would be the caller's work anyway */
    plan->has_late = false;
    return 0;
}

void shl_plan_free(shl_plan *plan) {
    for (size_t i = 0; i < plan->output_count; i++)
        free((char *)plan->outputs[i].row.name);
    free(plan->outputs);
}

/* The one place in the loader that knows which kinds of field the public options speak of. */
#include "loader/options.h"

#include <stdio.h>
#include <string.h>

#include "array/convert.h"
#include "array/field.h"
#include "base/limits.h"
#include "base/options.h"
#include "batch/collation.h"
#include "fields/collated/collated.h"
#include "fields/image/image.h"
#include "image/augment/draws.h"
#include "image/decoder.h"
#include "image/gpu/finish/launch.h"
#include "loader/loader.h"

extern const shl_kind shl_image_kind, shl_ragged_kind, shl_mask_kind, shl_mix_weight_kind,
    shl_extra_kind;

static const shl_loader_options defaults = {
    .struct_size = sizeof defaults,
    .mask_fill = 255,
    .workers = SHL_AUTO,
    .prefetch = SHL_AUTO,
    .device_index = SHL_AUTO,
    .memory_sharers = 1,
    .gpu_share = 0.5,
    .bad_share = 0.01,
    .reads = SHL_AUTO,
    .read_ahead = SHL_AUTO,
    .ignore_label = -100,
    .shared_cache_wait = 1,
};

void shl_loader_options_init(shl_loader_options *options, size_t size) {
    shl_options_export(options, size, &defaults, sizeof defaults);
}

shl_status shl_loader_options_import(shl_loader_options *ours, const shl_loader_options *theirs,
                                     shl_error *error) {
    *ours = defaults;
    return shl_options_import(ours, sizeof *ours, theirs, "shl_loader_options", error);
}

static shl_status read_defaults(shl_field_options *usual, const shl_loader_options *o,
                                shl_error *error) {
    if ((unsigned)o->decode > SHL_DECODE_AUTO)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_decode", o->decode);
    if (!(o->gpu_share >= 0 && o->gpu_share <= 1))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the GPU's share must be from 0 to 1");
    if (o->gpu_max_side < 0 || o->gpu_max_side > SHL_FINISH_MAX_SIDE)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the GPU decodes sides of up to %d pixels, not %d",
                        SHL_FINISH_MAX_SIDE, o->gpu_max_side);
    *usual = (shl_field_options){.decode = o->decode, o->gpu_share, o->gpu_max_side, o->mask_fill};
    return o->image ? shl_image_options_import(&usual->image, o->image, error) : SHL_OK;
}

static bool is_input(const shl_loader_options *o, const char *name) {
    for (size_t i = 0; o->input_fields && i < o->input_field_count; i++)
        if (o->input_fields[i] && strcmp(o->input_fields[i], name) == 0)
            return true;
    return false;
}

/* A picture file arrives as its bytes, unless a recipe is for it. */
static shl_status add_stored_fields(shl_outputs *outputs, const shl_dataset *dataset,
                                    const shl_loader_options *o, shl_error *error) {
    size_t count = o->fields ? o->field_count : dataset->info.field_count;
    SHL_TRY(shl_limit_check(SHL_LIMIT_FIELDS,
                            SHL_MAX(SHL_MAX(count, o->extra_field_count), o->input_field_count),
                            error));
    size_t most = 2 * count + 1 + o->extra_field_count;
    SHL_TRY(shl_outputs_reserve(outputs, most + shl_collation_room(o, most), error));
    for (size_t i = 0; i < count; i++) {
        size_t column = i;
        shl_output *output;
        if (o->fields && shl_is_derived(dataset, o->fields[i])) {
            SHL_TRY(shl_outputs_add(outputs, &shl_derived_kind,
                                    (shl_field){sizeof(shl_field), o->fields[i]}, &output, error));
            continue;
        }
        if (o->fields)
            SHL_TRY(
                shl_dataset_find(dataset, o->fields[i] ? o->fields[i] : "NULL", &column, error));
        else if (is_input(o, dataset->columns[i].field.name))
            continue;
        const shl_field *stored = &dataset->columns[column].field;
        const shl_kind *kind = shl_kind_storing(stored);
        SHL_TRY(shl_outputs_add(outputs, kind == &shl_image_kind ? &shl_ragged_kind : kind, *stored,
                                &output, error));
        output->column = column;
    }
    return SHL_OK;
}

static shl_status give_role(shl_outputs *outputs, const char *const *names, size_t count,
                            const shl_kind *kind, const char *role, shl_error *error) {
    for (size_t i = 0; names && i < count; i++) {
        shl_output *output = shl_outputs_find(outputs, names[i]);
        if (!output || output->kind->is_staged || output->kind == &shl_mask_kind ||
            output->kind == &shl_image_kind)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "the %s %s is not among the fields to deliver, or has two roles", role,
                            names[i] ? names[i] : "NULL");
        SHL_TRY(kind->accept(&output->row, error));
        output->kind = kind;
    }
    return SHL_OK;
}

static shl_output *first_picture(const shl_outputs *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->list[i].kind == &shl_image_kind)
            return &outputs->list[i];
    return NULL;
}

/* One pixel is how Keras keeps labels. */
static bool looks_like_picture(const shl_field *field, int channels) {
    shl_pixel_form form = shl_picture_in(field).form;
    bool fits = (form.colours && form.dtype == SHL_U8) || (channels && form.channels == channels);
    return field->ndim == 3 && fits && field->shape[0] * field->shape[1] > 1;
}

/* Unless told: the fields of picture files, or failing those, the tensors that look like pictures.
 */
static shl_status choose_pictures(shl_outputs *outputs, const shl_dataset *dataset,
                                  const shl_loader_options *o, shl_error *error) {
    shl_output *const end = outputs->list + outputs->count;
    SHL_TRY(give_role(outputs, o->picture_fields, o->picture_field_count, &shl_image_kind,
                      "picture", error));
    for (int raw = 0; raw < 2 && !o->picture_fields && !first_picture(outputs); raw++)
        for (shl_output *output = outputs->list; output < end; output++)
            if (output->kind != &shl_mask_kind &&
                (raw ? looks_like_picture(&output->row, outputs->defaults.image.channels)
                     : output->row.kind == SHL_FIELD_IMAGE))
                output->kind = &shl_image_kind;
    if (!first_picture(outputs))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "%s: an image recipe was given, but no field to deliver holds pictures; "
                        "--pictures (Python: pictures=) names those that hold files as plain bytes",
                        dataset->name);
    size_t pictures = 0;
    for (shl_output *output = outputs->list; output < end; output++)
        pictures += output->kind == &shl_image_kind;
    for (shl_output *output = outputs->list; output < end; output++) {
        output->leader = output->kind == &shl_mask_kind ? first_picture(outputs) : NULL;
        output->options.may_be_mask = pictures > 1 && !o->picture_fields;
    }
    return SHL_OK;
}

static shl_status add_mixing_fields(shl_outputs *outputs, shl_error *error) {
    shl_output *added;
    for (size_t i = 0, count = outputs->count; i < count; i++) {
        shl_output own = outputs->list[i];
        if (own.kind == &shl_image_kind || own.kind == &shl_derived_kind)
            continue;
        char name[300];
        snprintf(name, sizeof name, "partner_%s", own.row.name);
        own.row.name = name;
        SHL_TRY(shl_outputs_add(outputs, own.kind, own.row, &added, error));
        added->column = own.column;
        added->of_partner = true;
    }
    shl_field weight = {sizeof weight, "mix_weight", SHL_FIELD_TENSOR, SHL_F32};
    SHL_TRY(shl_outputs_add(outputs, &shl_mix_weight_kind, weight, &added, error));
    added->leader = first_picture(outputs);
    return SHL_OK;
}

static shl_status add_extra_fields(shl_outputs *outputs, const shl_loader_options *o,
                                   shl_error *error) {
    for (size_t i = 0; i < o->extra_field_count; i++) {
        shl_field row;
        shl_output *added;
        SHL_TRY(shl_field_import(&row, o->extra_fields, i, error));
        SHL_TRY(shl_outputs_add(
            outputs, row.kind == SHL_FIELD_TENSOR ? &shl_extra_kind : &shl_collated_extra_kind, row,
            &added, error));
    }
    return SHL_OK;
}

static shl_status make_label(shl_output *output, int64_t value, shl_error *error) {
    shl_field_options *options = &output->options;
    shl_dtype dtype = shl_collated_dtype(output);
    bool is_unsigned = dtype == SHL_U8 || dtype == SHL_U16 || dtype == SHL_U32 || dtype == SHL_U64;
    options->blank_size = shl_dtype_size(dtype);
    if (is_unsigned && value < 0)
        memset(options->blank, 0xff, sizeof options->blank);
    else if (output->kind == &shl_image_kind || dtype >= SHL_BOOL ||
             !shl_convert(&(shl_box){(const uint8_t *)&value, options->blank},
                          &(shl_conversion){SHL_I64, .to = dtype}))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the label %s cannot hold %lld", output->row.name,
                        (long long)value);
    return SHL_OK;
}

static shl_status choose_labels(shl_outputs *outputs, const shl_loader_options *o,
                                shl_error *error) {
    for (size_t i = 0; o->label_fields && i < o->label_field_count; i++) {
        const char *name = o->label_fields[i] ? o->label_fields[i] : "NULL";
        shl_output *output = shl_outputs_find(outputs, name);
        if (!output)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "the label %s is not among the fields to deliver", name);
        if (output->kind != &shl_derived_kind) /* which have paddings of their own */
            SHL_TRY(make_label(
                output, output->kind == &shl_mask_kind ? o->mask_fill : o->ignore_label, error));
        for (shl_output *other = output + 1; other < outputs->list + outputs->count; other++)
            if (other->of_partner && other->column == output->column)
                SHL_TRY(make_label(other, o->ignore_label, error));
    }
    return SHL_OK;
}

shl_status shl_loader_options_map(const shl_loader_options *o, const shl_dataset *dataset,
                                  shl_outputs *outputs, shl_error *error) {
    SHL_TRY(read_defaults(&outputs->defaults, o, error));
    SHL_TRY(add_stored_fields(outputs, dataset, o, error));
    SHL_TRY(give_role(outputs, o->mask_fields, o->mask_field_count, &shl_mask_kind, "mask", error));
    if (o->image)
        SHL_TRY(choose_pictures(outputs, dataset, o, error));
    if (shl_mixes(&outputs->defaults.image))
        SHL_TRY(add_mixing_fields(outputs, error));
    SHL_TRY(add_extra_fields(outputs, o, error));
    SHL_TRY(shl_collation_apply(outputs, dataset, o, error));
    return choose_labels(outputs, o, error);
}

/* The info has room for one decoder, so it tells of the first field that could use one. */
static shl_status report_decoder(const shl_outputs *outputs, shl_loader_info *info,
                                 shl_error *error) {
    static const char no_jpeg[] = "no JPEG field goes through an image recipe";
    for (const shl_output *o = outputs->list; o < outputs->list + outputs->count; o++)
        if (o->kind == &shl_image_kind && !shl_picture_in(&o->stored->field).form.channels) {
            const shl_image_decoding *decoding = shl_image_get_decoding(o);
            info->gpu_share = decoding->gpu_share;
            info->decoder = decoding->name;
            info->decoder_reason = decoding->reason.message;
            return SHL_OK;
        }
    const shl_field_options *asked = &outputs->defaults;
    if (asked->decode == SHL_DECODE_GPU)
        return SHL_FAIL(error, SHL_ERR_DEVICE, "cannot decode on the GPU: %s", no_jpeg);
    info->decoder = "cpu";
    info->decoder_reason = asked->decode == SHL_DECODE_AUTO && asked->gpu_share > 0 ? no_jpeg : "";
    return SHL_OK;
}

shl_status shl_loader_options_report(const shl_outputs *outputs, shl_loader_info *info,
                                     shl_error *error) {
    shl_kernels kernels;
    SHL_TRY(shl_kernels_choose(&kernels, NULL, error));
    info->kernels = kernels.name;
    info->width = outputs->defaults.image.width;
    info->height = outputs->defaults.image.height;
    return report_decoder(outputs, info, error);
}

static shl_status change_size(shl_loader *loader, shl_dimensions size, shl_error *error) {
    shl_outputs *outputs = &loader->plan.outputs;
    shl_loader_info *info = &loader->report.info;
    const shl_loader_progress *progress = &loader->progress;
    SHL_TRY(shl_loader_check_movable(loader, "change the size of its pictures", error));
    shl_dimensions largest = shl_largest_output(&outputs->defaults.image);
    if (size.width < 1 || size.height < 1 || size.width > largest.width ||
        size.height > largest.height)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "cannot make pictures of %d x %d: this loader was opened for up to %d x %d",
                        size.width, size.height, largest.width, largest.height);
    if (size.width == info->width && size.height == info->height)
        return SHL_OK;
    if (progress->tally.steps > 0 && !shl_schedule_is_over(&loader->schedule, progress->at))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "the size of pictures can change only between epochs");
    shl_loader_pause(loader);
    for (shl_output *o = outputs->list; o < outputs->list + outputs->count; o++)
        if (o->kind == &shl_image_kind)
            shl_image_resize(o, size);
    shl_plan_reshape(&loader->plan);
    info->width = size.width;
    info->height = size.height;
    shl_loader_resume(loader, progress->at);
    return SHL_OK;
}

shl_status shl_loader_set_size(shl_loader *loader, int32_t width, int32_t height,
                               shl_error *error) {
    if (!loader)
        return SHL_FAIL_NULL(error);
    shl_queue_enter(&loader->queue);
    shl_status status = change_size(loader, (shl_dimensions){width, height}, error);
    shl_queue_leave(&loader->queue);
    return status;
}

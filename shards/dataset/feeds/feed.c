/* Describing a feed as a dataset, and calling it. */
#include "dataset/feeds/feed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "array/field.h"
#include "base/hash.h"
#include "base/options.h"

static const shl_feed_options defaults = {
    .struct_size = sizeof defaults, .max_width = 8192, .max_height = 8192, .shuffle_buffer = 1024};

void shl_feed_options_init(shl_feed_options *options, size_t size) {
    shl_options_export(options, size, &defaults, sizeof defaults);
}

static shl_status describe_column(shl_fed *fed, size_t c, shl_error *error) {
    const shl_feed_options *o = &fed->options;
    shl_column *column = &fed->dataset.columns[c];
    *column = fed->schema.columns[c];
    if (column->field.kind != SHL_FIELD_TENSOR) {
        uint64_t size = o->max_sizes ? o->max_sizes[c] : 0;
        column->max_size = size - size % shl_field_item_size(&column->field);
    }
    if (column->max_size == 0 || column->max_size > UINT64_C(1) << 40)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "field %s varies in size, so it needs an entry in max_sizes, up to 1 TiB",
                        column->field.name);
    column->largest = (shl_dimensions){o->max_width, o->max_height};
    fed->dataset.info.sample_bytes += fed->dataset.traits[c].mean_size = column->max_size;
    return SHL_OK;
}

shl_status shl_fed_open(size_t size, const shl_dataset_ops *ops, const shl_feed_options *options,
                        shl_dataset **dataset, shl_error *error) {
    shl_dataset *d = *dataset = shl_dataset_make(size, ops);
    if (!d)
        return SHL_FAIL_MEMORY(error);
    shl_fed *fed = (shl_fed *)d;
    shl_feed_options *o = &fed->options;
    *o = defaults;
    SHL_TRY(shl_options_import(o, sizeof *o, options, "shl_feed_options", error));
    if (!o->feed)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "shl_feed_options has no feed");
    if (SHL_MIN(o->max_width, o->max_height) < 1 ||
        SHL_MAX(o->max_width, o->max_height) > UINT16_MAX)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "max_width and max_height must be from 1 to %d",
                        UINT16_MAX);
    if (!(d->name = strdup(o->name ? o->name : "the feed")))
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_manifest_init(&fed->schema, o->fields, o->field_count, NULL, 0, error));
    SHL_TRY(shl_dataset_add_columns(d, o->field_count, error));
    for (size_t c = 0; c < o->field_count; c++)
        SHL_TRY(describe_column(fed, c, error));
    d->columns[o->field_count] = fed->schema.columns[o->field_count];
    d->info.fingerprint = shl_hash_more(shl_manifest_schema_hash(&fed->schema),
                                        (uint64_t[]){o->version, o->samples}, 2 * sizeof(uint64_t));
    return shl_dataset_finish(d, error);
}

void shl_fed_free(shl_dataset *dataset) {
    shl_manifest_free(&((shl_fed *)dataset)->schema);
}

void shl_fed_blame(shl_dataset *dataset, uint64_t id, shl_error *error) {
    shl_error_prepend(error, "%s: sample %" PRIu64 ": ", dataset->name, id);
}

/* The pointers, the sizes and the values lie in one allocation, each on a cache line. */
shl_status shl_fed_sample_init(shl_fed_sample *sample, const shl_fed *fed, shl_error *error) {
    const shl_dataset_info *info = &fed->dataset.info;
    size_t head = shl_round_up(info->field_count * (sizeof(void *) + sizeof(size_t)), 64);
    size_t size = head;
    for (size_t c = 0; c < info->field_count; c++)
        size += shl_round_up(info->max_sizes[c], 64);
    if (!(sample->data = shl_scratch_allocate(size)))
        return SHL_FAIL_MEMORY(error);
    sample->sizes = (size_t *)(sample->data + info->field_count);
    for (size_t c = 0, at = head; c < info->field_count;
         at += shl_round_up(info->max_sizes[c++], 64))
        sample->data[c] = (uint8_t *)sample->data + at;
    return SHL_OK;
}

void shl_fed_sample_free(shl_fed_sample *sample) {
    shl_scratch_free((void *)sample->data);
}

static shl_status check_sizes(const shl_fed_sample *sample, const shl_dataset *d,
                              shl_error *error) {
    for (size_t c = 0; c < d->info.field_count; c++) {
        const shl_field *field = d->info.fields[c];
        size_t size = sample->sizes[c], room = d->info.max_sizes[c];
        size_t unit = field->kind == SHL_FIELD_TENSOR ? room : shl_field_item_size(field);
        if (size > room || size % unit || (field->kind == SHL_FIELD_TENSOR && size == 0))
            return SHL_FAIL(error, SHL_ERR_CALLBACK,
                            "field %s: the feed gave %zu bytes, where up to %zu fit, %zu at a time",
                            field->name, size, room, unit);
    }
    return SHL_OK;
}

shl_status shl_fed_sample_fill(shl_fed_sample *sample, shl_fed *fed, uint64_t id,
                               shl_error *error) {
    shl_dataset *d = &fed->dataset;
    memcpy(sample->sizes, d->info.max_sizes, d->info.field_count * sizeof *sample->sizes);
    shl_error theirs;
    theirs.message[0] = '\0';
    shl_status status = fed->options.feed(
        fed->options.context, &(shl_blank){id, d->info.field_count, sample->data, sample->sizes},
        &theirs);
    bool is_stream = shl_dataset_is_stream(d);
    if (is_stream && (status == SHL_END || status == SHL_ERR_TIMEOUT))
        return status;
    if (status == SHL_OK)
        status = check_sizes(sample, d, error);
    else
        status = SHL_FAIL(error, status == SHL_ERR_DATA ? SHL_ERR_DATA : SHL_ERR_CALLBACK,
                          "the feed returned %d%s%.900s", status, theirs.message[0] ? ": " : "",
                          theirs.message);
    if (status != SHL_OK)
        shl_fed_blame(d, id, error);
    return status;
}

shl_status shl_fed_sample_load(const shl_fed_sample *sample, shl_reader *reader,
                               const shl_load *load, size_t *size, shl_error *error) {
    *size = load->column < reader->dataset->info.field_count ? sample->sizes[load->column] : 0;
    SHL_TRY(shl_load_check_room(load, *size, error));
    if (*size)
        memcpy(load->buffer, sample->data[load->column], *size);
    reader->bytes_read += *size;
    return SHL_OK;
}

/* What all kinds of dataset share. */
#include "dataset/dataset.h"
#include "base/limits.h"
#include "base/options.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

shl_dataset *shl_dataset_make(size_t size, const shl_dataset_ops *ops) {
    shl_dataset *d = calloc(1, size);
    if (d) {
        d->ops = ops;
        d->info.slabs = 1;
        d->storage = shl_storage_make();
        d->depth.most = INT_MAX;
        atomic_init(&d->references, 1);
    }
    return d;
}

shl_status shl_dataset_add_columns(shl_dataset *d, size_t fields, shl_error *error) {
    d->columns = calloc(fields + 1, sizeof *d->columns);
    d->traits = calloc(fields + 1, sizeof *d->traits);
    if (!d->columns || !d->traits)
        return SHL_FAIL_MEMORY(error);
    d->info.field_count = fields;
    for (size_t c = 0; c <= fields; c++)
        d->traits[c].channel_axis = -1;
    return SHL_OK;
}

void shl_dataset_warn(shl_dataset *d, const char *format, ...) {
    shl_error line;
    char text[sizeof line.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    shl_error_set(&line, SHL_OK, "%s", text);
    shl_bytes_put_text(&d->warnings, line.message);
    d->info.warning_count++;
}

shl_status shl_dataset_finish(shl_dataset *d, shl_error *error) {
    const shl_field **fields = calloc(d->info.field_count + 1, sizeof(const shl_field *));
    uint64_t *max_sizes = calloc(d->info.field_count + 1, sizeof *max_sizes);
    const char **warnings = calloc(d->info.warning_count + 1, sizeof *warnings);
    d->info.fields = fields;
    d->info.max_sizes = max_sizes;
    d->info.warnings = warnings;
    if (!fields || !max_sizes || !warnings || d->warnings.failed)
        return SHL_FAIL_MEMORY(error);
    for (size_t c = 0; c < d->info.field_count; c++) {
        fields[c] = &d->columns[c].field;
        max_sizes[c] = d->columns[c].max_size;
        SHL_TRY(SHL_WITHIN(shl_limit_check(SHL_LIMIT_VALUE_BYTES, max_sizes[c], error), error,
                           "%s: field %s: ", d->name, fields[c]->name));
    }
    if (!d->state_fingerprint)
        d->state_fingerprint = d->info.fingerprint;
    for (shl_cursor in = {d->warnings.data, d->warnings.size}; in.left;)
        *warnings++ = shl_cursor_text(&in);
    for (size_t i = 0; i < d->storage.count; i++)
        shl_read_depth_widen(&d->depth, d->storage.sources[i]->limits.depth);
    return SHL_OK;
}

const shl_dataset_info *shl_dataset_get_info(const shl_dataset *dataset) {
    return dataset ? &dataset->info : NULL;
}

shl_status shl_dataset_find(const shl_dataset *d, const char *field, size_t *column,
                            shl_error *error) {
    for (*column = 0; *column < d->info.field_count; ++*column)
        if (strcmp(d->info.fields[*column]->name, field) == 0)
            return SHL_OK;
    shl_error_set(error, SHL_ERR_ARGUMENT, "%s has no field %s; it has:", d->name, field);
    for (size_t c = 0; c < d->info.field_count; c++)
        shl_error_append(error, " %s", d->info.fields[c]->name);
    return SHL_ERR_ARGUMENT;
}

shl_status shl_dataset_check_indexed(const shl_dataset *d, shl_error *error) {
    if (!shl_dataset_is_stream(d))
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%s is a stream, which only a loader can read",
                    d->name);
}

bool shl_dataset_needs_caller(const shl_dataset *d) {
    bool needs = false;
    for (size_t c = 0; c < d->info.field_count; c++)
        needs |= d->traits[c].needs_caller;
    return needs;
}

void shl_dataset_warn_of_random_reads(const shl_dataset *d, shl_error *warning) {
    uint64_t files = d->info.shards;
    if (files > shl_descriptors_allowed())
        shl_error_set(warning, SHL_OK,
                      "only %zu of %" PRIu64 " files can stay open, so many reads will open one; "
                      "use `ulimit -n %" PRIu64 "`, or the block shuffle",
                      shl_descriptors_allowed(), files, 3 * files);
}

static const shl_storage_options storage_defaults = {.struct_size = sizeof storage_defaults,
                                                     .retries = SHL_RETRIES};

void shl_storage_options_init(shl_storage_options *options, size_t size) {
    shl_options_export(options, size, &storage_defaults, sizeof storage_defaults);
}

shl_status shl_dataset_set_storage(shl_dataset *d, const shl_storage_options *options,
                                   shl_error *error) {
    if (!d)
        return SHL_FAIL_NULL(error);
    shl_storage_options o = storage_defaults;
    SHL_TRY(shl_options_import(&o, sizeof o, options, "shl_storage_options", error));
    if (o.retries < 0 || (o.cache_size && !o.cache))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "the retries are negative, or a cache has a size but no folder");
    if (!shl_dataset_has_sources(d))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%s has no files to read", d->name);
    if (d->has_storage || d->readers)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "%s: set its storage once, and before a loader is opened on it", d->name);
    shl_status status = d->ops->set_storage(d, &o, error);
    if (status != SHL_OK) {
        shl_storage_unwrap(&d->storage);
        return status;
    }
    d->has_storage = true;
    d->has_cache = o.cache != NULL;
    return SHL_OK;
}

shl_status shl_dataset_read(shl_dataset *d, uint64_t id, const char *field, void *buffer,
                            size_t capacity, size_t *size, shl_error *error) {
    if (!d || !size || (!buffer && capacity))
        return SHL_FAIL_NULL(error);
    *size = 0;
    SHL_TRY(shl_dataset_check_indexed(d, error));
    if (id >= d->info.samples)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%s has no sample %" PRIu64 "; it has %" PRIu64,
                        d->name, id, d->info.samples);
    size_t column = d->info.field_count;
    if (field)
        SHL_TRY(shl_dataset_find(d, field, &column, error));
    shl_reader *reader;
    shl_status status = shl_reader_open(d, &reader, error);
    if (status == SHL_OK)
        status = shl_reader_load(
            reader, (shl_load){id, column, buffer ? buffer : (char[1]){0}, capacity}, size, error);
    shl_reader_close(reader);
    return status;
}

shl_status shl_dataset_verify(shl_dataset *d, uint64_t shard, shl_error *error) {
    if (!d)
        return SHL_FAIL_NULL(error);
    if (shard >= d->info.shards)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%s has no shard %" PRIu64, d->name, shard);
    return d->ops->verify(d, shard, error);
}

void shl_dataset_list(shl_dataset *d, shl_bytes *all) {
    for (size_t i = 0; i < all->size / sizeof(shl_dataset *); i++)
        if (((shl_dataset **)all->data)[i] == d)
            return;
    shl_bytes_put(all, (void *)&d, sizeof(shl_dataset *));
    if (d->ops->list_parts)
        d->ops->list_parts(d, all);
}

shl_dataset *shl_dataset_retain(shl_dataset *dataset) {
    atomic_fetch_add(&dataset->references, 1);
    return dataset;
}

void shl_dataset_close(shl_dataset *d) {
    if (!d || atomic_fetch_sub(&d->references, 1) > 1)
        return;
    d->ops->free(d);
    shl_storage_free(&d->storage);
    for (size_t c = 0; c < d->info.field_count; c++)
        free(d->traits[c].channels);
    free(d->traits);
    free(d->columns);
    free((void *)d->info.fields);
    free((void *)d->info.max_sizes);
    free((void *)d->info.warnings);
    shl_bytes_free(&d->warnings);
    free(d->name);
    free(d);
}

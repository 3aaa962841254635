/* Opening and closing a dataset. */
#include "read/dataset.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LARGEST_MANIFEST ((size_t)1 << 32)

static shl_status describe(shl_dataset *d, shl_error *error) {
    const shl_manifest *m = &d->manifest;
    const shl_field **fields = calloc(m->column_count, sizeof(const shl_field *));
    uint64_t *max_sizes = calloc(m->column_count, sizeof *max_sizes);
    d->first_ids = calloc(m->shard_count + 1, sizeof *d->first_ids);
    d->info = (shl_dataset_info){
        .samples = m->samples,
        .shards = m->shard_count,
        .fingerprint = shl_manifest_fingerprint(m),
        .format_version = SHL_FORMAT_VERSION,
        .field_count = m->column_count - 1,
        .fields = fields,
        .max_sizes = max_sizes,
        .class_count = m->class_count,
        .classes = (const char *const *)m->classes,
        .manifest = d->encoded.data,
        .manifest_size = d->encoded.size,
    };
    if (!fields || !max_sizes || !d->first_ids)
        return SHL_FAIL_MEMORY(error);
    for (size_t c = 0; c < m->column_count; c++) {
        fields[c] = &m->columns[c].field;
        max_sizes[c] = m->columns[c].max_size;
    }
    for (size_t s = 0; s < m->shard_count; s++) {
        d->first_ids[s + 1] = d->first_ids[s] + shl_manifest_shard(m, s)->samples;
        d->info.bytes += shl_manifest_shard(m, s)->size;
    }
    return SHL_OK;
}

static shl_status start(shl_dataset *d, const char *path, const void *manifest, size_t size,
                        shl_error *error) {
    atomic_init(&d->references, 1);
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    d->folder = strndup(path, length);
    shl_bytes_put(&d->encoded, manifest, size);
    if (!d->folder || d->encoded.failed)
        return SHL_FAIL_MEMORY(error);
    shl_status status = shl_manifest_decode(&d->manifest, manifest, size, error);
    if (status == SHL_OK && d->manifest.samples == 0)
        status = SHL_FAIL(error, SHL_ERR_DATA, "it lists no samples");
    if (status != SHL_OK) {
        shl_error_prepend(error, "%s/" SHL_MANIFEST_NAME ": ", d->folder);
        return status;
    }
    SHL_TRY(describe(d, error));
    SHL_TRY(shl_descriptors_init(&d->descriptors, d->folder, &d->manifest, error));
    d->indexes = calloc(d->manifest.shard_count * d->manifest.column_count, sizeof *d->indexes);
    return d->indexes ? SHL_OK : SHL_FAIL_MEMORY(error);
}

shl_status shl_dataset_open_manifest(const char *path, const void *manifest, size_t size,
                                     shl_dataset **dataset, shl_error *error) {
    if (dataset)
        *dataset = NULL;
    if (!path || !manifest || !dataset)
        return SHL_FAIL_NULL(error);
    shl_dataset *d = calloc(1, sizeof *d);
    shl_status status = d ? start(d, path, manifest, size, error) : SHL_FAIL_MEMORY(error);
    if (status == SHL_OK)
        *dataset = d;
    else
        shl_dataset_close(d);
    return status;
}

/* Says what `path` is instead, if it is plainly no dataset. */
static shl_status check_folder(const char *path, const char *manifest, shl_error *error) {
    struct stat about;
    if (stat(manifest, &about) == 0 || (errno != ENOENT && errno != ENOTDIR))
        return SHL_OK;
    if (stat(path, &about) != 0)
        return SHL_FAIL_ERRNO(error, "%s", path);
    if (!S_ISDIR(about.st_mode))
        return SHL_FAIL(error, SHL_ERR_DATA, "%s: this is a file; name a folder of shards", path);
    shl_path staging;
    SHL_TRY(shl_path_format(&staging, error, "%s/" SHL_STAGING_NAME, path));
    if (stat(staging.text, &about) == 0)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "%s: packing has not finished; wait for it, or run it again", path);
    return SHL_FAIL(error, SHL_ERR_DATA,
                    "%s: not a dataset, as it has no " SHL_MANIFEST_NAME
                    "; make one with `shardline pack`",
                    path);
}

shl_status shl_dataset_open(const char *path, shl_dataset **dataset, shl_error *error) {
    if (dataset)
        *dataset = NULL;
    if (!path || !dataset)
        return SHL_FAIL_NULL(error);
    shl_path manifest;
    SHL_TRY(shl_path_format(&manifest, error, "%s/" SHL_MANIFEST_NAME, path));
    SHL_TRY(check_folder(path, manifest.text, error));
    shl_bytes bytes = {0};
    shl_status status = shl_file_read(manifest.text, LARGEST_MANIFEST, &bytes, error);
    if (status == SHL_OK)
        status = shl_dataset_open_manifest(path, bytes.data, bytes.size, dataset, error);
    shl_bytes_free(&bytes);
    return status;
}

const shl_dataset_info *shl_dataset_get_info(const shl_dataset *dataset) {
    return dataset ? &dataset->info : NULL;
}

shl_status shl_dataset_find(const shl_dataset *d, const char *field, size_t *column,
                            shl_error *error) {
    for (*column = 0; *column < d->info.field_count; ++*column)
        if (strcmp(d->info.fields[*column]->name, field) == 0)
            return SHL_OK;
    shl_error_set(error, SHL_ERR_ARGUMENT, "%s has no field %s; it has:", d->folder, field);
    for (size_t c = 0; c < d->info.field_count; c++)
        shl_error_append(error, " %s", d->info.fields[c]->name);
    return SHL_ERR_ARGUMENT;
}

shl_dataset *shl_dataset_retain(shl_dataset *dataset) {
    atomic_fetch_add(&dataset->references, 1);
    return dataset;
}

void shl_dataset_close(shl_dataset *d) {
    if (!d || atomic_fetch_sub(&d->references, 1) > 1)
        return;
    for (size_t i = 0; d->indexes && i < d->manifest.shard_count * d->manifest.column_count; i++)
        free(d->indexes[i]);
    free((void *)d->indexes);
    shl_descriptors_free(&d->descriptors);
    free(d->first_ids);
    free((void *)d->info.fields);
    free((void *)d->info.max_sizes);
    shl_manifest_free(&d->manifest);
    shl_bytes_free(&d->encoded);
    free(d->folder);
    free(d);
}

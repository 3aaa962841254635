/* Reading and verifying shards' values by sample id, with errors that name the sample. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/sorted.h"
#include "dataset/packed/compression.h"
#include "dataset/packed/file_hash.h"
#include "dataset/packed/shards.h"

typedef struct reader {
    shl_reader common; /* first */
    shl_bytes stored;  /* of a compressed value */
    shl_compressor compressor;
} reader;

shl_status shl_shards_open_reader(shl_dataset *dataset, bool for_loading, shl_reader **out,
                                  shl_error *error) {
    reader *r = calloc(1, sizeof *r);
    if (!r)
        return SHL_FAIL_MEMORY(error);
    *out = &r->common;
    for (const shl_column *c = dataset->columns; c < dataset->columns + dataset->info.field_count;
         c++)
        if (for_loading && c->is_compressed &&
            (!shl_bytes_resize(&r->stored, c->max_stored) ||
             !shl_bytes_resize(&r->compressor.planes, c->max_size)))
            return SHL_FAIL_MEMORY(error);
    return SHL_OK;
}

void shl_shards_close_reader(shl_reader *common) {
    reader *r = (reader *)common;
    shl_bytes_free(&r->stored);
    shl_compressor_free(&r->compressor);
    free(r);
}

static size_t find_shard(const shl_shards *d, uint64_t id) {
    return shl_count_up_to(d->first_ids, sizeof id, d->manifest.shard_count, id) - 1;
}

void shl_shards_expect(const shl_dataset *dataset, uint64_t id, size_t column) {
    const shl_shards *d = (const shl_shards *)dataset;
    size_t shard = find_shard(d, id);
    const shl_index *index = atomic_load(shl_shards_entry(d, shard, column));
    if (index)
        shl_index_prefetch(index, id - d->first_ids[shard]);
}

static shl_status read_stored(shl_shards *d, shl_reader *r, const shl_load *load, size_t *size,
                              shl_error *error) {
    size_t shard = find_shard(d, load->id);
    uint64_t row = load->id - d->first_ids[shard];
    const shl_index *index;
    SHL_TRY(shl_shards_index(d, shard, load->column, r->access, &index, error));
    SHL_TRY(shl_load_check_room(load, *size = shl_index_size(index, row), error));
    shl_range range = shl_value_part(*size, load->part, load->parts);
    r->bytes_read += range.end - range.begin;
    shl_input input = shl_shards_input(d, shard, r->access);
    shl_status status = shl_index_read(index, &input, row, range, load->buffer, error);
    if (!shl_shards_may_blame_cache(d, status))
        return status;
    /* The cache may have kept a shard's damage that has been mended since. */
    r->access->is_fresh = true;
    input = shl_shards_input(d, shard, r->access);
    status = shl_index_read(index, &input, row, range, load->buffer, error);
    r->access->is_fresh = false;
    return status;
}

static shl_status read_value(reader *r, const shl_load *load, size_t *size, shl_error *error) {
    shl_shards *d = (shl_shards *)r->common.dataset;
    const shl_column *column = &d->dataset.columns[load->column];
    if (!column->is_compressed || r->common.access->is_dry)
        return read_stored(d, &r->common, load, size, error);
    shl_value stored = {r->stored.data}, planes;
    SHL_TRY(read_stored(d, &r->common,
                        &(shl_load){load->id, load->column, r->stored.data, column->max_stored},
                        &stored.size, error));
    shl_activity before = shl_stopwatch_switch(&r->common.access->watch, SHL_DECOMPRESSING);
    shl_status status = shl_value_inflate(&r->compressor, column, stored, &planes, error);
    if (status == SHL_OK)
        status = shl_load_check_room(load, *size = planes.size, error);
    if (status == SHL_OK)
        shl_value_unshuffle(column, planes, load->buffer);
    shl_stopwatch_switch(&r->common.access->watch, before);
    return status;
}

static void blame_shard(const shl_shards *d, size_t shard, shl_error *error) {
    shl_path path;
    shl_shard_path(&path, d->dataset.name, d->manifest.generation, shard, NULL);
    shl_error_prepend(error, "%s: ", path.text);
}

void shl_shards_blame(shl_dataset *dataset, uint64_t id, shl_error *error) {
    shl_shards *d = (shl_shards *)dataset;
    char name[SHL_LONGEST_NAME];
    size_t size;
    shl_load load = {id, dataset->info.field_count, name, sizeof name};
    static const atomic_bool at_once = true; /* a name is not worth waiting for */
    shl_reader plain = {dataset, .access = &plain.own, .own.meter.halted = &at_once};
    bool has_name = read_stored(d, &plain, &load, &size, NULL) == SHL_OK && size;
    shl_access_free(&plain.own);
    if (has_name)
        shl_error_prepend(error, "sample %" PRIu64 " (%.*s): ", id, (int)SHL_MIN(size, 300), name);
    else
        shl_error_prepend(error, "sample %" PRIu64 ": ", id);
    blame_shard(d, find_shard(d, id), error);
}

static shl_status advise(const shl_dataset *dataset, shl_status status, shl_error *error) {
    const char *folder = ((const shl_shards *)dataset)->folder;
    shl_path path;
    if (status == SHL_ERR_DATA)
        shl_error_append(error, "; copy this shard again");
    else if (status == SHL_ERR_IO &&
             shl_path_format(&path, NULL, "%s/" SHL_STAGED_NAME, folder) == SHL_OK &&
             access(path.text, F_OK) == 0)
        shl_error_append(error, "; if only a part was staged here, run its source with --cache %s",
                         dataset->name);
    return status;
}

shl_status shl_shards_load(shl_reader *common, const shl_load *load, size_t *size,
                           shl_error *error) {
    shl_status status = read_value((reader *)common, load, size, error);
    if (status == SHL_OK || !error)
        return status;
    const shl_dataset_info *info = &common->dataset->info;
    if (load->column < info->field_count)
        shl_error_prepend(error, "field %s: ", info->fields[load->column]->name);
    else
        shl_error_prepend(error, "name: ");
    shl_shards_blame(common->dataset, load->id, error);
    return advise(common->dataset, status, error);
}

/* With an index of its own: a cached one would hide later damage, and would stay in memory. */
static shl_status verify_column(shl_shards *d, int fd, size_t shard, size_t column,
                                shl_error *error) {
    const shl_column *about = &d->manifest.columns[column];
    void *buffer = malloc(about->max_stored + 1);
    shl_index *index = NULL;
    shl_input input = {fd};
    shl_status status = buffer ? shl_index_load(&input, &d->manifest, shard, column, &index, error)
                               : SHL_FAIL_MEMORY(error);
    uint64_t first = d->first_ids[shard], id = first;
    for (; status == SHL_OK && id < d->first_ids[shard + 1]; id++)
        status = shl_index_read(index, &input, id - first,
                                (shl_range){0, shl_index_size(index, id - first)}, buffer, error);
    if (status != SHL_OK) {
        shl_error_prepend(error, "field %s: ", about->field.name);
        if (index)
            shl_shards_blame(&d->dataset, id - 1, error);
        else
            blame_shard(d, shard, error);
    }
    free(index);
    free(buffer);
    return status;
}

static shl_status verify_file(shl_shards *d, int fd, size_t shard, shl_error *error) {
    for (size_t column = 0; column < d->manifest.column_count; column++)
        SHL_TRY(verify_column(d, fd, shard, column, error));
    const shl_shard *about = shl_manifest_shard(&d->manifest, shard);
    uint64_t hash;
    shl_status status = shl_file_hash(fd, about->size, &hash, error);
    if (status == SHL_OK && hash != about->hash)
        status = SHL_FAIL(error, SHL_ERR_DATA, "its samples are intact, but other bytes changed");
    if (status != SHL_OK)
        blame_shard(d, shard, error);
    return status;
}

shl_status shl_shards_verify(shl_dataset *dataset, uint64_t shard, shl_error *error) {
    shl_shards *d = (shl_shards *)dataset;
    int fd;
    shl_status status = shl_descriptors_open(&d->store.descriptors, shard, &fd, error);
    if (status == SHL_OK) {
        status = verify_file(d, fd, shard, error);
        close(fd);
    } else {
        blame_shard(d, shard, error);
    }
    return advise(dataset, status, error);
}

/* Reading and verifying a dataset's values by sample id, with errors that name the sample. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/file_hash.h"
#include "read/dataset.h"

static size_t find_shard(const shl_dataset *d, uint64_t id) {
    size_t low = 0, high = d->manifest.shard_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (d->first_ids[middle] <= id)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static shl_status get_index(shl_dataset *d, size_t shard, size_t column, const shl_index **index,
                            shl_error *error) {
    _Atomic(shl_index *) *entry = &d->indexes[shard * d->manifest.column_count + column];
    *index = atomic_load(entry);
    if (*index)
        return SHL_OK;
    shl_lease lease;
    shl_index *loaded, *winner = NULL;
    SHL_TRY(shl_descriptors_lease(&d->descriptors, shard, &lease, error));
    shl_status status = shl_index_load(lease.fd, &d->manifest, shard, column, &loaded, error);
    shl_descriptors_give_back(&d->descriptors, lease);
    SHL_TRY(status);
    /* Threads may race to load it; the exchange publishes one complete copy. */
    if (!atomic_compare_exchange_strong(entry, &winner, loaded))
        free(loaded);
    *index = atomic_load(entry);
    return SHL_OK;
}

static shl_status read_value(shl_dataset *d, uint64_t id, size_t column, void *buffer,
                             size_t capacity, size_t *size, shl_error *error) {
    size_t shard = find_shard(d, id);
    uint64_t row = id - d->first_ids[shard];
    const shl_index *index;
    SHL_TRY(get_index(d, shard, column, &index, error));
    *size = shl_index_size(index, row);
    if (*size > capacity)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "its %zu bytes do not fit a buffer of %zu", *size,
                        capacity);
    if (index->resident)
        return shl_index_read(index, -1, row, buffer, error);
    shl_lease lease;
    SHL_TRY(shl_descriptors_lease(&d->descriptors, shard, &lease, error));
    shl_status status = shl_index_read(index, lease.fd, row, buffer, error);
    shl_descriptors_give_back(&d->descriptors, lease);
    return status;
}

static void blame_shard(const shl_dataset *d, size_t shard, shl_error *error) {
    shl_path path;
    shl_shard_path(&path, d->folder, d->manifest.generation, shard, NULL);
    shl_error_prepend(error, "%s: ", path.text);
}

void shl_dataset_blame(shl_dataset *d, uint64_t id, shl_error *error) {
    char name[4096];
    size_t size;
    if (read_value(d, id, d->info.field_count, name, sizeof name, &size, NULL) == SHL_OK && size)
        shl_error_prepend(error, "sample %" PRIu64 " (%.*s): ", id, (int)SHL_MIN(size, 300), name);
    else
        shl_error_prepend(error, "sample %" PRIu64 ": ", id);
    blame_shard(d, find_shard(d, id), error);
}

static shl_status advise(shl_status status, shl_error *error) {
    if (status == SHL_ERR_DATA)
        shl_error_append(error, "; copy this shard again");
    return status;
}

shl_status shl_dataset_load(shl_dataset *d, uint64_t id, size_t column, void *buffer,
                            size_t capacity, size_t *size, shl_error *error) {
    shl_status status = read_value(d, id, column, buffer, capacity, size, error);
    if (status == SHL_OK)
        return SHL_OK;
    if (column < d->info.field_count)
        shl_error_prepend(error, "field %s: ", d->info.fields[column]->name);
    else
        shl_error_prepend(error, "name: ");
    shl_dataset_blame(d, id, error);
    return advise(status, error);
}

shl_status shl_dataset_read(shl_dataset *d, uint64_t id, const char *field, void *buffer,
                            size_t capacity, size_t *size, shl_error *error) {
    if (!d || !size || (!buffer && capacity))
        return SHL_FAIL_NULL(error);
    *size = 0;
    if (id >= d->info.samples)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%s has no sample %" PRIu64 "; it has %" PRIu64,
                        d->folder, id, d->info.samples);
    size_t column = d->info.field_count;
    if (field)
        SHL_TRY(shl_dataset_find(d, field, &column, error));
    return shl_dataset_load(d, id, column, buffer, capacity, size, error);
}

/* With an index of its own: a cached one would hide later damage, and would stay in memory. */
static shl_status verify_column(shl_dataset *d, int fd, size_t shard, size_t column,
                                shl_error *error) {
    const shl_column *about = &d->manifest.columns[column];
    void *buffer = malloc(about->max_size + 1);
    shl_index *index = NULL;
    shl_status status = buffer ? shl_index_load(fd, &d->manifest, shard, column, &index, error)
                               : SHL_FAIL_MEMORY(error);
    uint64_t first = d->first_ids[shard], id = first;
    while (status == SHL_OK && id < d->first_ids[shard + 1])
        status = shl_index_read(index, fd, id++ - first, buffer, error);
    if (status != SHL_OK) {
        shl_error_prepend(error, "field %s: ", about->field.name);
        if (index)
            shl_dataset_blame(d, id - 1, error);
        else
            blame_shard(d, shard, error);
    }
    free(index);
    free(buffer);
    return status;
}

static shl_status verify_file(shl_dataset *d, int fd, size_t shard, shl_error *error) {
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

shl_status shl_dataset_verify(shl_dataset *d, uint64_t shard, shl_error *error) {
    if (!d)
        return SHL_FAIL_NULL(error);
    if (shard >= d->info.shards)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%s has no shard %" PRIu64, d->folder, shard);
    int fd;
    shl_status status = shl_descriptors_open(&d->descriptors, shard, &fd, error);
    if (status == SHL_OK) {
        status = verify_file(d, fd, shard, error);
        close(fd);
    } else {
        blame_shard(d, shard, error);
    }
    return advise(status, error);
}

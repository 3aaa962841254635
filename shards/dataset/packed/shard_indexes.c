/* Loads a shard's indexes when they are first needed: once, and as a rule in one read. */
#include "dataset/packed/shards.h"

enum {
    NEIGHBOURS =
        8 /* fields whose indexes come together, since a sample's are all needed as a rule */
};

static shl_status load(shl_shards *d, size_t shard, size_t column, shl_access *access,
                       shl_error *error) {
    shl_input input = shl_shards_input(d, shard, access);
    shl_index *index;
    SHL_TRY(shl_index_load(&input, &d->manifest, shard, column, &index, error));
    atomic_store(shl_shards_entry(d, shard, column), index);
    return SHL_OK;
}

/* Gives the access a haul with these columns' indexes, unless they lie far apart. */
static shl_status read_together(shl_shards *d, size_t shard, shl_range columns, shl_access *access,
                                shl_read_set *haul, shl_error *error) {
    shl_store *store = shl_shards_input(d, shard, access).store;
    shl_range span = {UINT64_MAX, 0};
    uint64_t wanted = 0;
    for (size_t c = columns.begin; c < columns.end; c++) {
        shl_range ranges[3];
        shl_index_ranges(&d->manifest, shard, c, ranges);
        for (const shl_range *r = ranges; r < ranges + SHL_COUNT(ranges); r++)
            if (r->begin < r->end) {
                span = (shl_range){SHL_MIN(span.begin, r->begin), SHL_MAX(span.end, r->end)};
                wanted += r->end - r->begin;
            }
    }
    if (span.end - span.begin > wanted + wanted / 4 + (1 << 16))
        return SHL_OK;
    shl_reads_note(&haul->reads, (shl_read){store, shard, span.begin, span.end - span.begin});
    haul->capacity = span.end - span.begin + 2 * (size_t)SHL_PAGE;
    if (!(haul->memory = shl_pages_allocate(haul->capacity)))
        return SHL_FAIL_MEMORY(error);
    shl_read_set_merge(haul);
    access->haul = haul;
    shl_read piece;
    while (shl_read_set_take(haul, &piece, &(size_t){0}))
        SHL_TRY(shl_store_read(&piece, access->is_fresh, &access->meter, error));
    return SHL_OK;
}

static shl_status load_with_neighbours(shl_shards *d, size_t shard, size_t column,
                                       shl_access *access, shl_error *error) {
    size_t fields = d->dataset.info.field_count, first = column - column % NEIGHBOURS;
    shl_range columns = column < fields ? (shl_range){first, SHL_MIN(first + NEIGHBOURS, fields)}
                                        : (shl_range){column, column + 1};
    shl_read_set haul = {0};
    shl_status status = read_together(d, shard, columns, access, &haul, error);
    if (status == SHL_OK)
        status = load(d, shard, column, access, error);
    for (size_t c = columns.begin; status == SHL_OK && access->haul && c < columns.end; c++)
        if (!atomic_load(shl_shards_entry(d, shard, c)))
            load(d, shard, c, access, NULL); /* its fault shows if it is needed */
    access->haul = NULL;
    shl_pages_free(haul.memory, haul.capacity);
    shl_bytes_free(&haul.reads);
    return status;
}

static shl_status load_from_anywhere(shl_shards *d, size_t shard, size_t column, shl_access *access,
                                     shl_error *error) {
    shl_access plain = {.meter = access->meter, .pages = access->pages};
    shl_status status = load_with_neighbours(d, shard, column, &plain, error);
    plain.is_fresh = true;
    if (shl_shards_may_blame_cache(d, status))
        status = load(d, shard, column, &plain, error);
    access->meter = plain.meter;
    access->pages = plain.pages;
    return status;
}

shl_status shl_shards_index(shl_shards *d, size_t shard, size_t column, shl_access *access,
                            const shl_index **index, shl_error *error) {
    if ((*index = atomic_load(shl_shards_entry(d, shard, column))))
        return SHL_OK;
    shl_index_gate *gate = &d->gates[shard];
    shl_status status = SHL_OK;
    pthread_mutex_lock(&gate->lock);
    if (!atomic_load(shl_shards_entry(d, shard, column))) {
        status = access->is_dry && gate->has_failed
                     ? SHL_FAIL(error, SHL_ERR_IO, "its index could not be read")
                     : load_from_anywhere(d, shard, column, access, error);
        gate->has_failed = status == SHL_ERR_IO;
    }
    pthread_mutex_unlock(&gate->lock);
    *index = atomic_load(shl_shards_entry(d, shard, column));
    return status;
}

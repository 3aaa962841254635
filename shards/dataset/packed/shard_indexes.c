/* Loads a shard's indexes when they are first needed: once, and as a rule in one read. */
#include "dataset/packed/shards.h"

enum {
    NEIGHBOURS =
        8 /* fields whose indexes come together, since a sample's are all needed as a rule */
};

static shl_status load(shl_shards *d, size_t shard, size_t column, shl_io *io, shl_error *error) {
    shl_input input = shl_shards_input(d, shard, io);
    shl_index *index;
    SHL_TRY(shl_index_load(&input, &d->manifest, shard, column, &index, error));
    atomic_store(shl_shards_entry(d, shard, column), index);
    return SHL_OK;
}

/* Gives the context a read set with these columns' indexes, unless they are large or far apart. */
static shl_status read_together(shl_shards *d, size_t shard, shl_range columns, shl_io *io,
                                shl_read_set *set, shl_error *error) {
    shl_source *source = shl_shards_input(d, shard, io).source;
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
    if (span.end - span.begin > SHL_MIN(wanted + wanted / 4 + (1 << 16), SHL_INDEX_SCRATCH / 2))
        return SHL_OK;
    shl_reads_note(&set->reads, (shl_read){source, span.begin, span.end - span.begin});
    set->capacity = span.end - span.begin + 2 * (size_t)SHL_PAGE;
    if (!(set->memory = shl_pages_allocate(set->capacity)))
        return SHL_FAIL_MEMORY(error);
    shl_read_set_merge(set);
    io->mode.prefetched = set;
    shl_read piece;
    while (shl_read_set_take(set, &piece, &(size_t){0}))
        SHL_TRY(shl_input_read_piece(&piece, io, error));
    return SHL_OK;
}

static shl_status load_with_neighbours(shl_shards *d, size_t shard, size_t column, shl_io *io,
                                       shl_error *error) {
    size_t fields = d->dataset.info.field_count, first = column - column % NEIGHBOURS;
    shl_range columns = column < fields ? (shl_range){first, SHL_MIN(first + NEIGHBOURS, fields)}
                                        : (shl_range){column, column + 1};
    shl_read_set set = {0};
    shl_status status = read_together(d, shard, columns, io, &set, error);
    if (status == SHL_OK)
        status = load(d, shard, column, io, error);
    for (size_t c = columns.begin; status == SHL_OK && io->mode.prefetched && c < columns.end; c++)
        if (!atomic_load(shl_shards_entry(d, shard, c)))
            load(d, shard, c, io, NULL); /* its fault shows if it is needed */
    shl_pages_free(set.memory, set.capacity);
    shl_bytes_free(&set.reads);
    return status;
}

/* Also in a dry run, and apart from what was prefetched. */
static shl_status load_now(shl_shards *d, size_t shard, size_t column, shl_io *io,
                           shl_error *error) {
    shl_io_mode before = io->mode;
    io->mode = (shl_io_mode){.bypasses_caches = before.bypasses_caches};
    shl_status status =
        (before.bypasses_caches ? load : load_with_neighbours)(d, shard, column, io, error);
    io->mode = before;
    return status;
}

shl_status shl_shards_index(shl_shards *d, size_t shard, size_t column, shl_io *io,
                            const shl_index **index, shl_error *error) {
    if ((*index = atomic_load(shl_shards_entry(d, shard, column))))
        return SHL_OK;
    shl_index_gate *gate = &d->gates[shard];
    shl_status status = SHL_OK;
    pthread_mutex_lock(&gate->lock);
    if (!atomic_load(shl_shards_entry(d, shard, column))) {
        status = io->mode.is_dry && gate->has_failed
                     ? SHL_FAIL(error, SHL_ERR_IO, "its index could not be read")
                     : load_now(d, shard, column, io, error);
        gate->has_failed = status == SHL_ERR_IO;
    }
    pthread_mutex_unlock(&gate->lock);
    *index = atomic_load(shl_shards_entry(d, shard, column));
    return status;
}

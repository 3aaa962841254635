/* The shared cache as a source: it cuts reads into parts, and reads from the next source those that
 * no owner has served. */
#include <math.h>

#include "shared/cache.h"

typedef struct layer {
    shl_source source; /* first */
    shl_shared_cache *cache;
    uint64_t address;
} layer;

/* A thread in a single read may hold a lock that a caller needs, who then neither polls nor counts
 * as waiting. */
static const double longest_single_read = 10;

static const shl_source_kind kind;

static void open_layer(shl_source *source) {
    source->limits.alignment = 1;
}

static void close_layer(shl_source *source) {
    shl_shared_cache_drop(((layer *)source)->cache);
}

static void cut(const shl_read *read, size_t number, shl_bytes *parts) {
    const layer *l = (const layer *)read->source;
    const shl_extents *e = &l->cache->extents;
    int rank = shl_messenger_get_info(l->cache->messenger)->rank;
    for (uint64_t done = 0, size; done < read->size; done += size) {
        uint64_t address = l->address + read->offset + done;
        int distance = (shl_extents_owner(e, address) - rank + e->world) % e->world;
        bool is_refused = l->cache->is_refused[address / e->size];
        size = SHL_MIN(read->size - done, e->size - address % e->size);
        size = distance && !is_refused ? SHL_MIN(size, SHL_LARGEST_PART) : size;
        shl_part part = {address, size,     read->memory + done,
                         number,  distance, is_refused ? SHL_PART_MISSED : SHL_PART_WANTED};
        shl_bytes_put(parts, &part, sizeof part);
    }
}

/* Of a read that was served in part. Missed parts that are neighbours are read together. */
static bool read_rest(const shl_read *read, const shl_part *first, const shl_part *end,
                      const shl_part **next, shl_io *io) {
    uint64_t size = 0;
    for (*next = first; *next < end && (*next)->state != SHL_PART_SERVED &&
                        (*next)->read == first->read && (*next)->memory == first->memory + size;
         ++*next)
        size += (*next)->size;
    uint64_t offset = read->offset + (uint64_t)(first->memory - read->memory);
    return shl_source_read(&(shl_read){read->source->next, offset, size, first->memory}, io,
                           NULL) == SHL_OK;
}

static void fetch(const shl_read *reads, size_t count, bool *is_read, double until, shl_io *io) {
    shl_shared_cache *c = ((const layer *)reads->source)->cache;
    if (c->is_retired || shl_shared_cache_is_forked(c))
        return;
    shl_bytes list = {0};
    for (size_t i = 0; i < count; i++)
        if (shl_shared_layer_cache(reads[i].source) == c)
            cut(&reads[i], i, &list);
    shl_part *parts = (shl_part *)list.data;
    size_t part_count = list.failed ? 0 : list.size / sizeof *parts;
    if (part_count) {
        shl_messenger_count_waiter(c->messenger, !io->is_ahead);
        shl_parts_fetch(c, parts, part_count, until, io);
        shl_messenger_count_waiter(c->messenger, -!io->is_ahead);
    }
    for (size_t i = 0; i < part_count; i++)
        is_read[parts[i].read] |= parts[i].state == SHL_PART_SERVED;
    for (const shl_part *p = parts, *next; part_count && p < parts + part_count; p = next) {
        next = p + 1;
        if (p->state != SHL_PART_SERVED && is_read[p->read])
            is_read[p->read] = !shl_io_is_halted(io) &&
                               read_rest(&reads[p->read], p, parts + part_count, &next, io);
    }
    shl_bytes_free(&list);
}

static void read_many(const shl_read *reads, size_t count, bool *is_read, shl_io *io) {
    fetch(reads, count, is_read, INFINITY, io);
}

static shl_status read_one(const shl_read *read, shl_io *io, shl_error *error) {
    bool is_read = false;
    if (!io->mode.bypasses_caches && !io->mode.is_left_over)
        fetch(read, 1, &is_read, shl_now() + longest_single_read, io);
    shl_read inner = {read->source->next, read->offset, read->size, read->memory};
    return is_read ? SHL_OK : shl_source_read(&inner, io, error);
}

static const shl_source_kind kind = {.size = sizeof(layer),
                                     .open = open_layer,
                                     .read = read_one,
                                     .read_many = read_many,
                                     .close = close_layer};

shl_status shl_shared_layer_wrap(shl_source **source, shl_shared_cache *cache, uint64_t address,
                                 shl_error *error) {
    SHL_TRY(shl_source_wrap(source, &kind, error));
    ((layer *)*source)->cache = cache;
    ((layer *)*source)->address = address;
    cache->references++;
    if (cache->extents.room >= shl_extents_share(&cache->extents))
        (*source)->limits.merge_gap = 0; /* a further range costs next to nothing */
    return SHL_OK;
}

shl_shared_cache *shl_shared_layer_cache(const shl_source *source) {
    return source->kind == &kind ? ((const layer *)source)->cache : NULL;
}

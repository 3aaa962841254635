/* The layer of the cache folder: it reads from the next source the pages that its store lacks. */
#include <string.h>

#include "source/layers.h"

typedef struct page_cache {
    shl_source source; /* first */
    shl_page_store *store;
    uint64_t first_page;
} page_cache;

static void open_layer(shl_source *source) {
    source->limits.alignment = SHL_PAGE;
}

/* From a missing page to the last one before a run of present ones that is worth a further read. */
static size_t end_of_miss(const shl_source *next, const bool *is_missing, size_t begin,
                          size_t count) {
    size_t end = begin + 1;
    for (size_t i = end; i < count && i - end < next->limits.merge_gap / SHL_PAGE; i++)
        end = is_missing[i] ? i + 1 : end;
    return end;
}

static shl_status read_pages(const shl_read *read, shl_io *io, shl_error *error) {
    const page_cache *cache = (const page_cache *)read->source;
    shl_source *next = read->source->next;
    uint64_t first = cache->first_page + read->offset / SHL_PAGE;
    size_t count = read->size / SHL_PAGE;
    bool is_missing[SHL_MOST_PAGES];
    if (io->mode.bypasses_caches)
        memset(is_missing, true, count);
    else
        shl_page_store_get(cache->store, (shl_pages){first, count, read->memory}, is_missing);
    for (size_t begin = 0, end; begin < count; begin = end) {
        end = is_missing[begin] ? end_of_miss(next, is_missing, begin, count) : begin + 1;
        if (!is_missing[begin]) {
            io->statistics.traffic.cache_bytes += SHL_PAGE;
            continue;
        }
        shl_pages pages = {first + begin, end - begin, read->memory + begin * SHL_PAGE};
        shl_read miss = {next, read->offset + begin * SHL_PAGE, pages.count * SHL_PAGE,
                         pages.memory};
        shl_bytes *unconfirmed = io->mode.unconfirmed;
        io->mode.unconfirmed = NULL; /* other jobs will trust these pages */
        shl_status status = shl_source_read_aligned(&miss, io, error);
        io->mode.unconfirmed = unconfirmed;
        SHL_TRY(status);
        if (io->mode.bypasses_caches)
            shl_page_store_compare(cache->store, pages, is_missing);
        shl_page_store_put(cache->store, pages, is_missing + begin);
    }
    return SHL_OK;
}

shl_status shl_page_cache_wrap(shl_source **source, shl_page_store *store, uint64_t first_page,
                               shl_error *error) {
    static const shl_source_kind kind = {
        .size = sizeof(page_cache), .open = open_layer, .read = read_pages};
    SHL_TRY(shl_source_wrap(source, &kind, error));
    ((page_cache *)*source)->store = store;
    ((page_cache *)*source)->first_page = first_page;
    return SHL_OK;
}

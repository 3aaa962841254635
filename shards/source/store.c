/* Reading from the source, and through the cache. */
#include "source/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/size.h"

enum {
    UNWATCHED_BYTES = 1 << 18 /* between two probes, each of which costs two calls to the kernel */
};

shl_status shl_store_init(shl_store *store, size_t files, shl_locator locate, void *context,
                          shl_error *error) {
    *store = (shl_store){.file_count = files, .retries = SHL_RETRIES};
    return shl_descriptors_init(&store->descriptors, files, locate, context, error);
}

void shl_store_free(shl_store *store) {
    shl_descriptors_free(&store->descriptors);
    shl_page_store_close(store->cache);
    free(store->first_pages);
}

shl_status shl_store_configure(shl_store *store, const shl_storage_options *o, uint64_t key,
                               shl_error *error) {
    if (o->cache) {
        free(store->first_pages);
        store->first_pages = calloc(store->file_count + 1, sizeof *store->first_pages);
        if (!store->first_pages)
            return SHL_FAIL_MEMORY(error);
        for (size_t file = 0; file < store->file_count; file++)
            store->first_pages[file + 1] =
                store->first_pages[file] + shl_divide_up(shl_store_size(store, file), SHL_PAGE);
        SHL_TRY(shl_page_store_open(o->cache, o->cache_size, key, &store->cache, error));
    }
    store->retries = o->retries;
    store->descriptors.is_direct = o->direct != 0;
    store->is_paged = o->direct || store->cache;
    return SHL_OK;
}

void shl_traffic_add(shl_traffic *sum, const shl_traffic *part) {
    sum->opens += part->opens;
    sum->reads += part->reads;
    sum->bytes += part->bytes;
    sum->retries += part->retries;
    sum->cache_bytes += part->cache_bytes;
    sum->memory_hits += part->memory_hits;
}

/* The last bytes of a read may lie past the file's end. */
static shl_status try_source(const shl_read *read, uint64_t least, shl_meter *meter,
                             shl_error *error) {
    shl_descriptors *descriptors = &read->store->descriptors;
    shl_lease lease;
    shl_status status = shl_descriptors_lease(descriptors, read->file, &lease, error);
    meter->traffic.opens += lease.is_new && !read->store->is_copy;
    SHL_TRY(status);
    status = shl_try_read_at(lease.fd, read->memory, least, lease.is_direct ? read->size : least,
                             read->offset, error);
    shl_descriptors_give_back(descriptors, lease, status == SHL_ERR_IO);
    if (status == SHL_ERR_IO && errno == EINVAL && lease.is_direct) {
        descriptors->is_direct = false; /* some file systems refuse it only now */
        return SHL_END;
    }
    return status;
}

static shl_status read_source(const shl_read *read, shl_meter *meter, shl_error *error) {
    const shl_store *store = read->store;
    uint64_t least = read->size;
    if (store->is_paged)
        least = SHL_MIN(least, shl_store_size(store, read->file) - read->offset);
    for (int tries = 0;; meter->traffic.retries++) {
        shl_status status;
        do
            status = try_source(read, least, meter, error);
        while (status == SHL_END);
        if (status == SHL_OK)
            break;
        if (status != SHL_ERR_IO || !shl_should_retry(errno, &tries, store->retries, meter->halted))
            return status;
    }
    memset(read->memory + least, 0, read->size - least);
    meter->traffic.reads += !store->is_copy;
    *(store->is_copy ? &meter->traffic.cache_bytes : &meter->traffic.bytes) += least;
    return SHL_OK;
}

/* From a missing page to the last one before a long run of present ones. */
static size_t end_of_miss(const bool *is_missing, size_t begin, size_t count) {
    size_t end = begin + 1;
    for (size_t i = end; i < count && i - end < SHL_LARGEST_GAP / SHL_PAGE; i++)
        end = is_missing[i] ? i + 1 : end;
    return end;
}

static shl_status read_cached(const shl_read *read, bool is_fresh, shl_meter *meter,
                              shl_error *error) {
    shl_page_store *cache = read->store->cache;
    uint64_t first = read->store->first_pages[read->file] + read->offset / SHL_PAGE;
    size_t count = read->size / SHL_PAGE;
    bool is_missing[SHL_MOST_PAGES];
    if (is_fresh)
        memset(is_missing, true, count);
    else
        shl_page_store_get(cache, (shl_pages){first, count, read->memory}, is_missing);
    for (size_t begin = 0, end; begin < count; begin = end) {
        end = is_missing[begin] ? end_of_miss(is_missing, begin, count) : begin + 1;
        if (!is_missing[begin]) {
            meter->traffic.cache_bytes += SHL_PAGE;
            continue;
        }
        shl_pages pages = {first + begin, end - begin, read->memory + begin * SHL_PAGE};
        SHL_TRY(read_source(&(shl_read){read->store, read->file, read->offset + begin * SHL_PAGE,
                                        pages.count * SHL_PAGE, pages.memory},
                            meter, error));
        if (is_fresh)
            shl_page_store_compare(cache, pages, is_missing);
        shl_page_store_put(cache, pages, is_missing + begin);
    }
    return SHL_OK;
}

/* Unlike a clock, this does not take a thread that lost its CPU for one that waited. */
static long count_sleeps(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

shl_status shl_store_read(const shl_read *read, bool is_fresh, shl_meter *meter, shl_error *error) {
    uint64_t weight = SHL_MAX(read->size, SHL_PAGE);
    bool is_watched = weight >= meter->unwatched;
    long sleeps = is_watched ? count_sleeps() : 0;
    shl_status status = read->store->cache ? read_cached(read, is_fresh, meter, error)
                                           : read_source(read, meter, error);
    if (!is_watched) {
        meter->unwatched -= (unsigned)weight;
        return status;
    }
    bool has_waited = count_sleeps() != sleeps;
    meter->probes++;
    meter->waits += has_waited;
    meter->unwatched = has_waited ? 0 : UNWATCHED_BYTES;
    return status;
}

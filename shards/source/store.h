/* A dataset's files as bytes: from this node's cache, or else from their source, with retries. Any
 * thread may read at any time, each with a meter of its own. Messages leave names to the caller. */
#pragma once

#include "source/descriptors.h"
#include "source/page_store.h"

enum {
    SHL_LARGEST_GAP = 1 << 20 /* takes about as long to transfer as a further read to start */
};

typedef struct shl_store {
    shl_descriptors descriptors;
    size_t file_count;
    int retries;
    bool is_copy;  /* of the source, on this node: its reads count as the cache's */
    bool is_paged; /* it reads whole pages, into aligned memory */
    shl_page_store *cache;
    uint64_t *first_pages; /* per file, with a cache */
} shl_store;

/* What one thread's reads have come to. All zero is a new one. */
typedef struct shl_meter {
    shl_traffic traffic;
    uint64_t probes, waits;    /* reads that were watched, and those of them that had to wait */
    unsigned unwatched;        /* bytes, roughly, that may pass before the next is */
    const atomic_bool *halted; /* unless NULL, nothing is retried while it is set */
} shl_meter;

/* Some bytes of one file, and where they go. */
typedef struct shl_read {
    shl_store *store;
    size_t file;
    uint64_t offset, size;
    uint8_t *memory;
} shl_read;

/* Then set the descriptors' sizes. Free it also if this fails. */
shl_status shl_store_init(shl_store *store, size_t files, shl_locator locate, void *context,
                          shl_error *error);
void shl_store_free(shl_store *store);

/* Before any read. `key` changes whenever the files' bytes do. */
shl_status shl_store_configure(shl_store *store, const shl_storage_options *options, uint64_t key,
                               shl_error *error);

/* In a paged store the read is aligned, of up to SHL_MOST_PAGES, and starts within the file; zeros
 * follow the file's end. `is_fresh` goes past the cache, and corrects it. */
shl_status shl_store_read(const shl_read *read, bool is_fresh, shl_meter *meter, shl_error *error);

static inline uint64_t shl_store_size(const shl_store *store, size_t file) {
    return store->descriptors.sizes[file];
}

void shl_traffic_add(shl_traffic *sum, const shl_traffic *part);

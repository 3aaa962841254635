/* Keeps a dataset's pages on this node, for all processes and threads. Nothing that it holds is
 * trusted before its checksum, so no kill, crash or rival writer can make it wrong; and no failure
 * of its own fails a read. */
#pragma once

#include "source/io.h"

enum {
    SHL_MOST_PAGES = SHL_LARGEST_READ / SHL_PAGE /* in one call */
};

typedef struct shl_page_store shl_page_store;

/* Consecutive pages, numbered through all files of the dataset. */
typedef struct shl_pages {
    uint64_t first;
    size_t count;
    uint8_t *memory;
} shl_pages;

/* `key` names the dataset's bytes. It gives NULL and SHL_OK if the disk is full already. */
shl_status shl_page_store_open(const char *folder, uint64_t limit, uint64_t key,
                               shl_page_store **store, shl_error *error);
void shl_page_store_close(shl_page_store *store);

/* Reads those that it has, and says of each whether it is missing. */
void shl_page_store_get(shl_page_store *store, shl_pages pages, bool *is_missing);

/* Says of each page whether the cache has none, or another. */
void shl_page_store_compare(shl_page_store *store, shl_pages pages, bool *is_missing);

/* Keeps the missing ones, if there is room. */
void shl_page_store_put(shl_page_store *store, shl_pages pages, const bool *is_missing);

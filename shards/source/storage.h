/* A dataset's sources by number, and what they share. */
#pragma once

#include "source/layers.h"

/* It must stay where it is once it is used. */
typedef struct shl_storage {
    shl_descriptors descriptors; /* also for sources that are not among these */
    shl_source **sources;
    size_t count;
    shl_page_store *pages; /* or NULL */
    uint64_t key;          /* once it is configured */
} shl_storage;

shl_storage shl_storage_make(void);
void shl_storage_free(shl_storage *storage);

/* Makes room for so many sources, once. */
shl_status shl_storage_reserve(shl_storage *storage, size_t count, shl_error *error);

/* Adds the next of them, and touches no storage. */
shl_status shl_storage_add(shl_storage *storage, const char *address, const shl_identity *expected,
                           shl_error *error);

/* Once, while nothing reads. `key` changes whenever the sources' bytes do. */
shl_status shl_storage_configure(shl_storage *storage, const shl_storage_options *options,
                                 uint64_t key, shl_error *error);

static inline shl_source *shl_storage_origin(const shl_storage *storage, size_t number) {
    return shl_source_origin(storage->sources[number]);
}

/* Takes all layers away again. */
void shl_storage_unwrap(shl_storage *storage);

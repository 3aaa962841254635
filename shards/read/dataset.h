/* An open dataset, as the rest of the library sees it. Any thread may use it at any time. */
#pragma once

#include <stdatomic.h>

#include "read/descriptors.h"
#include "read/index.h"

struct shl_dataset {
    atomic_size_t references;
    char *folder;
    shl_bytes encoded; /* the manifest's file */
    shl_manifest manifest;
    shl_dataset_info info;
    uint64_t *first_ids; /* per shard, and the sample count */
    shl_descriptors descriptors;
    _Atomic(shl_index *) *indexes; /* [shard][column], each loaded when first needed */
};

/* Adds a reference, which shl_dataset_close drops. */
shl_dataset *shl_dataset_retain(shl_dataset *dataset);

shl_status shl_dataset_find(const shl_dataset *dataset, const char *field, size_t *column,
                            shl_error *error);

/* shl_dataset_read by column number, for an id in range. */
shl_status shl_dataset_load(shl_dataset *dataset, uint64_t id, size_t column, void *buffer,
                            size_t capacity, size_t *size, shl_error *error);

/* Puts the file, the sample and its name before a message. */
void shl_dataset_blame(shl_dataset *dataset, uint64_t id, shl_error *error);

/* A dataset of shards. */
#pragma once

#include "dataset/dataset.h"
#include "dataset/packed/index.h"

typedef struct shl_index_gate {
    pthread_mutex_t lock; /* held while the shard's indexes are loaded */
    bool has_failed;      /* dry runs then leave it to a load, or each would wait out its retries */
} shl_index_gate;

typedef struct shl_shards {
    shl_dataset dataset; /* first */
    char *folder;        /* as it is whatever the working directory has become */
    shl_bytes encoded;   /* the manifest's file */
    shl_manifest manifest;
    uint64_t *first_ids; /* per shard, and the sample count */
    shl_store store;
    _Atomic(shl_index *) *indexes; /* [shard][column], each loaded when first needed */
    shl_index_gate *gates;         /* per shard */

    /* Where `shardline stage` has put some or all shards into the cache folder. */
    char *copy_folder;
    shl_store copy;
    bool *is_copied; /* per shard */
} shl_shards;

static inline shl_input shl_shards_input(shl_shards *d, size_t shard, shl_access *access) {
    bool takes_copy = d->is_copied && d->is_copied[shard] && !access->is_fresh;
    return (shl_input){-1, takes_copy ? &d->copy : &d->store, shard, access};
}

/* Whether a read that failed so could go better with a fresh access. */
static inline bool shl_shards_may_blame_cache(const shl_shards *d, shl_status status) {
    return status == SHL_ERR_DATA ? d->dataset.has_cache : status == SHL_ERR_IO && d->is_copied;
}

static inline _Atomic(shl_index *) *shl_shards_entry(const shl_shards *d, size_t shard,
                                                     size_t column) {
    return &d->indexes[shard * d->manifest.column_count + column];
}

/* It reads in a dry run too. */
shl_status shl_shards_index(shl_shards *shards, size_t shard, size_t column, shl_access *access,
                            const shl_index **index, shl_error *error);

shl_status shl_shards_open_reader(shl_dataset *dataset, bool for_loading, shl_reader **reader,
                                  shl_error *error);
void shl_shards_close_reader(shl_reader *reader);
shl_status shl_shards_load(shl_reader *reader, const shl_load *load, size_t *size,
                           shl_error *error);
void shl_shards_expect(const shl_dataset *dataset, uint64_t id, size_t column);
void shl_shards_blame(shl_dataset *dataset, uint64_t id, shl_error *error);
shl_status shl_shards_verify(shl_dataset *dataset, uint64_t shard, shl_error *error);

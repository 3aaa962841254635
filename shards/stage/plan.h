/* What `shardline stage` copies, and which way. Files travel in chunks. Each is read by one node,
 * and handed on round the ring of nodes for as long as the next one wants it. */
#pragma once

#include "dataset/packed/manifest.h"
#include "source/storage.h"

enum {
    SHL_STAGE_CHUNK_BYTES = 8 << 20
};

typedef struct shl_stage_item {
    const char *path, *name; /* of its source, without links; of its copy, within the folder */
    uint64_t size;
    uint64_t key;                   /* a shard's hash; or one of another file's path and times */
    uint64_t seconds, nanoseconds;  /* of its last change */
    uint64_t first_node, last_node; /* that want it */
} shl_stage_item;

typedef struct shl_stage_chunk {
    size_t item;
    uint64_t offset, size;
    uint64_t hops;
} shl_stage_chunk;

/* All zero is empty. */
typedef struct shl_stage_plan {
    shl_bytes list;          /* as one rank sends it to the others */
    shl_stage_item manifest; /* without a name, unless the items are shards */
    const void *manifest_bytes;
    shl_stage_item *items; /* by name */
    size_t count;
    shl_storage storage;

    shl_bytes chunks;
    uint64_t *starts; /* per node, of the chunks that it reads; then their count */
    uint64_t nodes, rounds, most_hops;
} shl_stage_plan;

typedef struct shl_stage_request {
    const char *const *paths;
    size_t path_count;
    uint64_t nodes;
    bool in_parts;         /* each node wants what the local shuffle gives it, */
    uint64_t global_batch; /* at this batch; or with 0, an even share */
} shl_stage_request;

/* Makes `list`, on one rank. */
shl_status shl_stage_plan_list(shl_stage_plan *plan, const shl_stage_request *request,
                               shl_error *error);

/* Makes the items of it, on all. */
shl_status shl_stage_plan_unpack(shl_stage_plan *plan, shl_error *error);

/* Makes the chunks of the items that some node lacks. */
shl_status shl_stage_plan_route(shl_stage_plan *plan, const bool *is_lacking, uint64_t nodes,
                                shl_error *error);

/* The chunk that this node has after so many hops of a round, or NULL. */
const shl_stage_chunk *shl_stage_plan_chunk(const shl_stage_plan *plan, uint64_t round,
                                            uint64_t node, uint64_t hops);

/* The item or manifest of this name, or NULL. */
const shl_stage_item *shl_stage_plan_find(const shl_stage_plan *plan, const char *name);

/* Of the items, on the ranks that read. */
shl_status shl_stage_plan_open_sources(shl_stage_plan *plan, shl_error *error);

/* Any thread. Fails if its source is a file without a hash, and has changed. */
shl_status shl_stage_plan_read(const shl_stage_plan *plan, const shl_stage_chunk *chunk, shl_io *io,
                               uint8_t *to, shl_error *error);

static inline bool shl_stage_plan_has_shards(const shl_stage_plan *plan) {
    return plan->manifest.name != NULL;
}

static inline bool shl_stage_item_is_for(const shl_stage_item *item, uint64_t node) {
    return item->first_node <= node && node <= item->last_node;
}

void shl_stage_plan_free(shl_stage_plan *plan);

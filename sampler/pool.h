/* The samples that a sampler draws from: all, or a subset, or one side of a split. They are its
 * members, numbered from 0, part after part. */
#pragma once

#include <stdbool.h>

#include "sampler/permutation.h"
#include "shardline.h"

/* One of several joined datasets; or all samples, or the subset. */
typedef struct shl_pool_part {
    uint64_t first_entry;           /* an id, or a place in the subset */
    uint64_t first_member, members; /* that come from it */
    uint64_t skipped;               /* places of `split` that go to the other side */
    shl_permutation split;
} shl_pool_part;

typedef struct shl_sample_pool {
    uint64_t members;
    bool is_split;
    uint64_t *subset; /* or NULL */
    shl_pool_part *parts;
    size_t part_count;
} shl_sample_pool;

/* `pool` starts as zeros; free it also if this fails. */
shl_status shl_sample_pool_init(shl_sample_pool *pool, uint64_t samples,
                                const shl_sampler_options *options, shl_error *error);
void shl_sample_pool_free(shl_sample_pool *pool);

/* Numbers the members in the order of their ids. A split then takes a table, as a subset does. */
shl_status shl_sample_pool_sort(shl_sample_pool *pool, shl_error *error);

uint64_t shl_sample_pool_id(const shl_sample_pool *pool, uint64_t member);

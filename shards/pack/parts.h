/* `pack` makes each shard a part of its own, and notes beside it what it holds. A later run, on any
 * number of ranks, keeps the parts that it would make the same. */
#pragma once

#include "write/staging.h"

typedef struct shl_pack_totals {
    uint64_t source_bytes, untiled, dim;
} shl_pack_totals;

typedef struct shl_part {
    uint64_t key;        /* a hash of all that decides about every sample */
    uint64_t begin, end; /* positions in the shuffle; the first is the part's number */
    uint64_t stamp;      /* the sum of its samples' stamps */
    shl_pack_totals totals;
} shl_part;

/* After the part is complete. `skipped` has a name and a message for each sample that it lacks. */
shl_status shl_part_write(const char *folder, const shl_part *part, const shl_bytes *skipped,
                          shl_error *error);

/* Adds to `skipped`, which may be NULL. */
shl_status shl_part_read(const char *folder, uint64_t begin, shl_part *part, shl_bytes *skipped,
                         shl_error *error);

/* Adds the complete parts with this key, as shl_part, in their order and without overlaps. */
shl_status shl_parts_find(const char *folder, uint64_t key, shl_bytes *parts, size_t *others,
                          shl_error *error);

/* Makes the dataset of the parts that lead from position 0 to `count`, and adds up their totals. */
shl_status shl_parts_publish(shl_claim *claim, const char *folder, uint64_t key, uint64_t count,
                             shl_pack_totals *totals, shl_error *error);

/* Stands in for all other ranks of a simulated job, and answers at once from the source. */
#pragma once

#include "shared/cache.h"

/* All zero, but for the cache once there is one. */
typedef struct other_ranks {
    const shl_shared_cache *cache;
    uint64_t peers, question_bytes;
    bool was_asked[1 << 16];
    void *answers[SHL_MOST_TRANSFERS + 1]; /* by their tags */
} other_ranks;

shl_messages other_ranks_messages(other_ranks *others);

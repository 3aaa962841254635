/* How a dataset's bytes are shared out. Its sources lie end to end, each from the start of a page.
 * That range is cut into equal extents, which the ranks own in turn. */
#pragma once

#include "source/source.h"

typedef struct shl_extents {
    uint64_t total, size, count; /* bytes of all; of one; and their number */
    uint64_t room;               /* for so many of them on each rank */
    int world;
} shl_extents;

/* For `bytes` of room on each rank. */
shl_extents shl_extents_make(uint64_t total, size_t sources, int world, uint64_t bytes);

static inline int shl_extents_owner(const shl_extents *e, uint64_t address) {
    return (int)(address / e->size % (uint64_t)e->world);
}

/* The most extents that a rank owns. */
static inline uint64_t shl_extents_share(const shl_extents *e) {
    return shl_divide_up(e->count, (uint64_t)e->world);
}

/* A source, and where it starts. */
typedef struct shl_placed_source {
    uint64_t address;
    shl_source *source;
} shl_placed_source;

/* The samples that `pack` has left out: the first on the terminal, and all in a CSV file. */
#pragma once

#include "comm/group.h"

/* All zero is empty. */
typedef struct pack_skipped {
    uint64_t count; /* over all ranks */
    shl_bytes csv;  /* on rank 0 */
} pack_skipped;

/* Collective. Takes each rank's pairs of a name and a message, and empties them. */
shl_status pack_skipped_gather(pack_skipped *skipped, shl_group *group, shl_bytes *pairs,
                               shl_error *error);

/* Collective, before the commit. */
shl_status pack_skipped_write(const pack_skipped *skipped, shl_group *group, const char *folder,
                              shl_error *error);

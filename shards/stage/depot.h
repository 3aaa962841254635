/* The folder on one node that a cargo is copied into. A file gets its name only once it is whole,
 * and a manifest comes last, so a kill leaves nothing that could be taken for data. */
#pragma once

#include "stage/cargo.h"

/* All zero is closed. */
typedef struct shl_depot {
    const shl_cargo *cargo;
    const char *folder;
    shl_path work;     /* a hidden folder within, for files on their way */
    int work_lock;     /* a descriptor of that, or 0 */
    uint64_t *missing; /* per item: bytes and one more, or 0 if the folder has it or needs it not */
} shl_depot;

/* Checks what the folder has already. `host` tells nodes apart, should they share it. Close it also
 * if this fails. */
shl_status shl_depot_open(shl_depot *depot, const shl_cargo *cargo, const char *folder,
                          uint64_t node, uint64_t host, shl_error *error);

/* Does nothing with a bale that is only passing. */
shl_status shl_depot_store(shl_depot *depot, const shl_bale *bale, const void *bytes,
                           shl_error *error);

/* Once all bales are stored. */
shl_status shl_depot_commit(shl_depot *depot, shl_error *error);

void shl_depot_close(shl_depot *depot);

/* The folder on one node that a cargo is copied into. A file gets its name only once it is whole,
 * and a manifest comes last, so a kill leaves nothing that could be taken for data. One job at a
 * time has a folder, but several of its nodes may.
 *
 * The calls come in this order, and the nodes meet after each of the first three. */
#pragma once

#include "stage/cargo.h"

/* All zero is closed. */
typedef struct shl_depot {
    const shl_cargo *cargo;
    const char *folder;
    uint64_t node;
    int descriptor;
    bool has_lock;
    uint64_t *missing; /* per item: bytes and one more, or 0 if the folder has it or needs it not */
    shl_bytes whole;   /* the numbers of items that wait to be finished */
} shl_depot;

/* Close it also if this fails. */
shl_status shl_depot_open(shl_depot *depot, const shl_cargo *cargo, const char *folder,
                          uint64_t node, shl_error *error);

/* Takes the folder, unless another has it. `token` is of this job and this try. */
shl_status shl_depot_try_to_lock(shl_depot *depot, uint64_t token, shl_error *error);
bool shl_depot_is_ours(const shl_depot *depot, uint64_t token);
void shl_depot_unlock(shl_depot *depot);

/* Removes the copies that are outdated or not wanted, and what killed runs left. */
shl_status shl_depot_clear(shl_depot *depot, shl_error *error);

/* Finds out whether the item is missing. It reads all of a shard. */
void shl_depot_check(shl_depot *depot, size_t item);

/* Does nothing with a bale that is only passing. */
shl_status shl_depot_store(shl_depot *depot, const shl_bale *bale, const void *bytes,
                           shl_error *error);

/* Checks and names the files that have become whole. */
shl_status shl_depot_finish(shl_depot *depot, shl_error *error);

/* Once all nodes have finished all. */
shl_status shl_depot_commit(shl_depot *depot, shl_error *error);

void shl_depot_close(shl_depot *depot);

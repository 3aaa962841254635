/* The folder on one node that staged files are copied into. A file gets its name only once it is
 * whole, and a manifest comes last, so a kill leaves nothing that could be taken for data. One job
 * at a time has a folder, but several of its nodes may.
 *
 * The calls come in this order, and the nodes meet after each of the first three. */
#pragma once

#include "stage/plan.h"

/* All zero is closed. */
typedef struct shl_stage_folder {
    const shl_stage_plan *plan;
    const char *path;
    uint64_t node;
    int descriptor;
    bool has_lock;
    uint64_t *missing; /* per item: bytes and one more, or 0 if the folder has it or needs it not */
    shl_bytes whole;   /* the numbers of items that wait to be finished */
} shl_stage_folder;

/* Close it also if this fails. */
shl_status shl_stage_folder_open(shl_stage_folder *folder, const shl_stage_plan *plan,
                                 const char *path, uint64_t node, shl_error *error);

/* Takes the folder, unless another has it. `token` is of this job and this try. */
shl_status shl_stage_folder_try_to_lock(shl_stage_folder *folder, uint64_t token, shl_error *error);
bool shl_stage_folder_is_ours(const shl_stage_folder *folder, uint64_t token);
void shl_stage_folder_unlock(shl_stage_folder *folder);

/* Removes the copies that are outdated or not wanted, and what killed runs left. */
shl_status shl_stage_folder_clear(shl_stage_folder *folder, shl_error *error);

/* Finds out whether the item is missing. It reads all of a shard. */
void shl_stage_folder_check(shl_stage_folder *folder, size_t item);

/* Does nothing with a chunk that is only passing. */
shl_status shl_stage_folder_store(shl_stage_folder *folder, const shl_stage_chunk *chunk,
                                  const void *bytes, shl_error *error);

/* Checks and names the files that have become whole. */
shl_status shl_stage_folder_finish(shl_stage_folder *folder, shl_error *error);

/* Once all nodes have finished all. */
shl_status shl_stage_folder_commit(shl_stage_folder *folder, shl_error *error);

void shl_stage_folder_close(shl_stage_folder *folder);

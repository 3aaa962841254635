/* The folder of a dataset that is being written.
 *
 * All ranks write into a hidden staging folder. A commit moves their shards out under names that
 * no present manifest uses, and then renames the new manifest into place. Whenever the process
 * dies, the folder so holds either the old dataset, if there was one, or the new. The staging
 * folder goes last: while it stands, it marks stray shards as ours to remove. */
#pragma once

#include "dataset/packed/manifest.h"

/* What rank 0 holds from open to close. */
typedef struct shl_claim {
    bool held;
    int lock;       /* a file in the staging folder */
    uint64_t token; /* written there: where locks fail, it shows that a rival has taken over */
    bool made_folder;
    bool moved_shards;
    bool published;
} shl_claim;

/* Refuses a folder that holds anything but a killed writer's leftovers or, with `overwrite`, a
 * dataset. Leaves an empty staging folder in it. Release the claim also if this fails. */
shl_status shl_staging_claim(shl_claim *claim, const char *folder, bool overwrite,
                             shl_error *error);

/* Removes what was not published. */
void shl_staging_release(shl_claim *claim, const char *folder);

shl_status shl_staging_shard_path(shl_path *path, const char *folder, int rank, size_t shard,
                                  shl_error *error);

/* The start of the paths of scratch files, which go with the claim. */
shl_status shl_staging_scratch_path(shl_path *path, const char *folder, uint64_t token,
                                    shl_error *error);

/* Where a list of the samples that were left out waits, to be published with the dataset. */
shl_status shl_staging_skipped_path(shl_path *path, const char *folder, shl_error *error);

/* Declares a rank's part complete. */
shl_status shl_staging_finish_part(const char *folder, int rank, const shl_manifest *manifest,
                                   shl_error *error);

/* Joins the finished parts into the dataset. */
shl_status shl_staging_publish(shl_claim *claim, const char *folder, int world, shl_error *error);

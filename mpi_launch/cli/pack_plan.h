/* What is left for each rank to pack, after what a killed run has finished. */
#pragma once

#include "comm/group.h"
#include "pack/pack.h"

/* Collective. Adds this rank's positions to `ranges`, as shl_range, and the samples that the kept
 * parts lack to rank 0's skipped ones. `*left` counts the positions of all ranks. */
shl_status pack_plan(shl_pack *pack, shl_claim *claim, shl_group *group, shl_bytes *ranges,
                     uint64_t *left, shl_error *error);

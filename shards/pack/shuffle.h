/* Which sample of the source comes at which position of the packed dataset. */
#pragma once

#include "pack/pack.h"
#include "sampler/permutation.h"

typedef struct shl_pack_shuffle {
    uint64_t count;
    bool keeps_order;
    shl_locality near;
    shl_permutation all; /* of the samples, or of their runs */
} shl_pack_shuffle;

shl_pack_shuffle shl_pack_shuffle_make(const shl_pack *pack);
uint64_t shl_pack_shuffle_at(const shl_pack_shuffle *shuffle, uint64_t position);

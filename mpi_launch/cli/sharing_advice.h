/* Whether a job that waits for storage would gain by a shared cache, or by a larger one. */
#pragma once

#include "base/error.h"
#include "ranks/group.h"

typedef struct sharing_facts {
    int world;
    uint64_t needed; /* bytes on each rank, for all the data */
    uint64_t memory; /* that a rank could spare */
} sharing_facts;

sharing_facts sharing_facts_find(const shl_group *group, const shl_dataset_info *dataset);

/* Appends a sentence to the text, after a space, and returns true; or else does neither. */
bool sharing_advise(const sharing_facts *facts, const shl_loader_info *loader, shl_error *text);

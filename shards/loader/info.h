/* What a loader tells of itself. */
#pragma once

#include "device/numa.h"
#include "shardline.h"

/* Its info, with what that points to. */
typedef struct shl_loader_report {
    shl_loader_info info;
    shl_error warning;
    shl_numa_binding numa;
} shl_loader_report;

/* Writes all that does not depend on the kinds of its fields, once the prefetcher is open. */
void shl_loader_describe(shl_loader *loader);

/* Writes again the part that a restore can change. */
void shl_loader_describe_order(shl_loader *loader);

/* What a container or a Slurm job allows this process, by cgroups of version 1 or 2. */
#pragma once

#include "shardline.h"

typedef struct shl_allowance {
    uint64_t memory;       /* bytes; UINT64_MAX without a limit */
    uint64_t memory_group; /* the same for a node's processes that share that limit */
    int cpus;              /* their worth of time, rounded up; INT_MAX without a quota */
} shl_allowance;

/* The tightest limits of the process's cgroup and those above it. `root` is "" but in tests. */
shl_allowance shl_allowance_find(const char *root);

typedef struct shl_expense {
    uint64_t bytes;
    const char *purpose; /* with the setting that lowers it */
} shl_expense;

uint64_t shl_expenses_sum(const shl_expense *expenses, size_t count);

/* Fails, with the sum written out, unless so many processes can each have all of that. */
shl_status shl_expenses_check(const shl_expense *expenses, size_t count, int processes,
                              uint64_t allowed, shl_error *error);

/* Statistics by name, for text, JSON and the page alike. */
#pragma once

#include "cli/cli.h"
#include "shardline_mpi.h"

enum {
    WORKER_STAGES = 6, /* these come first */
    STAGES = 8
};

const char *stage_name(int stage);

/* Of the workers' time, or for the later stages of the caller's. */
double stage_share(const shl_statistics *statistics, int stage, int workers);

json_t *stages_json(const shl_spread *spread);
void stages_print(const shl_spread *spread, int workers, uint64_t epoch);

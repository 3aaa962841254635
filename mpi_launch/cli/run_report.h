/* What `shardline run` reports: text as it goes, or one JSON object at the end. */
#pragma once

#include "cli/run_options.h"
#include "store/store.h"

/* What one rank measured in one epoch. */
typedef struct run_measures {
    uint64_t steps, samples, stored_bytes, skipped, gpu_decoded;
    shl_traffic traffic;
    double seconds;      /* up to the end of the barrier */
    double own_seconds;  /* up to its own last batch */
    double wait_seconds; /* inside shl_loader_next */
} run_measures;

typedef struct run_report {
    bool speaks, offers_to_gpu, has_cache;
    double step_seconds;
    json_t *json; /* NULL for text */
    uint64_t samples, steps;
    double seconds;
} run_report;

void run_report_start(run_report *report, const run_options *options, const shl_group_info *group,
                      const shl_dataset_info *dataset, const shl_loader_info *loader,
                      shl_progress from);

/* Collective. */
shl_status run_report_epoch(run_report *report, shl_group *group, uint64_t epoch, bool complete,
                            const run_measures *mine, shl_error *error);

/* Prints the JSON, if any, after a run whose `status` is SHL_OK; frees it in any case. */
shl_status run_report_finish(run_report *report, shl_status status, int signal, shl_error *error);

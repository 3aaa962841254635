/* shardline verify: checks every shard, shared out over ranks and threads. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/pipeline.h"
#include "base/size.h"
#include "base/thread.h"
#include "cli/data.h"
#include "cli/job.h"
#include "cli/progress.h"
#include "dataset/dataset.h"

typedef struct verification {
    data_options data;
    uint64_t workers;
    shl_dataset *dataset;
    uint64_t first, window; /* this rank's first shard, and the number of `results` */
    shl_error *results;
    shl_bytes faults;
    progress bar;
} verification;

static void check_shard(void *context, uint64_t item, int thread) {
    verification *v = context;
    shl_error *result = &v->results[item % v->window];
    result->status = shl_dataset_verify(v->dataset, v->first + item, result);
}

static shl_status note_result(void *context, uint64_t item, shl_error *error) {
    verification *v = context;
    const shl_error *result = &v->results[item % v->window];
    if (result->status == SHL_ERR_MEMORY)
        return shl_error_copy(error, result);
    if (result->status != SHL_OK)
        shl_bytes_put_text(&v->faults, result->message);
    progress_show(&v->bar, item + 1);
    return v->faults.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static shl_status check_share(verification *v, const shl_group_info *group, uint64_t shards,
                              shl_error *error) {
    uint64_t rank = (uint64_t)group->rank, world = (uint64_t)group->world;
    int threads = v->workers ? (int)v->workers : group->cpus;
    v->first = shl_share_start(shards, rank, world);
    v->window = 2 * (uint64_t)threads;
    v->results = calloc(v->window, sizeof *v->results);
    if (!v->results)
        return SHL_FAIL_MEMORY(error);
    uint64_t count = shl_share_start(shards, rank + 1, world) - v->first;
    v->bar = progress_start("verifying", "shards", count);
    shl_pipeline pipeline = {count,          shl_dataset_needs_caller(v->dataset) ? 0 : threads,
                             (int)v->window, v,
                             check_shard,    note_result};
    shl_status status = shl_pipeline_run(&pipeline, error);
    progress_clear(&v->bar);
    return status;
}

static shl_status verify(shl_group *group, void *context, shl_error *error) {
    verification *v = context;
    SHL_TRY(data_open(&v->data, group, &v->dataset, error));
    const shl_dataset_info *info = shl_dataset_get_info(v->dataset);
    shl_status status = check_share(v, &group->info, info->shards, error);
    SHL_TRY(shl_group_agree(group, status, "finish verifying", error));
    uint64_t damaged = 0;
    SHL_TRY(job_print_lines(group, "", &v->faults, &damaged, error));
    if (damaged)
        return SHL_FAIL(error, SHL_ERR_DATA, "%s: %" PRIu64 " of %s failed the check",
                        v->dataset->name, damaged,
                        cli_count(info->shards, info->format_version ? "shard" : "file").text);
    if (group->info.rank == 0)
        printf("%s: %s: %s in %s, %s\n", cli_plain(v->dataset->name).message,
               info->format_version ? "intact" : "readable",
               cli_count(info->samples, "sample").text,
               cli_count(info->shards, info->format_version ? "shard" : "file").text,
               cli_bytes(info->bytes).text);
    return SHL_OK;
}

int cmd_verify(char **arguments) {
    verification v = {.data.is_whole = true};
    double timeout = 86400;
    arg_option options[DATA_OPTIONS + 3] = {
        [DATA_OPTIONS] = {"workers", "N", ARG_COUNT, &v.workers,
                          "threads per rank (default: its CPUs)", 1, SHL_MAX_THREADS},
        {"timeout", "SECONDS", ARG_REALS, &timeout, "longest wait for other ranks (default 86400)"},
    };
    data_table(&v.data, options);
    arg_command command = {"verify", "DATA...",
                           "Checks every byte of every shard, and names each damaged one. Of your "
                           "own files, it reads\n"
                           "every sample. Under mpirun or srun, the ranks share the work.",
                           "shardline verify photos.shards", options};
    data_describe(&v.data, &command, arguments, args_parse(&command, arguments));
    int status = job_run((job_options){timeout, SHL_BARRIER_MPI}, verify, &v);
    shl_dataset_close(v.dataset);
    shl_bytes_free(&v.faults);
    data_free(&v.data);
    free(v.results);
    return status;
}

/* shardline stage: copies data to every node, reading it once. Each node's first rank does the
 * work, and the others only hear how it goes. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pipeline.h"
#include "base/random.h"
#include "base/size.h"
#include "cli/args.h"
#include "cli/cli.h"
#include "cli/job.h"
#include "cli/progress.h"
#include "stage/folder.h"

enum {
    READS = 8, /* in flight on each node */
    CHECKED_AT_ONCE = 1 << 30
};

static const char staging[] = "stage the data";

typedef struct read_chunk {
    shl_error result;
    shl_io io;
} read_chunk;

typedef struct stage {
    shl_stage_request request;
    const char *folder;
    bool json;

    shl_group *group;
    bool leads;
    uint64_t node;
    shl_stage_plan plan;
    shl_stage_folder target;
    uint8_t *buffers; /* one for each read, and two for chunks that pass */
    read_chunk reads[READS];
    shl_error trouble; /* of this node, which goes on relaying until the ranks next meet */
    bool all_know;     /* that it has failed */
    progress bar;
} stage;

static uint8_t *buffer_of(const stage *s, uint64_t number) {
    return s->buffers + number * SHL_STAGE_CHUNK_BYTES;
}

static const shl_stage_chunk *chunk_here(const stage *s, uint64_t round, uint64_t hops) {
    return s->leads ? shl_stage_plan_chunk(&s->plan, round, s->node, hops) : NULL;
}

static void read_own(void *context, uint64_t round, int thread) {
    stage *s = context;
    const shl_stage_chunk *chunk = chunk_here(s, round, 0);
    shl_error *error = &s->reads[round % READS].result;
    error->status = SHL_OK;
    if (!chunk)
        return;
    shl_status status = shl_stage_plan_read(&s->plan, chunk, &s->reads[round % READS].io,
                                            buffer_of(s, round % READS), error);
    error->status = SHL_WITHIN(status, error, "%s: ", s->plan.items[chunk->item].path);
}

static void store(stage *s, const shl_stage_chunk *chunk, const uint8_t *bytes) {
    if (chunk && s->trouble.status == SHL_OK)
        s->trouble.status = shl_stage_folder_store(&s->target, chunk, bytes, &s->trouble);
}

static shl_status relay(stage *s, uint64_t round, shl_error *error) {
    const uint64_t nodes = s->plan.nodes;
    int next = s->group->leaders[(s->node + 1) % nodes];
    int previous = s->group->leaders[(s->node + nodes - 1) % nodes];
    const shl_stage_chunk *held = chunk_here(s, round, 0);
    uint8_t *bytes = buffer_of(s, round % READS);
    store(s, held, bytes);
    for (uint64_t hop = 1; hop <= s->plan.most_hops; hop++) {
        shl_value out = {bytes, held && hop <= held->hops ? held->size : 0};
        held = chunk_here(s, round, hop);
        bytes = buffer_of(s, READS + hop % 2);
        SHL_TRY(shl_group_pass(s->group, next, out, previous, bytes, held ? held->size : 0, staging,
                               error));
        store(s, held, bytes);
    }
    if (s->trouble.status == SHL_OK) /* only now, or each node would hold up the next */
        s->trouble.status = shl_stage_folder_finish(&s->target, &s->trouble);
    return SHL_OK;
}

static shl_status make_round(void *context, uint64_t round, shl_error *error) {
    stage *s = context;
    *error = s->trouble.status == SHL_OK ? s->reads[round % READS].result : s->trouble;
    shl_status status = shl_group_agree(s->group, error->status, staging, error);
    if (status == SHL_OK && s->leads)
        status = relay(s, round, error);
    s->all_know = status != SHL_OK;
    progress_show(&s->bar, round + 1);
    return status;
}

static shl_status open_here(stage *s, shl_error *error) {
    SHL_TRY(shl_stage_plan_unpack(&s->plan, error));
    if (!s->leads)
        return SHL_OK;
    SHL_TRY(shl_stage_plan_open_sources(&s->plan, error));
    if (!(s->buffers = malloc((READS + 2) * (size_t)SHL_STAGE_CHUNK_BYTES)))
        return SHL_FAIL_MEMORY(error);
    return shl_stage_folder_open(&s->target, &s->plan, s->folder, s->node, error);
}

static shl_status agree(stage *s, shl_status status, shl_error *error) {
    return shl_group_agree(s->group, status, staging, error);
}

/* All nodes' folders or none, so that two jobs never wait for each other. */
static shl_status lock_folders(stage *s, shl_error *error) {
    double start = shl_now();
    uint64_t job = shl_random_at(s->group->node ^ (uint64_t)getpid(), (uint64_t)(start * 1e9));
    SHL_TRY(shl_group_sum(s->group, &job, 1, staging, error));
    for (uint64_t tries = 0;; tries++) {
        uint64_t token = shl_random_at(job, tries);
        SHL_TRY(agree(s, s->leads ? shl_stage_folder_try_to_lock(&s->target, token, error) : SHL_OK,
                      error));
        uint64_t others[] = {s->leads && !shl_stage_folder_is_ours(&s->target, token),
                             shl_now() - start > s->group->options.timeout};
        SHL_TRY(shl_group_sum(s->group, others, 2, staging, error));
        if (others[0] == 0)
            return SHL_OK;
        if (others[1])
            return SHL_FAIL(error, SHL_ERR_IO,
                            "another job is still staging into %s; raise --timeout to wait longer",
                            s->folder);
        if (tries == 0)
            cli_warn("waiting for another job that is staging into %s", s->folder);
        if (s->leads)
            shl_stage_folder_unlock(&s->target);
        shl_sleep((double)(token % 500) / 1000);
    }
}

/* Nodes meet every so often, since those with nothing to check would else run into the timeout. */
static shl_status find_lacking(stage *s, shl_bytes *lacks, shl_error *error) {
    size_t count = s->plan.count;
    SHL_TRY(agree(s, shl_bytes_resize(lacks, count) ? SHL_OK : SHL_FAIL_MEMORY(error), error));
    progress bar = progress_start("checking", "files", count);
    const uint64_t at_once = CHECKED_AT_ONCE * (s->request.in_parts ? s->request.nodes : 1);
    uint64_t largest = 1;
    for (size_t i = 0; i < count; i++)
        largest = SHL_MAX(largest, s->plan.items[i].size);
    const size_t passes = shl_divide_up(count, shl_divide_up(at_once, largest));
    for (size_t pass = 0; pass < passes; pass++) {
        for (size_t i = pass; i < count; i += passes) { /* some of each node's part */
            if (s->leads)
                shl_stage_folder_check(&s->target, i);
            lacks->data[i] = s->leads && s->target.missing[i];
        }
        SHL_TRY(agree(s, SHL_OK, error));
        progress_show(&bar, shl_share_start(count, pass + 1, passes));
    }
    progress_clear(&bar);
    return shl_group_unite(s->group, lacks, staging, error);
}

static shl_status prepare(stage *s, shl_error *error) {
    shl_group *group = s->group;
    SHL_TRY(agree(s, group->info.rank ? SHL_OK : shl_stage_plan_list(&s->plan, &s->request, error),
                  error));
    SHL_TRY(shl_group_broadcast(group, 0, &s->plan.list, staging, error));
    SHL_TRY(agree(s, open_here(s, error), error));
    SHL_TRY(lock_folders(s, error));
    SHL_TRY(agree(s, s->leads ? shl_stage_folder_clear(&s->target, error) : SHL_OK, error));
    shl_bytes lacks = {0};
    shl_status status = find_lacking(s, &lacks, error);
    if (status == SHL_OK)
        status = agree(
            s, shl_stage_plan_route(&s->plan, (bool *)lacks.data, s->request.nodes, error), error);
    shl_bytes_free(&lacks);
    return status;
}

static shl_status copy(stage *s, shl_error *error) {
    s->bar = progress_start("staging", "rounds", s->plan.rounds);
    shl_pipeline pipeline = {s->plan.rounds, s->leads ? READS : 0, READS, s, read_own, make_round};
    shl_status status = shl_pipeline_run(&pipeline, error);
    progress_clear(&s->bar);
    if (s->all_know)
        return status;
    if (status == SHL_OK)
        status = shl_error_copy(error, &s->trouble);
    SHL_TRY(agree(s, status, error));
    return agree(s, s->leads ? shl_stage_folder_commit(&s->target, error) : SHL_OK, error);
}

static shl_status report(const stage *s, double seconds, shl_error *error) {
    uint64_t read = 0, bytes = 0;
    for (size_t i = 0; i < READS; i++)
        read += s->reads[i].io.statistics.traffic.bytes;
    SHL_TRY(shl_group_sum(s->group, &read, 1, "report", error));
    for (size_t i = 0; i < s->plan.count; i++)
        bytes += s->plan.items[i].size;
    if (s->group->info.rank != 0)
        return SHL_OK;
    if (s->json)
        return cli_print_json(json_pack("{s:I, s:I, s:i, s:b, s:I, s:f}", "files",
                                        (json_int_t)s->plan.count, "bytes", (json_int_t)bytes,
                                        "nodes", s->group->info.nodes, "parts", s->request.in_parts,
                                        "source_bytes", (json_int_t)read, "seconds", seconds),
                              error);
    printf("%s, %s, %s %s; read %s in %.1f s\n", cli_count(s->plan.count, "file").text,
           cli_bytes(bytes).text, s->request.in_parts ? "in parts on" : "on",
           cli_count(s->request.nodes, "node").text, cli_bytes(read).text, seconds);
    return SHL_OK;
}

static shl_status work(shl_group *group, void *context, shl_error *error) {
    stage *s = context;
    double start = shl_now();
    s->group = group;
    s->leads = group->info.local_rank == 0;
    s->node = (uint64_t)group->info.node;
    s->request.nodes = (uint64_t)group->info.nodes;
    shl_status status = prepare(s, error);
    if (status == SHL_OK)
        status = copy(s, error);
    shl_stage_folder_close(&s->target); /* before any rank can exit, and end the rest */
    return status == SHL_OK ? report(s, shl_now() - start, error) : status;
}

int cmd_stage(char **arguments) {
    stage s = {0};
    double timeout = 3600;
    arg_option options[] = {
        {"parts", NULL, ARG_FLAG, &s.request.in_parts,
         "give each node only its part, for `run DATA --cache DIR --shuffle local`"},
        {"global-batch", "N", ARG_COUNT, &s.request.global_batch,
         "of that run, which moves the parts' edges a little", 1},
        {"timeout", "SECONDS", ARG_REALS, &timeout, "longest wait for other ranks (default 3600)"},
        {"json", NULL, ARG_FLAG, &s.json, "report as JSON"},
        {0},
    };
    arg_command command = {
        "stage", "DATA... DIR",
        "Copies a folder of shards, or your own files, into DIR on each node of the job. The nodes "
        "read\n"
        "each file once between them, and spread it by MPI. Copies that are up to date are kept.\n"
        "Name also the files that others link to.",
        "srun --mpi=pmix shardline stage photos.shards /tmp/photos.shards", options};
    size_t count = args_parse(&command, arguments);
    if (s.request.global_batch && !s.request.in_parts)
        args_refuse(&command, "--global-batch needs --parts");
    s.request.paths = (const char *const *)arguments;
    s.request.path_count = count - 1;
    s.folder = arguments[count - 1];
    int status = job_run((job_options){timeout, SHL_BARRIER_MPI}, work, &s);
    for (size_t i = 0; i < READS; i++)
        shl_io_free(&s.reads[i].io);
    shl_stage_plan_free(&s.plan);
    free(s.buffers);
    return status;
}

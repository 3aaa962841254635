/* Events stay in memory until the end. Each rank then sends its text to rank 0, in turn. */
#include "cli/run_trace.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "base/thread.h"

enum {
    MOST_EVENTS = 1 << 21,  /* of all ranks, as a browser can hold; */
    FEWEST_EVENTS = 1 << 10 /* but of each, at least these */
};

static const char start_text[] = "{\"traceEvents\":[\n";
static const char tracing[] = "write the trace";
static const char *const threads[] = {"caller", "worker", "fetcher"};

static bool is_full(const run_trace *t, const shl_bytes *events) {
    return events->size >= t->capacity * sizeof(shl_event);
}

static void note(void *context, const shl_event *event) {
    run_trace *t = context;
    if (!is_full(t, &t->loaders))
        shl_bytes_put(&t->loaders, event, sizeof *event);
}

shl_status run_trace_start(run_trace *t, shl_group *group, shl_loader_options *options,
                           shl_error *error) {
    if (!t->path)
        return SHL_OK;
    shl_status status =
        group->info.rank ? SHL_OK : cli_open_results(t->path, start_text, &t->file, error);
    SHL_TRY(shl_group_agree(group, status, "start", error));
    t->origin = shl_now();
    t->capacity = (size_t)SHL_MAX(MOST_EVENTS / group->info.world, FEWEST_EVENTS);
    options->tracer = note;
    options->tracer_context = t;
    return SHL_OK;
}

void run_trace_add(run_trace *t, const char *name, double start) {
    if (t->path && !is_full(t, &t->own))
        shl_bytes_put(&t->own, &(shl_event){name, threads[0], 0, start, shl_now() - start},
                      sizeof(shl_event));
}

static void print_events(FILE *out, const run_trace *t, const shl_bytes *events, int rank,
                         bool *is_named) {
    for (size_t i = 0; i < events->size / sizeof(shl_event); i++) {
        const shl_event *e = (const shl_event *)events->data + i;
        int kind = 0;
        while (kind < 2 && strcmp(e->thread, threads[kind]) != 0)
            kind++;
        /* Viewers take a thread's number to be unique among all processes. */
        int own = kind * SHL_MAX_THREADS + e->thread_number;
        long long thread = (rank + 1LL) * 10000 + own;
        if (!is_named[own])
            fprintf(out,
                    ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%lld,"
                    "\"args\":{\"name\":\"%s %d\"}}",
                    rank + 1, thread, e->thread, e->thread_number);
        is_named[own] = true;
        fprintf(out,
                ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%d,\"tid\":%lld,\"ts\":%.3f,\"dur\":%.3f",
                e->name, rank + 1, thread, 1e6 * (e->start - t->origin), 1e6 * e->seconds);
        if (e->read + e->decompress + e->decode + e->transform > 0)
            fprintf(out,
                    ",\"args\":{\"read_us\":%.1f,\"decompress_us\":%.1f,\"decode_us\":%.1f,"
                    "\"transform_us\":%.1f}",
                    1e6 * e->read, 1e6 * e->decompress, 1e6 * e->decode, 1e6 * e->transform);
        fputc('}', out);
    }
}

static void print_rank(FILE *out, const run_trace *t, const shl_group *group) {
    int rank = group->info.rank;
    bool is_named[SHL_COUNT(threads) * SHL_MAX_THREADS] = {0};
    json_t *name = cli_json_text(shl_group_get_host(group, rank));
    json_t *process = json_pack(
        "{s:s, s:s, s:i, s:{s:o}}", "ph", "M", "name", "process_name", "pid", rank + 1, "args",
        "name", json_sprintf("rank %d (%s)", rank, name ? json_string_value(name) : ""));
    fputs(rank ? ",\n" : start_text, out);
    json_dumpf(process, out, JSON_COMPACT);
    json_decref(process);
    json_decref(name);
    print_events(out, t, &t->own, rank, is_named);
    print_events(out, t, &t->loaders, rank, is_named);
}

static shl_status collect(run_trace *t, shl_group *group, const uint64_t *sizes, shl_bytes *text,
                          shl_error *error) {
    uint64_t largest = 0;
    for (int rank = 1; rank < group->info.world; rank++)
        largest = SHL_MAX(largest, sizes[rank]);
    bool has_room = !t->file || shl_bytes_resize(text, largest);
    SHL_TRY(shl_group_agree(group, has_room ? SHL_OK : SHL_FAIL_MEMORY(error), tracing, error));
    if (!t->file)
        return shl_group_pass(group, 0, (shl_value){text->data, text->size}, 0, NULL, 0, tracing,
                              error);
    cli_empty_file(t->file);
    print_rank(t->file, t, group);
    for (int rank = 1; rank < group->info.world; rank++) {
        SHL_TRY(shl_group_pass(group, 0, (shl_value){0}, rank, text->data, sizes[rank], tracing,
                               error));
        fwrite(text->data, 1, sizes[rank], t->file);
    }
    fputs("\n]}\n", t->file);
    return SHL_OK;
}

static shl_status print_to_memory(const run_trace *t, const shl_group *group, shl_bytes *text,
                                  shl_error *error) {
    FILE *out = open_memstream((char **)&text->data, &text->size);
    if (!out)
        return SHL_FAIL_MEMORY(error);
    print_rank(out, t, group);
    return cli_close_file(out, t->path, error);
}

shl_status run_trace_write(run_trace *t, shl_group *group, shl_error *error) {
    if (t->own.size == 0) /* nothing was traced, or no step taken */
        return SHL_OK;
    uint64_t cut = is_full(t, &t->loaders) || t->loaders.failed;
    SHL_TRY(shl_group_sum(group, &cut, 1, tracing, error));
    if (cut)
        cli_warn("%s has only the first %zu events of a rank; trace fewer --steps", t->path,
                 t->capacity);
    shl_bytes text = {0}, sizes = {0};
    shl_status status = t->file ? SHL_OK : print_to_memory(t, group, &text, error);
    status = shl_group_agree(group, status, tracing, error);
    if (status == SHL_OK)
        status = shl_group_gather(group, &(uint64_t){text.size}, 8, &sizes, tracing, error);
    if (status == SHL_OK)
        status = collect(t, group, (const uint64_t *)sizes.data, &text, error);
    if (group->broken.status != SHL_OK) /* MPI may still use the text */
        shl_abort(MPI_COMM_WORLD, error);
    shl_bytes_free(&text);
    shl_bytes_free(&sizes);
    SHL_TRY(status);
    status = t->file ? cli_close_file(t->file, t->path, error) : SHL_OK;
    t->file = NULL;
    return shl_group_agree(group, status, tracing, error);
}

void run_trace_free(run_trace *t) {
    if (t->file)
        fclose(t->file);
    shl_bytes_free(&t->loaders);
    shl_bytes_free(&t->own);
}

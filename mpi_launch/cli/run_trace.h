/* `run --trace`: a timeline of all ranks and threads, in the JSON format that Perfetto opens. */
#pragma once

#include "cli/cli.h"
#include "comm/group.h"

/* Set the path, or NULL for no trace, and leave the rest zero. */
typedef struct run_trace {
    const char *path;
    FILE *file;    /* on rank 0 */
    double origin; /* about the same moment on all ranks */
    size_t capacity;
    shl_bytes loaders, own; /* shl_event; the loader's lock guards the first */
} run_trace;

/* Collective. Has the loader's events noted. */
shl_status run_trace_start(run_trace *trace, shl_group *group, shl_loader_options *options,
                           shl_error *error);

/* Something that the calling thread has done since `start`. */
void run_trace_add(run_trace *trace, const char *name, double start);

/* Collective, once the loader is closed. */
shl_status run_trace_write(run_trace *trace, shl_group *group, shl_error *error);

void run_trace_free(run_trace *trace);

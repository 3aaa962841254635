/* Runs a subcommand's work on every rank of the launch; without a launcher there is one. */
#pragma once

#include "comm/group.h"

/* It must fail on all ranks alike, as collective calls do, or else end in job_fail_alone. */
typedef shl_status (*job_work)(shl_group *group, void *context, shl_error *error);

typedef struct job_options {
    double timeout;
    shl_barrier barrier;
    bool wants_threads; /* MPI_THREAD_MULTIPLE, which can slow MPI down */
} job_options;

/* Starts and ends MPI around the work, and returns the exit status. */
int job_run(job_options options, job_work work, void *context);

/* For a failure that peers know nothing of. Returns it if there are none; otherwise aborts. */
shl_status job_fail_alone(const shl_group *group, const shl_error *error);

/* Collective. Has rank 0 print, after `prefix`, each terminated line in every rank's `lines`.
 * Empties them, and adds their number to `count`. */
shl_status job_print_lines(shl_group *group, const char *prefix, shl_bytes *lines, uint64_t *count,
                           shl_error *error);

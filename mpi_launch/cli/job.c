/* MPI's start and end for the command. */
#include "cli/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cli.h"
#include "comm/launch.h"

static bool has_mpi_launcher(void) {
    return getenv("PMIX_RANK") || getenv("PMI_RANK");
}

/* Open MPI would abort in its start, with pages of text that do not name this. */
static void warn_of_plain_srun(void) {
    if (shl_launch_number("SLURM_STEP_NUM_TASKS") > 1 && shl_launch_number("SLURM_PROCID") == 0 &&
        !has_mpi_launcher() && !shl_launch_number("SHARDLINE_ALONE"))
        cli_warn("srun has started no MPI job; if this fails, use `srun --mpi=pmix`");
}

/* Started alone, Open MPI would fork a daemon that only MPI_Comm_spawn needs. And all such
 * processes of a user would share a folder, which the first to end takes away from one that is
 * starting. */
static void prepare_to_be_alone(void) {
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    const char *temporary = getenv("TMPDIR");
    shl_path folder;
    if (!has_mpi_launcher() &&
        shl_path_format(&folder, NULL, "%s/ompi.shardline.%u.%d",
                        temporary && *temporary ? temporary : "/tmp", getuid(), getpid()) == SHL_OK)
        setenv("OMPI_MCA_orte_top_session_dir", folder.text, 0);
}

int job_run(job_options o, job_work work, void *context) {
    prepare_to_be_alone();
    warn_of_plain_srun();
    int provided;
    MPI_Init_thread(NULL, NULL, o.wants_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED,
                    &provided);

    shl_group_options options;
    shl_group_options_init(&options, sizeof options);
    options.timeout = o.timeout;
    options.barrier = o.barrier;
    shl_group *group;
    shl_error error;
    shl_status status = shl_group_open(MPI_COMM_WORLD, &options, &group, &error);
    if (status == SHL_OK)
        status = work(group, context, &error);
    if (status == SHL_ERR_TIMEOUT || status == SHL_ERR_COMM)
        shl_abort(MPI_COMM_WORLD, &error);

    int exit_status = cli_finish(status, &error); /* before any rank can exit, and end the rest */
    fflush(stdout);
    shl_group_close(group);
    MPI_Finalize();
    return exit_status;
}

shl_status job_fail_alone(const shl_group *group, const shl_error *error) {
    if (group->info.world > 1)
        shl_abort(MPI_COMM_WORLD, error);
    return error->status;
}

static shl_status print_lines_of(shl_group *group, int rank, const char *prefix, shl_bytes *lines,
                                 uint64_t *count, shl_error *error) {
    shl_bytes received = {0};
    shl_bytes *text = rank == group->info.rank ? lines : &received;
    shl_status status = shl_group_broadcast(group, rank, text, "report", error);
    for (shl_cursor in = {.data = text->data, .left = text->size}; status == SHL_OK && in.left;
         ++*count)
        cli_warn("%s%s", prefix, shl_cursor_text(&in));
    shl_bytes_free(&received);
    return status;
}

shl_status job_print_lines(shl_group *group, const char *prefix, shl_bytes *lines, uint64_t *count,
                           shl_error *error) {
    bool has_lines = lines->size > 0;
    shl_bytes flags = {0};
    shl_status status = shl_group_gather(group, &has_lines, 1, &flags, "report", error);
    for (int rank = 0; status == SHL_OK && rank < group->info.world; rank++)
        if (flags.data[rank])
            status = print_lines_of(group, rank, prefix, lines, count, error);
    shl_bytes_free(&flags);
    lines->size = 0;
    return status;
}

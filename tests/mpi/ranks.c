/* The entry of the MPI test programs, which like most hosts call plain MPI_Init; or with an
 * argument, ask for threads. */
#include "ranks.h"

#include <limits.h>
#include <unistd.h>

int rank, world;

shl_group *open_group(MPI_Comm comm, double timeout, void *nccl_comm) {
    char folder[PATH_MAX];
    ck_assert_ptr_nonnull(getcwd(folder, sizeof folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    ck_assert_int_eq(chdir(folder), 0);
    shl_group_options options;
    shl_group_options_init(&options, sizeof options);
    options.timeout = timeout;
    options.nccl_comm = nccl_comm;
    shl_group *group;
    OK(shl_group_open(comm, &options, &group, &error));
    return group;
}

shl_dataset *share_numbers(shl_group *group, const char *path, uint64_t samples) {
    const shl_group_info *info = shl_group_get_info(group);
    shl_writer_options options = numbers_options(1000);
    options.overwrite = 1;
    shl_writer *writer;
    OK(shl_group_open_writer(group, path, &options, &writer, &error));
    append_numbers(writer, shl_share_start(samples, (uint64_t)info->rank, (uint64_t)info->world),
                   shl_share_start(samples, (uint64_t)info->rank + 1, (uint64_t)info->world));
    OK(shl_group_commit(group, writer, &error));
    shl_writer_close(writer);
    shl_dataset *dataset;
    OK(shl_group_open_dataset(group, path, &dataset, &error));
    return dataset;
}

void take_steps(shl_loader *loader, void *stream, int steps, int *seen) {
    for (int step = 0; step < steps; step++) {
        const shl_batch *batch;
        OK(shl_loader_next(loader, stream, &batch, &error));
        check_numbers(batch, stream);
        for (uint64_t row = 0; seen && row < batch->count; row++)
            seen[batch->ids[row]]++;
        OK(shl_batch_release(batch, stream, &error));
    }
}

int main(int argc, char **argv) {
    if (argc > 1)
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
    else
        MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world);
    if (run_tests(false) != EXIT_SUCCESS)
        shl_abort(MPI_COMM_WORLD, &(shl_error){SHL_ERR_DATA, "a test has failed"});
    return MPI_Finalize();
}

/* Ending a job from one rank. */
#include <unistd.h>

#include "comm/context.h"
#include "ranks/last_words.h"

void shl_abort(MPI_Comm comm, const shl_error *error) {
    bool has_job = shl_mpi_is_running() && comm != MPI_COMM_NULL;
    int rank = 0, world = 1;
    if (has_job) {
        MPI_Comm_rank(comm, &rank);
        MPI_Comm_size(comm, &world);
    }
    shl_say_last_words(rank, world, error ? error->message : "aborted", has_job);
    if (has_job)
        MPI_Abort(comm, 1);
    _exit(1); /* exit handlers would run beside the loader's threads */
}

/* Ending a job from one rank, without losing its last words. */
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "comm/group.h"

static const double seconds_to_be_read = 5, seconds_to_be_passed_on = 0.1;

static int unread_bytes(int descriptor) {
    struct stat about;
    int bytes = 0;
    if (fstat(descriptor, &about) != 0 || !(S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode)))
        return 0;
    return ioctl(descriptor, S_ISFIFO(about.st_mode) ? FIONREAD : TIOCOUTQ, &bytes) ? 0 : bytes;
}

/* A rank's output and its MPI_Abort reach the launcher by separate ways, and MPICH's drops what it
 * has not read when the abort arrives. A launcher's further hops cannot be watched from here. */
static void let_output_leave(void) {
    fflush(NULL);
    double start = shl_now();
    while ((unread_bytes(STDERR_FILENO) || unread_bytes(STDOUT_FILENO)) &&
           shl_now() - start < seconds_to_be_read)
        shl_pause_since(start);
    shl_sleep(seconds_to_be_passed_on);
}

void shl_abort(MPI_Comm comm, const shl_error *error) {
    const char *message = error ? error->message : "aborted";
    bool has_job = shl_mpi_is_running() && comm != MPI_COMM_NULL;
    int rank = 0, world = 1;
    if (has_job) {
        MPI_Comm_rank(comm, &rank);
        MPI_Comm_size(comm, &world);
    }
    if (world > 1)
        fprintf(stderr, "shardline: rank %d of %d: %s\n", rank, world, message);
    else
        fprintf(stderr, "shardline: %s\n", message);
    let_output_leave();
    if (has_job)
        MPI_Abort(comm, 1);
    _exit(1); /* exit handlers would run beside the loader's threads */
}

/* bare_exchange BYTES MESSAGES STEP_MS POLL_MS: each rank keeps so many messages on their way to
 * the next, for two seconds. It polls MPI for POLL_MS, or at least once, and then sleeps for a
 * step. Rank 0 prints the megabytes a second that it has received. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

enum {
    MOST_MESSAGES = 1024
};

int main(int argc, char **argv) {
    if (argc != 5)
        return EXIT_FAILURE;
    int size = (int)strtol(argv[1], NULL, 10), count = (int)strtol(argv[2], NULL, 10);
    double step = strtod(argv[3], NULL) / 1000, polling = strtod(argv[4], NULL) / 1000;
    if (size < 1 || count < 1 || count > MOST_MESSAGES)
        return EXIT_FAILURE;
    int rank, world, done = 2 * count, which[2 * MOST_MESSAGES];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world);
    char *memory = calloc(2 * (size_t)count, (size_t)size);
    MPI_Request requests[2 * MOST_MESSAGES]; /* receives and sends in turn */
    for (int i = 0; i < 2 * count; i++)
        which[i] = i;
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_BYTE, memory, 1, MPI_BYTE, MPI_COMM_WORLD); /* connects */
    double start = shl_now(), woken = start, received = 0;
    while (shl_now() < start + 2) {
        for (int i = 0; i < done; i++) {
            char *at = memory + (size_t)which[i] * (size_t)size;
            if (which[i] % 2)
                MPI_Isend(at, size, MPI_BYTE, (rank + 1) % world, 0, MPI_COMM_WORLD,
                          &requests[which[i]]);
            else
                MPI_Irecv(at, size, MPI_BYTE, (rank + world - 1) % world, 0, MPI_COMM_WORLD,
                          &requests[which[i]]);
        }
        if (shl_now() >= woken + polling) {
            shl_sleep(step);
            woken = shl_now();
        }
        MPI_Status statuses[2 * MOST_MESSAGES];
        MPI_Testsome(2 * count, requests, &done, which, statuses);
        for (int i = 0; i < done; i++)
            received += which[i] % 2 ? 0 : size;
    }
    if (rank == 0)
        printf("%.1f\n", received / 1e6 / (shl_now() - start));
    fflush(stdout);
    shl_sleep(0.3);
    MPI_Abort(MPI_COMM_WORLD, 0); /* messages are still on their way */
}

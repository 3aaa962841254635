/* bare_exchange BYTES MESSAGES STEP_MS POLL_MS: two ranks each send the other so many messages at
 * once, into receives that are posted, again and again for two seconds. Each polls MPI for POLL_MS,
 * or at least once, and then sleeps for a step. Rank 0 prints the megabytes a second that it got.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

enum {
    MOST_MESSAGES = 1024
};

static double step, polling, woken;

static void await(int count, MPI_Request *requests) {
    static MPI_Status statuses[2 * MOST_MESSAGES];
    static int which[2 * MOST_MESSAGES];
    for (int done; count > 0;) {
        if (shl_now() >= woken + polling) {
            shl_sleep(step);
            woken = shl_now();
        }
        MPI_Testsome(count, requests, &done, which, statuses);
        while (count > 0 && requests[count - 1] == MPI_REQUEST_NULL)
            count--;
    }
}

int main(int argc, char **argv) {
    static MPI_Request requests[2 * MOST_MESSAGES];
    if (argc != 5)
        return EXIT_FAILURE;
    int size = (int)strtol(argv[1], NULL, 10), count = (int)strtol(argv[2], NULL, 10), rank;
    step = strtod(argv[3], NULL) / 1000;
    polling = strtod(argv[4], NULL) / 1000;
    if (size < 1 || count < 1 || count > MOST_MESSAGES)
        return EXIT_FAILURE;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char *memory = calloc(2 * (size_t)count, (size_t)size),
         *out = memory + (size_t)count * (size_t)size;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = woken = shl_now(), received = 0;
    for (int is_over = 0; !is_over; received += (double)size * count) {
        for (size_t i = 0; i < (size_t)count;
             i++) { /* each first byte tells the other's wish to end */
            out[i * (size_t)size] = (char)(shl_now() > start + 2);
            MPI_Irecv(memory + i * (size_t)size, size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD,
                      &requests[2 * i]);
            MPI_Isend(out + i * (size_t)size, size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD,
                      &requests[2 * i + 1]);
        }
        await(2 * count, requests);
        is_over = *memory || *out;
    }
    if (rank == 0)
        printf("%.1f\n", received / 1e6 / (shl_now() - start));
    free(memory);
    return MPI_Finalize();
}

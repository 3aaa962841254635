/* Preloaded into the command. With RANKS_PER_NODE, it puts so many ranks on each pretended node,
 * and makes the folder node-N their working directory, as if that were the node's disk. With
 * COLLECTIVES_LOG, rank 0 writes there how many collectives it has started. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static long collectives;

static int own_rank(void) {
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int MPI_Get_processor_name(char *name, int *resultlen) {
    const char *ranks = getenv("RANKS_PER_NODE");
    if (!ranks)
        return PMPI_Get_processor_name(name, resultlen);
    *resultlen =
        snprintf(name, MPI_MAX_PROCESSOR_NAME, "node-%ld", own_rank() / strtol(ranks, NULL, 10));
    mkdir(name, 0700);
    return chdir(name) == 0 ? MPI_SUCCESS : MPI_ERR_OTHER;
}

int MPI_Finalize(void) {
    const char *path = getenv("COLLECTIVES_LOG");
    FILE *log = path && own_rank() == 0 ? fopen(path, "w") : NULL;
    if (log) {
        fprintf(log, "%ld\n", collectives);
        fclose(log);
    }
    return PMPI_Finalize();
}

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request) {
    collectives++;
    return PMPI_Comm_idup(comm, newcomm, request);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request) {
    collectives++;
    return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

int MPI_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
               MPI_Request *request) {
    collectives++;
    return PMPI_Ibcast(buffer, count, datatype, root, comm, request);
}

int MPI_Iallgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request) {
    collectives++;
    return PMPI_Iallgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm,
                           request);
}

int MPI_Iallgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                    const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                    MPI_Comm comm, MPI_Request *request) {
    collectives++;
    return PMPI_Iallgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype,
                            comm, request);
}

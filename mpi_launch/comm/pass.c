/* Messages between two ranks, under the group's deadline. */
#include "comm/context.h"
#include "comm/group.h"
#include "ranks/collectives.h"

static shl_status start(MPI_Comm comm, int to, shl_value out, int from, void *in, size_t size,
                        uint64_t requests[2], shl_error *error) {
    MPI_Request started;
    int code = MPI_Irecv(in, (int)size, MPI_BYTE, size ? from : MPI_PROC_NULL, SHL_TAG_PASS, comm,
                         &started);
    SHL_TRY(shl_mpi_started(code, &started, &requests[0], error));
    code = MPI_Isend(out.data, (int)out.size, MPI_BYTE, out.size ? to : MPI_PROC_NULL, SHL_TAG_PASS,
                     comm, &started);
    return shl_mpi_started(code, &started, &requests[1], error);
}

shl_status shl_group_pass(shl_group *group, int to, shl_value out, int from, void *in, size_t size,
                          const char *purpose, shl_error *error) {
    SHL_TRY(shl_group_check_intact(group, error));
    const shl_mpi *mpi = group->table.context;
    uint64_t requests[2] = {0};
    shl_error cause;
    if (start(mpi->comms[SHL_CHANNEL_CALLS], to, out, from, in, size, requests, &cause) != SHL_OK)
        return shl_group_break(group, &cause, purpose, error);
    SHL_TRY(shl_group_await(group, requests[0], purpose, error));
    return shl_group_await(group, requests[1], purpose, error);
}

/* What MPI's table of collectives keeps for a group, and its functions that have own files. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "shardline_mpi.h"

/* Of messages between two ranks. */
enum {
    SHL_TAG_CALL = 1,
    SHL_TAG_HERE,
    SHL_TAG_RESULT,
    SHL_TAG_PASS
};

typedef struct shl_mpi {
    MPI_Comm callers;     /* used only while the group opens */
    MPI_Comm comms[2];    /* its duplicates, by shl_channel */
    MPI_Comm *connecting; /* the one that is being made, or NULL */
    int rank, world;
    struct shl_nccl *nccl;
    shl_error nccl_failure; /* to connect, which is not tried again */

    /* Of roll calls that this rank has answered: when the last was, and whether a lower rank made
     * one. */
    double called_at;
    bool is_outranked;
    shl_error roll_result; /* MPI may still be sending it after the call */
} shl_mpi;

bool shl_mpi_is_running(void);

/* Turns the result of a call that started `started` into that of a table's function. */
shl_status shl_mpi_started(int code, const MPI_Request *started, uint64_t *request,
                           shl_error *error);

/* The table's functions of these names; `context` is an shl_mpi. */
shl_status shl_mpi_roll_call(void *context, const shl_group *group, double waited, double timeout,
                             shl_error *error);
shl_status shl_mpi_barrier_open(void *context, shl_group *group, const shl_group_options *options,
                                const shl_loader_info *loader, shl_error *error);
shl_status shl_mpi_barrier_check(void *context, void *stream, double timeout, shl_error *error);
shl_status shl_mpi_barrier_wait(void *context, void *stream, double timeout, shl_error *error);

/* The calls that take a communicator, for languages that have only its Fortran handle. */
#include "comm/context.h"

/* MPI converts no handle before its start or after its end; the callee then says so. */
static MPI_Comm convert(MPI_Fint comm) {
    return shl_mpi_is_running() ? MPI_Comm_f2c(comm) : MPI_COMM_NULL;
}

shl_status shl_group_open_fortran(MPI_Fint comm, const shl_group_options *options,
                                  shl_group **group, shl_error *error) {
    return shl_group_open(convert(comm), options, group, error);
}

void shl_abort_fortran(MPI_Fint comm, const shl_error *error) {
    shl_abort(convert(comm), error);
}

/* Fills the table of messages with MPI's, on a communicator of their own. */
#include "comm/context.h"

static MPI_Comm comm_of(void *context) {
    return ((shl_mpi *)context)->for_messages;
}

static int send_message(void *context, int32_t rank, int32_t tag, const void *data, int32_t size,
                        void *request) {
    return MPI_Isend(data, size, MPI_BYTE, rank, tag, comm_of(context), request);
}

static int receive_message(void *context, int32_t rank, int32_t tag, void *data, int32_t size,
                           void *request) {
    return MPI_Irecv(data, size, MPI_BYTE, rank < 0 ? MPI_ANY_SOURCE : rank, tag, comm_of(context),
                     request);
}

static int meet(void *context, void *request) {
    return MPI_Ibarrier(comm_of(context), request);
}

static int cancel(void *context, void *request) {
    return MPI_Cancel(request);
}

static int test_some(void *context, int32_t count, void *requests, int32_t *done, int32_t *which) {
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE; /* GCC takes MPICH's for an empty array */
    return MPI_Testsome(count, requests, done, which, ignored);
}

static void close_messages(void *context) {
    MPI_Comm_free(&((shl_mpi *)context)->for_messages);
}

/* MPI_Finalize calls this first, so a group that is still open leaves no thread inside MPI. */
static int stop_sharing(MPI_Comm comm, int key, void *group, void *mpi) {
    ((shl_mpi *)mpi)->finalising = MPI_KEYVAL_INVALID;
    shl_group_stop_sharing(group);
    return MPI_SUCCESS;
}

shl_status shl_mpi_start_messages(void *context, shl_group *group, shl_messages *messages,
                                  uint64_t *request, shl_error *error) {
    shl_mpi *mpi = context;
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    *messages = (shl_messages){mpi,          sizeof(MPI_Request), level == MPI_THREAD_MULTIPLE,
                               send_message, receive_message,     meet,
                               cancel,       test_some,           close_messages};
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop_sharing, &mpi->finalising, mpi);
    MPI_Comm_set_attr(MPI_COMM_SELF, mpi->finalising, group);
    mpi->connecting = &mpi->for_messages;
    MPI_Request started;
    int code = MPI_Comm_idup(mpi->comms[SHL_CHANNEL_CALLS], mpi->connecting, &started);
    return shl_mpi_started(code, &started, request, error);
}

void shl_mpi_forget_messages(shl_mpi *mpi) {
    int key = mpi->finalising;
    if (key == MPI_KEYVAL_INVALID)
        return;
    MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    MPI_Comm_free_keyval(&key);
}

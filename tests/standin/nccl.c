/* The NCCL stand-in. Ranks meet in a mapped file. A non-blocking call does its work only after
 * several polls, so that its kernel is not on the stream when the call returns, and from a thread
 * of its own. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <nccl.h>

#include "standin.h"

enum {
    POLLS = 3
};

typedef struct meeting {
    atomic_int joined;
    atomic_uint gpus;
    atomic_bool shared_gpu;
    atomic_long arrivals;
} meeting;

struct ncclComm {
    meeting *meeting;
    int world, rank, device;
    bool blocking, connected, fails;
    int polls_left; /* until the call in progress settles */
    bool has_launch;
    cudaStream_t stream;
    long reductions; /* the kernels' own count */
    atomic_int kernels;
    atomic_bool aborted;
};

ncclResult_t ncclGetVersion(int *version) {
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclInvalidUsage ? "invalid usage" : "stand-in error";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
    snprintf(uniqueId->internal, sizeof uniqueId->internal, "/tmp/standin-nccl-XXXXXX");
    int fd = mkstemp(uniqueId->internal);
    return fd < 0 || ftruncate(fd, sizeof(meeting)) || close(fd) ? ncclSystemError : ncclSuccess;
}

static void all_reduce(void *argument) {
    ncclComm_t comm = argument;
    const char *stalled = getenv("STANDIN_NCCL_STALL");
    if (!stalled || comm->reductions == 0 || strtol(stalled, NULL, 10) != comm->rank)
        comm->meeting->arrivals++;
    long due = ++comm->reductions * comm->world;
    while (comm->meeting->arrivals < due && !comm->aborted)
        usleep(200);
    comm->kernels--;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    *asyncError = comm->fails ? ncclUnhandledCudaError : ncclInProgress;
    if (comm->fails || comm->meeting->joined < comm->world ||
        (comm->polls_left > 0 && --comm->polls_left > 0))
        return ncclSuccess;
    if (comm->has_launch) {
        comm->kernels++;
        standin_launch(comm->stream, all_reduce, comm);
    }
    comm->has_launch = false;
    comm->connected = true;
    *asyncError = comm->meeting->shared_gpu ? ncclInvalidUsage : ncclSuccess;
    return ncclSuccess;
}

static ncclResult_t begin_call(ncclComm_t comm) {
    comm->polls_left = POLLS;
    ncclResult_t state = ncclInProgress;
    while (comm->blocking && state == ncclInProgress)
        ncclCommGetAsyncError(comm, &state);
    return state;
}

static void check_settled(ncclComm_t comm) {
    if (!comm->connected || comm->polls_left > 0)
        standin_violation("a communicator is used while a call on it is in progress");
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config) {
    int fd = open(commId.internal, O_RDWR);
    if (fd < 0)
        return ncclSystemError;
    meeting *m = mmap(NULL, sizeof *m, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    *comm = malloc(sizeof **comm);
    **comm = (struct ncclComm){m, nranks, rank, .blocking = config->blocking != 0};
    cudaGetDevice(&(*comm)->device);
    standin_counts()->nccl_channels += config->maxCTAs > 0 ? (size_t)config->maxCTAs : 32;
    const char *failing = getenv("STANDIN_NCCL_FAIL");
    if (((*comm)->fails = failing && strtol(failing, NULL, 10) == rank))
        return begin_call(*comm);
    unsigned gpu = 1U << standin_physical_gpu();
    if (atomic_fetch_or(&m->gpus, gpu) & gpu)
        m->shared_gpu = true;
    if (++m->joined == nranks)
        unlink(commId.internal);
    return begin_call(*comm);
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    check_settled(comm);
    if (count == 0)
        return ncclSuccess;
    standin_resolve(sendbuff);
    standin_resolve(recvbuff);
    comm->has_launch = true;
    comm->stream =
        stream == cudaStreamPerThread && !comm->blocking ? standin_other_threads_stream() : stream;
    return begin_call(comm);
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *count) {
    *count = comm->world;
    return ncclSuccess;
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device) {
    *device = comm->device;
    return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    check_settled(comm);
    return begin_call(comm);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    check_settled(comm);
    if (comm->kernels)
        standin_violation("a communicator is destroyed while its kernel runs");
    munmap(comm->meeting, sizeof(meeting));
    free(comm);
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    if (comm->blocking)
        standin_violation("a blocking communicator is aborted");
    fputs("stand-in: communicator aborted\n", stderr);
    standin_counts()->nccl_aborts++;
    comm->aborted = true; /* and never freed, since a kernel may still be queued */
    return ncclSuccess;
}

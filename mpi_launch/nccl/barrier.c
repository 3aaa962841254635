/* The NCCL barrier. NCCL has none for the host, and a failed collective may never finish: so this
 * all-reduces a word, and polls the stream, NCCL's error state and the clock. */
#include "nccl/barrier.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "device/cuda_scope.h"
#include "nccl/library.h"

struct shl_nccl {
    shl_nccl_library library;
    int device;
    uint64_t gpu;
    ncclComm_t comm;
    bool borrowed;
    void *word; /* on the device; its value does not matter */
    /* NCCL launches from a thread of its own, where the caller's handle, if that is
     * cudaStreamPerThread, would mean another stream. */
    cudaStream_t stream;
    cudaEvent_t reached, reduced; /* before and behind the all-reduce */
};

static shl_status check_borrowed(const shl_nccl *n, int world, shl_error *error) {
    int count = -1, device = -1;
    n->library.CommCount(n->comm, &count);
    n->library.CommCuDevice(n->comm, &device);
    if (count == world && device == n->device)
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                    "the lent NCCL communicator has %d ranks and GPU %d, but the loader has %d and "
                    "GPU %d",
                    count, device, world, n->device);
}

shl_status shl_nccl_open(int device, void *borrowed, int world, shl_nccl **nccl, shl_error *error) {
    shl_nccl *n = *nccl = malloc(sizeof *n);
    if (!n)
        return SHL_FAIL_MEMORY(error);
    *n = (shl_nccl){.device = device, .comm = borrowed, .borrowed = borrowed != NULL};
    SHL_TRY(shl_nccl_library_load(&n->library, n->borrowed, error));
    if (n->borrowed)
        SHL_TRY(check_borrowed(n, world, error));

    char address[32] = "";
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device);
    SHL_CUDA_THEN(result, cudaDeviceGetPCIBusId(address, sizeof address, device));
    SHL_CUDA_THEN(result, cudaMalloc(&n->word, sizeof(int32_t)));
    SHL_CUDA_THEN(result, cudaStreamCreateWithFlags(&n->stream, cudaStreamNonBlocking));
    SHL_CUDA_THEN(result, cudaEventCreateWithFlags(&n->reached, cudaEventDisableTiming));
    SHL_CUDA_THEN(result, cudaEventCreateWithFlags(&n->reduced, cudaEventDisableTiming));
    n->gpu = shl_hash(address, strlen(address));
    return shl_cuda_leave(&scope, result, "prepare the barrier", error);
}

uint64_t shl_nccl_gpu(const shl_nccl *nccl) {
    return nccl->gpu;
}

static shl_status check_nccl(const shl_nccl *n, ncclResult_t result, const char *action,
                             shl_error *error) {
    if (result == ncclSuccess)
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_COMM,
                    "NCCL cannot %s: %s; NCCL_DEBUG=WARN says more, and --barrier mpi does without",
                    action, n->library.GetErrorString(result));
}

static shl_status check_cuda(cudaError_t result, shl_error *error) {
    if (result == cudaSuccess)
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_COMM, "CUDA failed at the barrier: %s",
                    cudaGetErrorString(result));
}

typedef struct deadline {
    double start, timeout;
    const char *action;
    shl_nccl_watch watch; /* or NULL */
    void *context;
} deadline;

/* Pauses, then reads the communicator's state. */
static shl_status poll_state(const shl_nccl *n, deadline d, ncclResult_t *state, shl_error *error) {
    if (shl_now() - d.start > d.timeout)
        return SHL_FAIL(
            error, SHL_ERR_TIMEOUT,
            "waited %g s for NCCL to %s; a GPU has stalled, or the timeout is too short", d.timeout,
            d.action);
    shl_pause_since(d.start);
    if (d.watch)
        SHL_TRY(d.watch(d.context, error));
    SHL_TRY(check_nccl(n, n->library.CommGetAsyncError(n->comm, state), d.action, error));
    return *state == ncclInProgress ? SHL_OK : check_nccl(n, *state, d.action, error);
}

/* Until a call has settled, its kernel may not be on the stream, and no other call is allowed. */
static shl_status settle(const shl_nccl *n, ncclResult_t result, deadline d, shl_error *error) {
    while (result == ncclInProgress)
        SHL_TRY(poll_state(n, d, &result, error));
    return check_nccl(n, result, d.action, error);
}

static void abort_own(shl_nccl *n) {
    if (n->borrowed || !n->comm)
        return;
    n->library.CommAbort(n->comm);
    n->comm = NULL;
}

shl_status shl_nccl_make_id(shl_nccl *n, shl_bytes *id, shl_error *error) {
    ncclUniqueId made;
    SHL_TRY(check_nccl(n, n->library.GetUniqueId(&made), "start", error));
    shl_bytes_put(id, &made, sizeof made);
    return id->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static shl_status reduce_and_wait(shl_nccl *n, deadline d, shl_error *error) {
    ncclResult_t state =
        n->library.AllReduce(n->word, n->word, 1, ncclInt32, ncclMax, n->comm, n->stream);
    SHL_TRY(settle(n, state, d, error));
    SHL_TRY(check_cuda(cudaEventRecord(n->reduced, n->stream), error));
    for (;;) {
        cudaError_t result = cudaEventQuery(n->reduced);
        if (result != cudaErrorNotReady)
            return check_cuda(result, error);
        SHL_TRY(poll_state(n, d, &state, error));
    }
}

shl_status shl_nccl_connect(shl_nccl *n, shl_value id, int world, int rank, double timeout,
                            shl_nccl_watch watch, void *context, shl_error *error) {
    ncclUniqueId shared;
    memcpy(&shared, id.data, sizeof shared);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0; /* only such a communicator can be aborted safely */
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 17, 0)
    config.minCTAs = config.maxCTAs = 1; /* each channel takes about 12 MiB */
#endif
    deadline d = {shl_now(), timeout, "connect the ranks", watch, context};

    shl_cuda_scope scope;
    shl_status status = check_cuda(shl_cuda_enter(&scope, n->device), error);
    if (status == SHL_OK) {
        ncclResult_t result = n->library.CommInitRankConfig(&n->comm, world, shared, rank, &config);
        /* Some versions report success while still at work, so ask in any case. */
        status = settle(n, result == ncclSuccess ? ncclInProgress : result, d, error);
    }
    if (status == SHL_OK) /* NCCL connects its transports, and allocates, at the first collective */
        status = reduce_and_wait(n, d, error);
    shl_cuda_leave(&scope, cudaSuccess, "", NULL);
    return status;
}

void shl_nccl_abort(shl_nccl *n) {
    if (!n)
        return;
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, n->device);
    abort_own(n);
    shl_cuda_leave(&scope, result, "", NULL);
}

shl_status shl_nccl_check_stream(const shl_nccl *n, void *stream, shl_error *error) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, n->device);
    SHL_CUDA_THEN(result, shl_cuda_refuse_capturing(stream));
    return shl_cuda_leave(&scope, result, "end the epoch on this stream", error);
}

shl_status shl_nccl_barrier(shl_nccl *n, void *stream, double timeout, shl_error *error) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, n->device);
    SHL_CUDA_THEN(result, cudaEventRecord(n->reached, stream));
    SHL_CUDA_THEN(result, cudaStreamWaitEvent(n->stream, n->reached, 0));
    shl_status status = check_cuda(result, error);
    if (status == SHL_OK)
        status = reduce_and_wait(n, (deadline){shl_now(), timeout, "end the epoch"}, error);
    /* Aborting frees device memory, which would wait for the trainer's work if that is stuck. */
    if (status != SHL_OK && cudaEventQuery(n->reached) != cudaErrorNotReady)
        abort_own(n);
    shl_cuda_leave(&scope, cudaSuccess, "", NULL);
    return status;
}

static void close_own(shl_nccl *n, double timeout) {
    ncclResult_t result = n->library.CommFinalize(n->comm);
    deadline d = {shl_now(), timeout, "finish"};
    if (settle(n, result == ncclSuccess ? ncclInProgress : result, d, NULL) == SHL_OK)
        n->library.CommDestroy(n->comm);
    else
        abort_own(n);
}

void shl_nccl_close(shl_nccl *n, double timeout) {
    if (!n)
        return;
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, n->device);
    if (n->comm && !n->borrowed)
        close_own(n, timeout);
    if (n->reached)
        cudaEventDestroy(n->reached);
    if (n->reduced)
        cudaEventDestroy(n->reduced);
    if (n->stream)
        cudaStreamDestroy(n->stream);
    if (n->word)
        cudaFree(n->word);
    shl_cuda_leave(&scope, result, "free the barrier", NULL);
    free(n);
}

shl_status shl_nccl_version(int *version, shl_error *error) {
    shl_nccl_library library;
    SHL_TRY(shl_nccl_library_load(&library, false, error));
    if (library.GetVersion(version) != ncclSuccess)
        return SHL_FAIL(error, SHL_ERR_COMM, "NCCL does not tell its version");
    return SHL_OK;
}

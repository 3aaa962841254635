/* Switching a thread's CUDA device and capture mode, and back. */
#include "device/cuda_scope.h"

#include <dlfcn.h>
#include <stdbool.h>

#include "base/error.h"

/* A thread that never chose a device reports device 0. Restoring that would have every rank make
 * a context on GPU 0, at hundreds of megabytes each. Only the driver can tell the two apart. */
static bool thread_has_context(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return false;
    int (*get_current)(void **);
    *(void **)&get_current = dlsym(driver, "cuCtxGetCurrent");
    void *context = NULL;
    bool found = get_current && get_current(&context) == 0 && context;
    dlclose(driver);
    return found;
}

cudaError_t shl_cuda_enter(shl_cuda_scope *scope, int device) {
    /* In the default mode, allocating or querying here would break a capture on any thread. */
    *scope = (shl_cuda_scope){-1, cudaStreamCaptureModeRelaxed};
    int current = device;
    cudaError_t result = cudaGetDevice(&current);
    if (result == cudaSuccess && current != device && thread_has_context())
        scope->previous_device = current;
    SHL_CUDA_THEN(result, cudaSetDevice(device));
    cudaError_t exchanged = cudaThreadExchangeStreamCaptureMode(&scope->previous_mode);
    return SHL_CUDA_THEN(result, exchanged);
}

shl_status shl_cuda_check(cudaError_t result, const char *action, shl_error *error) {
    if (result == cudaSuccess)
        return SHL_OK;
    cudaGetLastError(); /* it is reported here, and should not surface again in the host's checks */
    shl_status status = result == cudaErrorMemoryAllocation ? SHL_ERR_MEMORY : SHL_ERR_DEVICE;
    return SHL_FAIL(error, status, "CUDA cannot %s: %s", action, cudaGetErrorString(result));
}

shl_status shl_cuda_leave(shl_cuda_scope *scope, cudaError_t result, const char *action,
                          shl_error *error) {
    cudaThreadExchangeStreamCaptureMode(&scope->previous_mode);
    if (scope->previous_device >= 0)
        cudaSetDevice(scope->previous_device);
    return shl_cuda_check(result, action, error);
}

cudaError_t shl_cuda_refuse_capturing(cudaStream_t stream) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaError_t result = cudaStreamIsCapturing(stream, &status);
    return status == cudaStreamCaptureStatusNone ? result : cudaErrorStreamCaptureUnsupported;
}

cudaError_t shl_cuda_create_event(void **event) {
    return cudaEventCreateWithFlags((cudaEvent_t *)event,
                                    cudaEventDisableTiming | cudaEventBlockingSync);
}

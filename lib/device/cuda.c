/* The CUDA back end. Two events order all traffic on a buffer:
 *
 *   uploaded   behind the copy and any kernels: the consumer waits for it, and so does a refill
 *   consumed   behind the consumer's work, on its stream: the next copy waits for it
 *
 * An event that was never recorded counts as complete, which is right for a new buffer. When
 * batches stay in pinned host memory there is no copy, and a refill waits for `consumed`. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "device/cuda_scope.h"
#include "device/device.h"

static bool uploads(const shl_device *device) {
    return device->kind == SHL_DEVICE_CUDA;
}

static shl_status allocate(shl_device *device, shl_buffer *buffer, shl_error *error) {
    if (!device->pinned)
        SHL_TRY(shl_host_map(buffer, error));
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result, shl_cuda_create_event(&buffer->uploaded));
    SHL_CUDA_THEN(result, shl_cuda_create_event(&buffer->consumed));
    if (device->pinned)
        SHL_CUDA_THEN(result, cudaHostAlloc((void **)&buffer->host, buffer->host_size,
                                            cudaHostAllocPortable));
    if (uploads(device))
        SHL_CUDA_THEN(result, cudaMalloc((void **)&buffer->device, buffer->device_size));
    else
        buffer->device = buffer->host;
    return shl_cuda_leave(&scope, result, "allocate a batch (try a smaller batch or prefetch)",
                          error);
}

static void finish_event(cudaEvent_t event) {
    if (!event)
        return;
    cudaEventSynchronize(event);
    cudaEventDestroy(event);
}

static void free_buffer(shl_device *device, shl_buffer *buffer) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    finish_event(buffer->uploaded);
    finish_event(buffer->consumed);
    if (uploads(device) && buffer->device)
        cudaFree(buffer->device);
    if (!device->pinned)
        shl_host_unmap(buffer);
    else if (buffer->host)
        cudaFreeHost(buffer->host);
    shl_cuda_leave(&scope, result, "free a batch", NULL);
}

static shl_status is_writable(shl_device *device, shl_buffer *buffer, bool *writable,
                              shl_error *error) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result, cudaEventQuery(uploads(device) ? buffer->uploaded : buffer->consumed));
    *writable = result == cudaSuccess;
    return shl_cuda_leave(&scope, result == cudaErrorNotReady ? cudaSuccess : result,
                          "finish with a batch", error);
}

static shl_status start_upload(shl_device *device, shl_buffer *buffer, shl_error *error) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result, cudaStreamWaitEvent(device->stream, buffer->consumed, 0));
    for (size_t i = 0; i <= buffer->gap_count; i++) {
        size_t begin = i ? buffer->gaps[i - 1].end : 0;
        size_t end = i < buffer->gap_count ? buffer->gaps[i].begin : buffer->used;
        if (begin < end)
            SHL_CUDA_THEN(result,
                          cudaMemcpyAsync(buffer->device + begin, buffer->host + begin, end - begin,
                                          cudaMemcpyHostToDevice, device->stream));
    }
    return shl_cuda_leave(&scope, result, "copy a batch to the GPU", error);
}

static shl_status end_upload(shl_device *device, shl_buffer *buffer, shl_error *error) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result, cudaEventRecord(buffer->uploaded, device->stream));
    return shl_cuda_leave(&scope, result, "copy a batch to the GPU", error);
}

static shl_status lend(shl_device *device, shl_buffer *buffer, void *stream, shl_error *error) {
    if (!uploads(device))
        return SHL_OK;
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result, shl_cuda_refuse_capturing(stream));
    SHL_CUDA_THEN(result, cudaStreamWaitEvent(stream, buffer->uploaded, 0));
    return shl_cuda_leave(&scope, result, "make the caller's stream wait for a batch", error);
}

/* A wait binds to the event's record at the time of the call, so `consumed` is free for this. */
static shl_status order(shl_device *device, shl_buffer *buffer, void *earlier, void *later,
                        shl_error *error) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result, shl_cuda_refuse_capturing(earlier));
    SHL_CUDA_THEN(result, shl_cuda_refuse_capturing(later));
    SHL_CUDA_THEN(result, cudaEventRecord(buffer->consumed, earlier));
    SHL_CUDA_THEN(result, cudaStreamWaitEvent(later, buffer->consumed, 0));
    return shl_cuda_leave(&scope, result, "make one stream wait for another", error);
}

static shl_status take_back(shl_device *device, shl_buffer *buffer, void *stream,
                            shl_error *error) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result, shl_cuda_refuse_capturing(stream));
    SHL_CUDA_THEN(result, cudaEventRecord(buffer->consumed, stream));
    return shl_cuda_leave(&scope, result, "follow the caller's stream (is it on the loader's GPU?)",
                          error);
}

static shl_status download(shl_device *device, void *to, const void *from, size_t size,
                           void *stream, shl_error *error) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result, shl_cuda_refuse_capturing(stream));
    SHL_CUDA_THEN(result, cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream));
    SHL_CUDA_THEN(result, cudaStreamSynchronize(stream));
    return shl_cuda_leave(&scope, result, "copy a batch to the host", error);
}

static void close_device(shl_device *device) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result, cudaStreamDestroy(device->stream));
    shl_cuda_leave(&scope, result, "destroy a stream", NULL);
}

static shl_status count_devices(int *count, shl_error *error) {
    *count = 0; /* a failing call leaves it unwritten */
    cudaError_t result = cudaGetDeviceCount(count);
    if (result == cudaSuccess && *count > 0)
        return SHL_OK;
    cudaGetLastError();
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (result == cudaSuccess || result == cudaErrorNoDevice)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "no GPU is visible");
    if (result == cudaErrorStubLibrary || driver == 0)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "no NVIDIA driver");
    return SHL_FAIL(error, SHL_ERR_DEVICE,
                    "cannot start CUDA %d.%d on a driver for %d.%d: %s; mend that, build with the "
                    "driver's CUDA, or choose the "
                    "CPU as the device",
                    CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, driver / 1000,
                    driver % 1000 / 10, cudaGetErrorString(result));
}

/* Device 0 is current also where nobody chose it; any other is the host's own choice. Wrapping
 * serves launchers that show each rank only its own GPU. */
static int choose_device(int local_rank, int count) {
    int current = 0;
    cudaGetDevice(&current);
    return current > 0 && current < count ? current : local_rank % count;
}

shl_status shl_cuda_open(shl_device *device, shl_device_request request, shl_error *error) {
    static const shl_device_ops ops = {
        .allocate = allocate,
        .free = free_buffer,
        .is_writable = is_writable,
        .start_upload = start_upload,
        .end_upload = end_upload,
        .lend = lend,
        .order = order,
        .take_back = take_back,
        .download = download,
        .close = close_device,
    };
    int count;
    SHL_TRY(count_devices(&count, error));
    if (request.index >= count)
        return SHL_FAIL(error, SHL_ERR_DEVICE, "there is no GPU %d: %d are visible, counted from 0",
                        request.index, count);
    int index =
        request.index == SHL_AUTO ? choose_device(request.local_rank, count) : request.index;

    struct cudaDeviceProp properties;
    char address[sizeof device->address];
    cudaStream_t stream = NULL;
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, index);
    SHL_CUDA_THEN(result, cudaDeviceGetPCIBusId(address, sizeof address, index));
    SHL_CUDA_THEN(result, cudaGetDeviceProperties(&properties, index));
    SHL_CUDA_THEN(result, cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    SHL_TRY(shl_cuda_leave(&scope, result, "open the GPU", error));

    *device = (shl_device){
        .ops = &ops,
        .kind = request.kind == SHL_DEVICE_CPU ? SHL_DEVICE_CPU : SHL_DEVICE_CUDA,
        .index = index,
        .pinned = request.pin != SHL_PIN_OFF,
        .stream = stream,
        .visible = count,
        .multiprocessors = properties.multiProcessorCount,
    };
    memcpy(device->address, address, sizeof address);
    snprintf(device->name, sizeof device->name, "%s%s", uploads(device) ? "" : "pinned for ",
             properties.name);
    return SHL_OK;
}

shl_cuda_versions shl_cuda_get_versions(void) {
    shl_cuda_versions versions = {.runtime = CUDART_VERSION};
    cudaDriverGetVersion(&versions.driver);
    return versions;
}

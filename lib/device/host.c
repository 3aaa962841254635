/* The back end without a GPU: batches stay where the workers wrote them. */
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "device/device.h"

shl_status shl_host_map(shl_buffer *buffer, shl_error *error) {
    void *memory =
        mmap(NULL, buffer->host_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return SHL_FAIL(error, SHL_ERR_MEMORY,
                        "cannot allocate a batch of %zu bytes; use a smaller batch or prefetch",
                        buffer->host_size);
    madvise(memory, buffer->host_size, MADV_HUGEPAGE);
    buffer->host = memory;
    return SHL_OK;
}

void shl_host_unmap(shl_buffer *buffer) {
    if (buffer->host)
        munmap(buffer->host, buffer->host_size);
}

static shl_status allocate(shl_device *device, shl_buffer *buffer, shl_error *error) {
    SHL_TRY(shl_host_map(buffer, error));
    buffer->device = buffer->host;
    if (device->pinned && mlock(buffer->host, buffer->host_size) != 0)
        return SHL_FAIL(error, SHL_ERR_MEMORY,
                        "cannot pin a batch of %zu bytes; raise `ulimit -l`, or turn pinning off",
                        buffer->host_size);
    return SHL_OK;
}

static void free_buffer(shl_device *device, shl_buffer *buffer) {
    shl_host_unmap(buffer);
}

static shl_status is_writable(shl_device *device, shl_buffer *buffer, bool *writable,
                              shl_error *error) {
    *writable = true;
    return SHL_OK;
}

static shl_status nothing_to_order(shl_device *device, shl_buffer *buffer, void *stream,
                                   shl_error *error) {
    return SHL_OK;
}

static shl_status no_streams(shl_device *device, shl_buffer *buffer, void *earlier, void *later,
                             shl_error *error) {
    return SHL_OK;
}

static shl_status download(shl_device *device, void *to, const void *from, size_t size,
                           void *stream, shl_error *error) {
    memcpy(to, from, size);
    return SHL_OK;
}

static void nothing_to_close(shl_device *device) {
}

void shl_host_open(shl_device *device, bool pinned) {
    static const shl_device_ops ops = {
        .allocate = allocate,
        .free = free_buffer,
        .is_writable = is_writable,
        .lend = nothing_to_order,
        .order = no_streams,
        .take_back = nothing_to_order,
        .download = download,
        .close = nothing_to_close,
    };
    *device = (shl_device){.ops = &ops, .kind = SHL_DEVICE_CPU, .pinned = pinned};
}

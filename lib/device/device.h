/* Where batches live: one table of operations, with a host and a CUDA back end.
 * Any thread may call any operation, but only one at a time on the same buffer. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/size.h"
#include "shardline.h"

/* One slot's memory. It goes round: is_writable, (fill), upload, lend, take_back. */
typedef struct shl_buffer {
    uint8_t *host;
    uint8_t *device;               /* the same as `host` unless batches go to a GPU */
    size_t host_size, device_size; /* what the GPU makes lies beyond the host's side */
    atomic_size_t used;            /* what an upload copies */
    const shl_range *gaps;         /* in ascending order: what it leaves out of that */
    size_t gap_count;
    void *uploaded, *consumed; /* the back end's events */
} shl_buffer;

/* Has the upload copy so many more bytes, and returns their offset. Any threads at once. */
static inline size_t shl_buffer_extend(shl_buffer *buffer, size_t size) {
    return atomic_fetch_add(&buffer->used, size);
}

typedef struct shl_device shl_device;

typedef struct shl_device_ops {
    /* `buffer` starts as zeros but for its sizes. It may be freed even if this fails. */
    shl_status (*allocate)(shl_device *device, shl_buffer *buffer, shl_error *error);
    /* Waits for all work on the buffer first. */
    void (*free)(shl_device *device, shl_buffer *buffer);

    /* Whether the device has finished reading the host side. Does not wait. */
    shl_status (*is_writable)(shl_device *device, shl_buffer *buffer, bool *writable,
                              shl_error *error);
    /* Only where batches go to a GPU. The first enqueues the copy on the device's stream, behind
     * the work of the buffer's last consumer. What others enqueue there before the second is part
     * of the upload too. */
    shl_status (*start_upload)(shl_device *device, shl_buffer *buffer, shl_error *error);
    shl_status (*end_upload)(shl_device *device, shl_buffer *buffer, shl_error *error);
    /* Orders later work on `stream` behind the upload. */
    shl_status (*lend)(shl_device *device, shl_buffer *buffer, void *stream, shl_error *error);
    /* While it is lent: orders later work on `later` behind the work now on `earlier`. */
    shl_status (*order)(shl_device *device, shl_buffer *buffer, void *earlier, void *later,
                        shl_error *error);
    /* Orders the buffer's reuse behind the work now on `stream`. */
    shl_status (*take_back)(shl_device *device, shl_buffer *buffer, void *stream, shl_error *error);

    /* Copies from a buffer's device side to host memory, behind `stream`, and waits. */
    shl_status (*download)(shl_device *device, void *to, const void *from, size_t size,
                           void *stream, shl_error *error);
    void (*close)(shl_device *device);
} shl_device_ops;

struct shl_device {
    const shl_device_ops *ops;
    shl_device_kind kind; /* where batches end up: SHL_DEVICE_CPU or SHL_DEVICE_CUDA */
    int index, visible;   /* which of how many GPUs */
    int multiprocessors;
    bool pinned;
    void *stream;     /* the back end's own, for uploads */
    char address[32]; /* the GPU's on the PCI bus, or "" */
    char name[320];   /* the GPU, or why there is none */
};

typedef struct shl_device_request {
    shl_device_kind kind;
    int index; /* or SHL_AUTO */
    int local_rank;
    shl_pin pin;
} shl_device_request;

/* `device` starts as zeros; its `ops` stay NULL on failure. */
shl_status shl_device_open(shl_device *device, shl_device_request request, shl_error *error);

/* The back ends. CUDA's gives SHL_ERR_UNSUPPORTED where there is no GPU at all. */
void shl_host_open(shl_device *device, bool pinned);
shl_status shl_cuda_open(shl_device *device, shl_device_request request, shl_error *error);

/* Each is 1000 * major + 10 * minor, or 0 if there is none. */
typedef struct shl_cuda_versions {
    int runtime, driver;
} shl_cuda_versions;

shl_cuda_versions shl_cuda_get_versions(void);

/* Page-aligned, zeroed host memory for a buffer, on huge pages where the system allows. */
shl_status shl_host_map(shl_buffer *buffer, shl_error *error);
void shl_host_unmap(shl_buffer *buffer);

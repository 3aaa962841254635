/* Counting references, and describing arrays for DLPack. */
#include "lease.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

struct lease {
    const shl_batch *batch;
    atomic_size_t references;
    pid_t process;
    void *stream; /* that it was lent to */
    void **others;
    size_t other_count;
    lease *next; /* among those that wait */
};

/* Those whose release has failed, as it does while their stream captures a graph. They belong to no
 * Python object, since they may outlive all. */
static _Atomic(lease *) waiting;

/* cudaStreamPerThread means another stream on each thread, and a tensor may die on any. The legacy
 * stream, NULL, waits for all of those. */
static void *for_any_thread(void *stream) {
    return (uintptr_t)stream == 2 ? NULL : stream;
}

lease *lease_make(const shl_batch *batch, void *stream) {
    lease *l = malloc(sizeof *l);
    if (l)
        *l = (lease){batch, 1, getpid(), for_any_thread(stream)};
    else
        shl_batch_release(batch, stream, NULL);
    return l;
}

lease *lease_retain(lease *l) {
    l->references++;
    return l;
}

/* While a stream cannot be followed, the batch stays lent: nothing would guard its reuse. */
static void release(lease *l) {
    /* A fork may have copied the loader's lock while a worker held it. */
    bool is_ours = getpid() == l->process;
    shl_status status = SHL_OK;
    for (size_t i = 0; is_ours && status == SHL_OK && i < l->other_count; i++)
        status = shl_batch_order_streams(l->batch, l->others[i], l->stream, NULL);
    if (!is_ours || (status == SHL_OK && shl_batch_release(l->batch, l->stream, NULL) == SHL_OK)) {
        free((void *)l->others);
        free(l);
        return;
    }
    l->next = waiting;
    while (!atomic_compare_exchange_weak(&waiting, &l->next, l))
        continue;
}

void lease_retry_releases(void) {
    for (lease *l = waiting ? atomic_exchange(&waiting, NULL) : NULL, *next; l; l = next) {
        next = l->next;
        release(l);
    }
}

void lease_drop(lease *l) {
    if (--l->references == 0)
        release(l);
}

const shl_batch *lease_batch(const lease *l) {
    return l->batch;
}

shl_status lease_add_stream(lease *l, void *stream, shl_error *error) {
    void *kept = for_any_thread(stream);
    bool is_known = kept == l->stream;
    for (size_t i = 0; i < l->other_count; i++)
        is_known |= kept == l->others[i];
    if (is_known) /* but perhaps as another thread's */
        return kept == stream ? SHL_OK
                              : shl_batch_order_streams(l->batch, l->stream, stream, error);
    void **others = realloc((void *)l->others, (l->other_count + 1) * sizeof *others);
    if (!others)
        return (*error = (shl_error){SHL_ERR_MEMORY, "out of memory"}).status;
    l->others = others;
    shl_status status = shl_batch_order_streams(l->batch, l->stream, stream, error);
    if (status == SHL_OK)
        others[l->other_count++] = kept;
    return status;
}

typedef struct exported {
    union { /* first */
        dl_plain plain;
        dl_versioned versioned;
    };
    lease *lease;
    int64_t shape[SHL_MAX_DIMS + 1], strides[SHL_MAX_DIMS + 1];
} exported;

static void delete_plain(dl_plain *self) {
    lease_drop(((exported *)self)->lease);
    free(self);
}

static void delete_versioned(dl_versioned *self) {
    delete_plain((dl_plain *)self);
}

/* Booleans go as bytes, since only later consumers know them. */
static uint8_t code_of(shl_dtype dtype) {
    switch (dtype) {
    case SHL_I8:
    case SHL_I16:
    case SHL_I32:
    case SHL_I64:
        return DL_INT;
    case SHL_F16:
    case SHL_F32:
    case SHL_F64:
        return DL_FLOAT;
    case SHL_BF16:
        return DL_BFLOAT;
    case SHL_C64:
    case SHL_C128:
        return DL_COMPLEX;
    default:
        return DL_UINT;
    }
}

void *lease_export(lease *l, const lease_array *array, bool is_versioned) {
    exported *e = malloc(sizeof *e);
    if (!e)
        return NULL;
    e->lease = lease_retain(l);
    for (int64_t axis = array->ndim - 1, stride = 1; axis >= 0; stride *= array->shape[axis--]) {
        e->shape[axis] = array->shape[axis];
        e->strides[axis] = stride;
    }
    bool is_on_gpu = l->batch->device == SHL_DEVICE_CUDA;
    dl_tensor tensor = {(void *)array->data,
                        is_on_gpu ? DL_CUDA : DL_CPU,
                        is_on_gpu ? l->batch->device_index : 0,
                        array->ndim,
                        code_of(array->dtype),
                        (uint8_t)(8 * shl_dtype_size(array->dtype)),
                        1,
                        e->shape,
                        e->strides};
    if (is_versioned)
        e->versioned = (dl_versioned){1, 0, e, delete_versioned, 0, tensor};
    else
        e->plain = (dl_plain){tensor, e, delete_plain};
    return e;
}

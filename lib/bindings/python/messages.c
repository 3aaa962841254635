/* It calls MPI's functions by their addresses, since a thread that needed the GIL for each message
 * would hold up both the cache and the trainer. A handle is an int in some MPIs and a pointer in
 * others, and on the supported machines either is passed in one register. */
#include "messages.h"

#include "shared/messenger.h"

typedef uintptr_t handle;

typedef struct mpi {
    int (*isend)(const void *, int, handle, int, int, handle, void *);
    int (*irecv)(void *, int, handle, int, int, handle, void *);
    int (*ibarrier)(handle, void *);
    int (*cancel)(void *);
    int (*testsome)(int, void *, int *, int *, void *);
    handle comm, byte;
    int32_t any_source, request_size, is_multiple;
} mpi;

static int send_message(void *context, int32_t rank, int32_t tag, const void *data, int32_t size,
                        void *request) {
    const mpi *m = context;
    return m->isend(data, size, m->byte, rank, tag, m->comm, request);
}

static int receive_message(void *context, int32_t rank, int32_t tag, void *data, int32_t size,
                           void *request) {
    const mpi *m = context;
    return m->irecv(data, size, m->byte, rank < 0 ? m->any_source : rank, tag, m->comm, request);
}

static int meet(void *context, void *request) {
    const mpi *m = context;
    return m->ibarrier(m->comm, request);
}

static int cancel(void *context, void *request) {
    return ((const mpi *)context)->cancel(request);
}

static int test_some(void *context, int32_t count, void *requests, int32_t *done, int32_t *which) {
    const mpi *m = context;
    struct {
        uint64_t words[4]; /* at least an MPI_Status, since MPIs spell "none" differently */
    } statuses[SHL_MOST_REQUESTS];
    return m->testsome(count, requests, done, which, statuses);
}

shl_messages messages_over(void *context) {
    const mpi *m = context;
    return (shl_messages){context,         (size_t)m->request_size,
                          m->is_multiple,  send_message,
                          receive_message, meet,
                          cancel,          test_some};
}

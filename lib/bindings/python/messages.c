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
    int (*create_keyval)(int (*)(handle, int, void *, void *, void *, int *),
                         int (*)(handle, int, void *, void *), int *, void *);
    int (*set_attr)(handle, int, void *);
    handle comm, self, byte;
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

static int copy_nothing(handle comm, int key, void *unused, void *in, void *out, int *is_copied) {
    *is_copied = 0;
    return 0;
}

/* MPI_Finalize calls this first: also after Python has ended, and not if mpi4py aborts instead. */
static int stop_sharing(handle comm, int key, void *group, void *unused) {
    shl_group_stop_sharing(group);
    return 0;
}

shl_messages messages_over(void *context, shl_group *group) {
    const mpi *m = context;
    int key;
    if (m->create_keyval(copy_nothing, stop_sharing, &key, NULL) == 0)
        m->set_attr(m->self, key, group);
    return (shl_messages){context,         (size_t)m->request_size,
                          m->is_multiple,  send_message,
                          receive_message, meet,
                          cancel,          test_some};
}

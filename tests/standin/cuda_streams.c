/* The CUDA stand-in: streams, each a thread, and events. */
#include <stdlib.h>

#include "state.h"

enum {
    MAX_GPUS = 32,
    MAX_THREADS = 16 /* that use cudaStreamPerThread */
};

typedef struct work {
    void (*kernel)(void *);
    void *argument;
    struct work *next;
} work;

struct CUstream_st {
    int device;
    work *first, *last; /* `first` stays in the list while it runs */
    bool running, capturing;
};

/* One record of an event. A wait binds to the latest, which may outlive the event. */
typedef struct record {
    bool complete;
    int references;
} record;

struct CUevent_st {
    int device;
    record *latest;
};

static pthread_cond_t progressed = PTHREAD_COND_INITIALIZER;
static struct CUstream_st default_streams[MAX_GPUS];

static struct CUstream_st thread_streams[MAX_THREADS];
static atomic_int thread_stream_count;

cudaStream_t standin_other_threads_stream(void) {
    int number = thread_stream_count++;
    if (number >= MAX_THREADS)
        standin_violation("too many threads have a stream of their own");
    thread_streams[number].device = standin_current_device();
    return &thread_streams[number];
}

static cudaStream_t named(cudaStream_t stream) {
    static _Thread_local cudaStream_t own;
    if (stream == cudaStreamPerThread)
        return own ? own : (own = standin_other_threads_stream());
    return stream && stream != cudaStreamLegacy ? stream
                                                : &default_streams[standin_current_device()];
}

static int device_of(cudaStream_t stream) {
    return stream && stream != cudaStreamLegacy ? named(stream)->device : standin_current_device();
}

static void *drain(void *argument) {
    cudaStream_t stream = argument;
    standin_delay();
    pthread_mutex_lock(&standin_lock);
    while (stream->first) {
        work *w = stream->first;
        pthread_mutex_unlock(&standin_lock);
        w->kernel(w->argument);
        pthread_mutex_lock(&standin_lock);
        stream->first = w->next;
        free(w);
    }
    stream->running = false;
    pthread_cond_broadcast(&progressed);
    pthread_mutex_unlock(&standin_lock);
    return NULL;
}

static void enqueue(cudaStream_t stream, void (*kernel)(void *), void *argument) {
    if (stream->capturing)
        standin_violation("work goes into the host's capture");
    work *w = malloc(sizeof *w);
    *w = (work){kernel, argument, NULL};
    pthread_mutex_lock(&standin_lock);
    *(stream->first ? &stream->last->next : &stream->first) = w;
    stream->last = w;
    pthread_t thread;
    if (!stream->running &&
        (pthread_create(&thread, NULL, drain, stream) || pthread_detach(thread)))
        standin_violation("no thread for a stream");
    stream->running = true;
    pthread_mutex_unlock(&standin_lock);
}

static void complete_record(void *argument);
static void await_record(void *argument);

/* Work on the legacy stream waits for all that threads' own streams hold. */
void standin_launch(cudaStream_t stream, void (*kernel)(void *), void *argument) {
    for (int i = 0; (!stream || stream == cudaStreamLegacy) && i < thread_stream_count; i++) {
        record *r = malloc(sizeof *r);
        *r = (record){.references = 2};
        enqueue(&thread_streams[i], complete_record, r);
        enqueue(named(stream), await_record, r);
    }
    enqueue(named(stream), kernel, argument);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData) {
    standin_launch(stream, fn, userData);
    return cudaSuccess;
}

static void stall(void *released) {
    while (!*(atomic_bool *)released)
        standin_delay();
}

void standin_stall(cudaStream_t stream, atomic_bool *released) {
    standin_launch(stream, stall, released);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    standin_set_capturing(stream->capturing = true);
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    standin_set_capturing(stream->capturing = false);
    *pGraph = NULL;
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    *status =
        named(stream)->capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
    if (!standin_create())
        return cudaErrorMemoryAllocation;
    *pStream = calloc(1, sizeof **pStream);
    (*pStream)->device = standin_current_device();
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    standin_check_capture();
    stream = named(stream);
    pthread_mutex_lock(&standin_lock);
    while (stream->running)
        pthread_cond_wait(&progressed, &standin_lock);
    pthread_mutex_unlock(&standin_lock);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    cudaStreamSynchronize(stream);
    free(stream);
    standin_destroy();
    return cudaSuccess;
}

/* These two need the lock. */
static record *hold(record *r) {
    if (r)
        r->references++;
    return r;
}

static void drop(record *r) {
    if (r && --r->references == 0)
        free(r);
}

static void complete_record(void *argument) {
    record *r = argument;
    pthread_mutex_lock(&standin_lock);
    r->complete = true;
    drop(r);
    pthread_cond_broadcast(&progressed);
    pthread_mutex_unlock(&standin_lock);
}

static void await_record(void *argument) {
    record *r = argument;
    pthread_mutex_lock(&standin_lock);
    while (r && !r->complete)
        pthread_cond_wait(&progressed, &standin_lock);
    drop(r);
    pthread_mutex_unlock(&standin_lock);
}

static record *hold_latest(cudaEvent_t event) {
    pthread_mutex_lock(&standin_lock);
    record *r = hold(event->latest);
    pthread_mutex_unlock(&standin_lock);
    return r;
}

static void set_latest(cudaEvent_t event, record *r) {
    pthread_mutex_lock(&standin_lock);
    drop(event->latest);
    event->latest = r;
    pthread_mutex_unlock(&standin_lock);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    if (!standin_create())
        return cudaErrorMemoryAllocation;
    *event = calloc(1, sizeof **event);
    (*event)->device = standin_current_device();
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (event->device != device_of(stream))
        return cudaErrorInvalidResourceHandle;
    record *r = malloc(sizeof *r);
    *r = (record){.references = 2};
    set_latest(event, r);
    standin_launch(stream, complete_record, r);
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    standin_launch(stream, await_record, hold_latest(event));
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    standin_check_capture();
    pthread_mutex_lock(&standin_lock);
    bool complete = !event->latest || event->latest->complete;
    pthread_mutex_unlock(&standin_lock);
    return complete ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    standin_check_capture();
    await_record(hold_latest(event));
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    set_latest(event, NULL);
    free(event);
    standin_destroy();
    return cudaSuccess;
}

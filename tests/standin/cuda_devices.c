/* The CUDA stand-in: devices, threads' state and bookkeeping. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "state.h"

pthread_mutex_t standin_lock = PTHREAD_MUTEX_INITIALIZER;

standin_mood standin_nvjpeg_mood = {0, 1};

static atomic_int live, creations_left;
static atomic_uint contexts;
static atomic_bool capturing;
static _Thread_local int device;
static _Thread_local bool has_context;
static _Thread_local enum cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;

void standin_violation(const char *rule) {
    fprintf(stderr, "stand-in: broken rule: %s\n", rule);
    abort();
}

int standin_setting(const char *name, int fallback) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : fallback;
}

int standin_current_device(void) {
    contexts |= 1U << device;
    has_context = true;
    return device;
}

int standin_physical_gpu(void) {
    return standin_setting("STANDIN_FIRST_GPU", 0) + device;
}

void standin_check_capture(void) {
    if (capturing && mode == cudaStreamCaptureModeGlobal)
        standin_violation("an unsafe call in global mode, while another thread captures");
}

bool standin_create(void) {
    if (creations_left > 0 && --creations_left == 0)
        return false;
    live++;
    return true;
}

void standin_destroy(void) {
    live--;
}

void standin_delay(void) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

int standin_live_objects(void) {
    return live;
}

standin_tally *standin_counts(void) {
    static standin_tally counts;
    return &counts;
}

void standin_upset_nvjpeg(size_t every, size_t appetite) {
    standin_nvjpeg_mood.fails_every = every;
    standin_nvjpeg_mood.appetite = appetite;
}

unsigned standin_contexts(void) {
    return contexts;
}

void standin_set_capturing(bool value) {
    capturing = value;
}

bool standin_fail_creation(int n) {
    return atomic_exchange(&creations_left, n) == 0;
}

int cuCtxGetCurrent(void **context);
int cuCtxGetCurrent(void **context) {
    *context = has_context ? &contexts : NULL;
    return 0;
}

cudaError_t cudaGetDeviceCount(int *count) {
    int gpus = standin_setting("STANDIN_GPUS", 2);
    if (gpus <= 0)
        return gpus == 0 ? cudaErrorNoDevice : cudaErrorSystemDriverMismatch;
    *count = gpus;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    *driverVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *current) {
    *current = device;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int chosen) {
    if (chosen < 0 || chosen >= standin_setting("STANDIN_GPUS", 2))
        return cudaErrorInvalidDevice;
    device = chosen;
    standin_current_device();
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int index) {
    *prop = (struct cudaDeviceProp){.multiProcessorCount = 132};
    snprintf(prop->name, sizeof prop->name, "Stand-in %d", index);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int index) {
    snprintf(pciBusId, (size_t)len, "0000:%02x:00.0",
             standin_setting("STANDIN_FIRST_GPU", 0) + index);
    return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *other) {
    enum cudaStreamCaptureMode previous = mode;
    mode = *other;
    *other = previous;
    return cudaSuccess;
}

cudaError_t cudaGetLastError(void) {
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error) {
    if (error == cudaErrorStreamCaptureUnsupported)
        return "operation not permitted when stream is capturing";
    return error == cudaErrorMemoryAllocation ? "out of memory" : "stand-in error";
}

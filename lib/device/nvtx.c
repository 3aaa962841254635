/* The one file that holds NVTX, which is all in its header. */
#include "device/nvtx.h"

#include <pthread.h>

#include <nvtx3/nvToolsExt.h>

/* NVTX's first call rewrites the table that other threads' calls read. */
static void start(void) {
    nvtxInitialize(NULL);
}

void shl_nvtx_push(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    nvtxRangePushA(name);
}

void shl_nvtx_pop(void) {
    nvtxRangePop();
}

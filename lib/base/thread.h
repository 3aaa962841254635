/* Starting threads, and counting the CPUs that they may use. */
#pragma once

#include <pthread.h>

#include "shardline.h"

enum {
    SHL_MAX_THREADS = 1024
};

/* The thread has `name` (up to 15 characters), and leaves the host's signals to the host. */
shl_status shl_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                            void *argument, shl_error *error);

/* One that waits by the clock of shl_now(), as the next function needs. */
void shl_condition_init(pthread_cond_t *condition);

/* pthread_cond_wait, which also returns by the time that shl_now() reaches the deadline. That may
 * be INFINITY. */
void shl_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline);

/* A bit per CPU that the calling thread may run on. Larger numbers than it holds wrap round. */
typedef struct shl_cpu_mask {
    uint64_t words[16];
} shl_cpu_mask;

shl_cpu_mask shl_cpu_mask_get(void);

/* Those, or fewer if a container's quota says so: at least 1. */
int shl_cpu_count(void);

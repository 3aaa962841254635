/* Threads and CPU counts on Linux. */
#include "base/thread.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "base/cgroup.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/size.h"

shl_status shl_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                            void *argument, shl_error *error) {
    /* A thread inherits its creator's mask. Faults stay open for the host's crash handler. */
    sigset_t blocked, previous;
    sigfillset(&blocked);
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
    for (size_t i = 0; i < SHL_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    int code = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);

    char buffer[128];
    if (code != 0)
        return SHL_FAIL(error, SHL_ERR_MEMORY, "cannot start a thread: %s; use fewer workers",
                        strerror_r(code, buffer, sizeof buffer));
    pthread_setname_np(*thread, name);
    return SHL_OK;
}

void shl_condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void shl_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline) {
    const double never = 1e15; /* seconds, which a time_t still holds */
    double whole, part = modf(deadline, &whole);
    if (deadline > never)
        pthread_cond_wait(condition, lock);
    else
        pthread_cond_timedwait(condition, lock,
                               &(struct timespec){(time_t)whole, (long)(part * 1e9)});
}

shl_cpu_mask shl_cpu_mask_get(void) {
    uint64_t all[128] = {0}; /* the kernel refuses a set smaller than its own */
    if (sched_getaffinity(0, sizeof all, (cpu_set_t *)all) != 0)
        all[0] = 1;
    shl_cpu_mask mask = {0};
    for (size_t i = 0; i < SHL_COUNT(all); i++)
        mask.words[i % SHL_COUNT(mask.words)] |= all[i];
    return mask;
}

int shl_cpu_count(void) {
    shl_cpu_mask mask = shl_cpu_mask_get();
    int count = 0, quota = shl_allowance_find("").cpus;
    for (size_t i = 0; i < SHL_COUNT(mask.words); i++)
        count += __builtin_popcountll(mask.words[i]);
    return SHL_MIN(count, quota);
}

/* Time, on the POSIX monotonic clock. */
#include "base/clock.h"

#include <errno.h>
#include <sched.h>
#include <time.h>

#include "base/size.h"

double shl_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void shl_sleep(double seconds) {
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

void shl_pause_since(double start) {
    double waited = shl_now() - start;
    if (waited < 200e-6)
        sched_yield();
    else
        shl_sleep(SHL_MIN(waited / 16, 1e-3));
}

/* Preloaded into the command. It writes to LOCKS_LOG how often the workers have taken a lock. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define REAL(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))

static atomic_long locks;

static int is_worker(void) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "shl-worker") == 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    locks += is_worker();
    return REAL(pthread_mutex_lock)(mutex);
}

__attribute__((destructor)) static void log_counts(void) {
    const char *path = getenv("LOCKS_LOG");
    FILE *log = path && locks ? fopen(path, "w") : NULL;
    if (!log)
        return;
    fprintf(log, "%ld\n", (long)locks);
    fclose(log);
}

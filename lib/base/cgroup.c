/* Reads /proc/self/cgroup, and the limits along each path that it names. */
#include "base/cgroup.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/size.h"

/* The first two numbers of a file. "max", -1 and a missing file all give 0. */
static void read_numbers(const char *folder, const char *name, uint64_t numbers[2]) {
    shl_path path;
    char line[64] = "", *rest = line;
    FILE *file = shl_path_format(&path, NULL, "%s/%s", folder, name) == SHL_OK
                     ? fopen(path.text, "re")
                     : NULL;
    if (file && !fgets(line, sizeof line, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    for (int i = 0; i < 2; i++) {
        long long number = strtoll(rest, &rest, 10);
        numbers[i] = (uint64_t)SHL_MAX(number, 0);
    }
}

static void tighten(shl_allowance *a, const char *folder, bool is_unified) {
    uint64_t memory[2], quota[2], period[2];
    struct stat about;
    read_numbers(folder, is_unified ? "memory.max" : "memory.limit_in_bytes", memory);
    /* Version 1 writes no limit as almost 2^63. Of equal ones, the higher has more sharers. */
    if (memory[0] && memory[0] < UINT64_C(1) << 62 && memory[0] <= a->memory &&
        stat(folder, &about) == 0) {
        a->memory = memory[0];
        a->memory_group = about.st_ino;
    }
    read_numbers(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!is_unified && quota[0]) {
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    if (quota[0] && quota[1])
        a->cpus = (int)SHL_MIN(shl_divide_up(quota[0], quota[1]), (uint64_t)a->cpus);
}

/* A container may see its own cgroup at the top, and nothing of the path that leads there. */
static void climb(shl_allowance *a, const char *root, const char *controllers, const char *path) {
    shl_path folder;
    if (shl_path_format(&folder, NULL, "%s/sys/fs/cgroup/%s%s", root, controllers, path) != SHL_OK)
        return;
    char *top = folder.text + strlen(folder.text) - strlen(path);
    for (char *slash = top + strlen(path); slash; slash = strrchr(top, '/')) {
        *slash = '\0';
        tighten(a, folder.text, !*controllers);
    }
}

shl_allowance shl_allowance_find(const char *root) {
    shl_allowance a = {.memory = UINT64_MAX, .cpus = INT_MAX};
    shl_path line;
    FILE *file = shl_path_format(&line, NULL, "%s/proc/self/cgroup", root) == SHL_OK
                     ? fopen(line.text, "re")
                     : NULL;
    if (!file)
        return a;
    while (fgets(line.text, sizeof line.text, file)) { /* NUMBER:CONTROLLERS:PATH */
        char *rest = line.text;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        if (path && (!*controllers || strstr(controllers, "memory") || strstr(controllers, "cpu")))
            climb(&a, root, controllers, path);
    }
    fclose(file);
    return a;
}

uint64_t shl_expenses_sum(const shl_expense *expenses, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum = shl_add_saturated(sum, expenses[i].bytes);
    return sum;
}

static uint64_t mebibytes(uint64_t bytes) {
    return shl_divide_up(bytes, 1 << 20);
}

shl_status shl_expenses_check(const shl_expense *expenses, size_t count, int processes,
                              uint64_t allowed, shl_error *error) {
    uint64_t sum = shl_mul_saturated(shl_expenses_sum(expenses, count), (size_t)processes);
    if (sum <= allowed)
        return SHL_OK;
    shl_error_set(error, SHL_ERR_MEMORY,
                  "this needs %" PRIu64 " MiB, but the job's cgroup allows %" PRIu64 " MiB",
                  mebibytes(sum), allowed >> 20);
    const char *before = ":";
    for (const shl_expense *e = expenses; e < expenses + count; e++)
        if (e->bytes) {
            shl_error_append(error, "%s %" PRIu64 " for %s", before, mebibytes(e->bytes),
                             e->purpose);
            before = " +";
        }
    if (processes > 1)
        shl_error_append(error, ", on each of %d ranks", processes);
    shl_error_append(error, "; lower those, or ask for more memory");
    return SHL_ERR_MEMORY;
}

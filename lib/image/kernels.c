/* Chooses kernels for the CPU at run time. */
#include "image/kernels.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"

static bool always(void) {
    return true;
}

#ifdef __x86_64__
/* Every CPU with these also has F16C, for which older compilers have no test. */
static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

static bool has_avx512(void) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi") &&
           __builtin_cpu_supports("avx512vnni");
}
#endif

static const struct {
    const char *name;
    bool (*runs_here)(void);
    void (*add)(shl_kernels *kernels);
} sets[] = {
    {"scalar", always, shl_kernels_add_scalar},
#ifdef __x86_64__
    {"avx2", has_avx2, shl_kernels_add_avx2},
    {"avx512", has_avx512, shl_kernels_add_avx512},
#elif defined(__aarch64__)
    {"neon", always, shl_kernels_add_neon},
#endif
};

const char *shl_kernels_name(size_t index) {
    return index < SHL_COUNT(sets) ? sets[index].name : NULL;
}

shl_status shl_kernels_choose(shl_kernels *kernels, const char *name, shl_error *error) {
    if (!name)
        name = getenv("SHARDLINE_KERNELS");
    *kernels = (shl_kernels){0};
    for (size_t i = 0; i < SHL_COUNT(sets) && sets[i].runs_here(); i++) {
        sets[i].add(kernels);
        kernels->name = sets[i].name;
        if (name && strcmp(name, sets[i].name) == 0)
            return SHL_OK;
    }
    if (!name || !*name)
        return SHL_OK;
    shl_error_set(error, SHL_ERR_UNSUPPORTED, "SHARDLINE_KERNELS is %s, but this CPU runs:", name);
    for (size_t i = 0; i < SHL_COUNT(sets) && sets[i].runs_here(); i++)
        shl_error_append(error, " %s", sets[i].name);
    return SHL_ERR_UNSUPPORTED;
}

/* The ranks' statistics, side by side. */
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "comm/group.h"

shl_statistics shl_group_take_own_statistics(shl_group *group, shl_loader *loader) {
    shl_statistics own = *shl_loader_take_statistics(loader);
    own.barrier = group->barrier_seconds;
    group->barrier_seconds = 0;
    return own;
}

void shl_summary_add(shl_summary *s, const shl_statistics *own, int rank, int world) {
    enum {
        COUNT = sizeof *own / sizeof(double)
    };
    if (rank == 0)
        *s = (shl_summary){{&s->least, &s->mean, &s->most, &s->slowest}, *own, {0}, *own, *own};
    double values[4][COUNT];
    shl_statistics *const sums[] = {&s->least, &s->mean, &s->most};
    memcpy(values[3], own, sizeof *own);
    for (size_t i = 0; i < SHL_COUNT(sums); i++)
        memcpy(values[i], sums[i], sizeof *own);
    for (size_t k = 0; k < COUNT; k++) {
        values[0][k] = fmin(values[0][k], values[3][k]);
        values[1][k] += values[3][k] / world;
        values[2][k] = fmax(values[2][k], values[3][k]);
    }
    for (size_t i = 0; i < SHL_COUNT(sums); i++)
        memcpy(sums[i], values[i], sizeof *own);
    if (own->barrier < s->slowest.barrier) {
        s->slowest = *own;
        s->spread.slowest_rank = rank;
    }
}

shl_status shl_group_take_statistics(shl_group *group, shl_loader *loader,
                                     const shl_spread **spread, shl_error *error) {
    if (spread)
        *spread = NULL;
    if (!group || !loader || !spread)
        return SHL_FAIL_NULL(error);
    shl_statistics own = shl_group_take_own_statistics(group, loader);
    shl_bytes all = {0};
    shl_status status = shl_group_gather(group, &own, sizeof own, &all, "report", error);
    for (int rank = 0; status == SHL_OK && rank < group->info.world; rank++)
        shl_summary_add(&group->summary, (const shl_statistics *)all.data + rank, rank,
                        group->info.world);
    shl_bytes_free(&all);
    *spread = status == SHL_OK ? &group->summary.spread : NULL;
    return status;
}

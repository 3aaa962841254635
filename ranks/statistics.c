/* The ranks' statistics, side by side. */
#include <math.h>

#include "ranks/group.h"

shl_statistics shl_group_take_own_statistics(shl_group *group, shl_loader *loader) {
    shl_statistics own = *shl_loader_take_statistics(loader);
    own.barrier = group->barrier_seconds;
    group->barrier_seconds = 0;
    return own;
}

enum {
    MEMBERS = sizeof(shl_statistics) / sizeof(double)
};

typedef union members {
    shl_statistics named;
    double at[MEMBERS];
} members;

void shl_summary_add(shl_summary *s, const shl_statistics *own, int rank, int world) {
    if (rank == 0)
        *s = (shl_summary){{&s->least, &s->mean, &s->most, &s->slowest}, *own, {0}, *own, *own};
    members added = {*own}, least = {s->least}, mean = {s->mean}, most = {s->most};
    for (size_t i = 0; i < MEMBERS; i++) {
        least.at[i] = fmin(least.at[i], added.at[i]);
        mean.at[i] += added.at[i] / world;
        most.at[i] = fmax(most.at[i], added.at[i]);
    }
    s->least = least.named;
    s->mean = mean.named;
    s->most = most.named;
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

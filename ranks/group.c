/* Opening and closing a group. */
#include "ranks/group.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/hash.h"
#include "base/options.h"
#include "ranks/collectives.h"
#include "ranks/signals.h"

static const char opening[] = "open the group";

static const shl_group_options defaults = {.struct_size = sizeof defaults, .timeout = 600};

void shl_group_options_init(shl_group_options *options, size_t size) {
    shl_options_export(options, size, &defaults, sizeof defaults);
}

static shl_status read_options(shl_group_options *ours, const shl_group_options *theirs,
                               shl_error *error) {
    shl_group_options o = defaults;
    if (theirs)
        SHL_TRY(shl_options_import(&o, sizeof o, theirs, "shl_group_options", error));
    if (o.stop_lag < 0 || o.stop_lag > SHL_MAX_STOP_LAG)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "a stop lag of %d; the range is 0 to %d",
                        o.stop_lag, SHL_MAX_STOP_LAG);
    if (!(o.timeout > 0))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the timeout must be more than 0 seconds");
    if (o.barrier != SHL_BARRIER_AUTO && o.barrier != SHL_BARRIER_MPI)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_barrier", o.barrier);
    *ours = o;
    return SHL_OK;
}

/* Over one rank, a reduction leaves the data as they are. */
static shl_status reduce_alone(void *context, shl_channel channel, shl_reduction reduction,
                               void *data, size_t size, uint64_t *request, shl_error *error) {
    return SHL_OK;
}

static shl_status test_alone(void *context, uint64_t request, shl_error *error) {
    return SHL_OK;
}

static shl_status read_table(shl_collectives *t, const shl_collectives *theirs, shl_error *error) {
    static const shl_collectives alone = {sizeof alone, .world = 1, .reduce = reduce_alone,
                                          .test = test_alone};
    SHL_TRY(shl_options_import(t, sizeof *t, theirs ? theirs : &alone, "shl_collectives", error));
    if (t->rank < 0 || t->rank >= t->world)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "there is no rank %d of %d; ranks count from 0",
                        t->rank, t->world);
    if (!t->reduce || !t->test || (t->barrier_open && !(t->barrier_check && t->barrier_wait)))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "shl_collectives needs `reduce` and `test`, and a barrier all three of its "
                        "functions");
    return SHL_OK;
}

/* Nodes are told by host name, since MPI_Comm_split_type blocks and so can have no deadline. */
static shl_status find_placement(shl_group *group, shl_error *error) {
    char own_host[HOST_NAME_MAX + 1] = "";
    if (!group->table.host)
        gethostname(own_host, HOST_NAME_MAX);
    const char *host = group->table.host ? group->table.host : own_host;
    group->node = shl_hash(host, strlen(host));
    shl_allowance allowance = shl_allowance_find("");
    shl_rank_info mine = {group->node, shl_cpu_mask_get(), allowance.memory_group};
    memcpy(mine.host, host, strnlen(host, SHL_HOST_SIZE - 1));
    shl_bytes all = {0};
    shl_status status = shl_group_gather(group, &mine, sizeof mine, &all, opening, error);
    if (status != SHL_OK) {
        shl_bytes_free(&all);
        return status;
    }
    group->ranks = (shl_rank_info *)all.data;

    shl_group_info *info = &group->info;
    shl_node_share share =
        shl_find_node_share(group->ranks, info->world, info->rank, allowance.cpus);
    info->local_rank = share.local_rank;
    info->job_local_rank = shl_job_local_rank(info->world, share.local_rank);
    info->local_world = share.local_world;
    info->cpus = share.cpus;
    group->memory_sharers = share.memory_sharers;
    info->nodes = shl_find_nodes(group->ranks, info->world, group->leaders);
    while (group->ranks[group->leaders[info->node]].node != group->node)
        info->node++;
    return SHL_OK;
}

/* A reduction has a round for each doubling of the ranks, and may advance by only one a step. */
static int32_t default_stop_lag(int world) {
    int32_t lag = 2;
    for (int64_t reach = 1; reach < world; reach *= 2)
        lag++;
    return lag;
}

static shl_status start(shl_group *group, const shl_group_options *options, shl_error *error) {
    shl_status status = read_options(&group->options, options, error);
    shl_group_info *info = &group->info;
    group->leaders = calloc((size_t)info->world, sizeof *group->leaders);
    group->sizes = calloc((size_t)info->world, sizeof *group->sizes);
    group->offsets = calloc((size_t)info->world, sizeof *group->offsets);
    if (!group->leaders || !group->sizes || !group->offsets)
        status = SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_collective_connect(group, SHL_CHANNEL_CALLS, opening, error));
    SHL_TRY(shl_collective_connect(group, SHL_CHANNEL_VOTES, opening, error));
    SHL_TRY(shl_group_agree(group, status, opening, error));

    int32_t lag = group->options.stop_lag;
    info->stop_lag = lag ? lag : default_stop_lag(info->world);
    const shl_setting same = {"the stop lag", (uint64_t)info->stop_lag};
    SHL_TRY(shl_group_compare(group, &same, 1, opening, error));
    return find_placement(group, error);
}

shl_status shl_group_open_with(const shl_collectives *collectives, const shl_group_options *options,
                               shl_group **out, shl_error *error) {
    if (out)
        *out = NULL;
    shl_collectives table = {0};
    SHL_TRY(read_table(&table, collectives, error));
    shl_group *group = out ? malloc(sizeof *group) : NULL;
    if (!group) {
        if (table.close)
            table.close(table.context, defaults.timeout);
        return out ? SHL_FAIL(error, SHL_ERR_COMM, "out of memory before the ranks could meet")
                   : SHL_FAIL_NULL(error);
    }
    *group = (shl_group){table, defaults, .barrier_reason = "no GPU is in use", .stopper = {group}};
    group->info = (shl_group_info){table.rank, table.world, .barrier = "mpi",
                                   .barrier_reason = group->barrier_reason};
    shl_error local;
    if (start(group, options, &local) != SHL_OK) {
        shl_group_close(group);
        return shl_error_copy(error, &local);
    }
    *out = group;
    return SHL_OK;
}

const shl_group_info *shl_group_get_info(const shl_group *group) {
    return group ? &group->info : NULL;
}

const char *shl_group_get_host(const shl_group *group, int32_t rank) {
    return group && rank >= 0 && rank < group->info.world ? group->ranks[rank].host : NULL;
}

void shl_group_set_timeout(shl_group *group, double seconds) {
    if (group)
        group->options.timeout = seconds;
}

void shl_group_close(shl_group *group) {
    if (!group)
        return;
    shl_signals_release(group);
    while (group->broken.status == SHL_OK && shl_stopper_finish(&group->stopper, NULL) != SHL_OK)
        continue; /* the votes must end, whatever they say */
    shl_group_stop_sharing(group);
    if (group->broken.status != SHL_OK)
        return;
    shl_messenger_drop(group->messenger);
    group->messenger = NULL;
    if (group->table.close)
        group->table.close(group->table.context, group->options.timeout);
    shl_bytes_free(&group->exchanged);
    free(group->ranks);
    free(group->leaders);
    free(group->sizes);
    free(group->offsets);
    free(group);
}

/* Opening and closing a group. */
#include "comm/group.h"

#include <stdlib.h>
#include <string.h>

#include "base/cgroup.h"
#include "base/hash.h"
#include "base/options.h"
#include "base/size.h"
#include "comm/gpu_barrier.h"
#include "comm/launch.h"
#include "comm/signals.h"

static const shl_group_options defaults = {.struct_size = sizeof defaults, .timeout = 600};

void shl_group_options_init(shl_group_options *options, size_t size) {
    shl_options_export(options, size, &defaults, sizeof defaults);
}

bool shl_mpi_is_running(void) {
    int started = 0, finished = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    return started && !finished;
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

/* By host name, since MPI_Comm_split_type blocks and so can have no deadline. */
static shl_status find_standing(shl_group *group, shl_error *error) {
    char host[MPI_MAX_PROCESSOR_NAME + SHL_HOST_SIZE] = "";
    int length = 0;
    MPI_Get_processor_name(host, &length);
    group->node = shl_hash(host, (size_t)length);
    shl_allowance allowance = shl_allowance_find("");
    shl_seat seat = {group->node, shl_cpu_mask_get(), allowance.memory_group};
    memcpy(seat.host, host, SHL_HOST_SIZE - 1);
    shl_bytes seats = {0};
    shl_status status =
        shl_group_gather(group, &seat, sizeof seat, &seats, "open the group", error);
    if (status != SHL_OK) {
        shl_bytes_free(&seats);
        return status;
    }
    group->seats = seats;
    shl_standing standing = shl_find_standing(shl_group_seat(group, 0), group->info.world,
                                              group->info.rank, allowance.cpus);
    group->info.local_rank = standing.local_rank;
    group->info.local_world = standing.local_world;
    group->info.cpus = standing.cpus;
    group->memory_sharers = standing.memory_sharers;
    group->info.nodes = shl_find_nodes(shl_group_seat(group, 0), group->info.world, group->leaders);
    while (shl_group_seat(group, group->leaders[group->info.node])->node != group->node)
        group->info.node++;
    return SHL_OK;
}

static shl_status duplicate(shl_group *group, MPI_Comm comm, MPI_Comm *copy, shl_error *error) {
    MPI_Request request;
    int code = MPI_Comm_idup(comm, copy, &request);
    SHL_TRY(shl_group_await(group, code, &request, "open the group", error));
    MPI_Comm_set_errhandler(*copy, MPI_ERRORS_RETURN);
    return SHL_OK;
}

static shl_status start(shl_group *group, MPI_Comm comm, const shl_group_options *options,
                        shl_error *error) {
    shl_status status = read_options(&group->options, options, error);
    shl_group_info *info = &group->info;
    int everyone;
    MPI_Comm_rank(comm, &info->rank);
    MPI_Comm_size(comm, &info->world);
    MPI_Comm_size(MPI_COMM_WORLD, &everyone);
    if (status == SHL_OK && everyone == 1 && comm != MPI_COMM_SELF)
        status = shl_launch_check_alone(error);
    if (!(group->leaders = calloc((size_t)info->world, sizeof *group->leaders)))
        status = SHL_FAIL_MEMORY(error);
    SHL_TRY(duplicate(group, comm, &group->comm, error));
    SHL_TRY(duplicate(group, comm, &group->steps.comm, error));
    SHL_TRY(shl_group_agree(group, status, "open the group", error));

    /* A reduction has about that many rounds, and may advance by only one a step. */
    info->stop_lag = 2;
    for (int64_t reach = 1; reach < info->world; reach *= 2)
        info->stop_lag++;
    info->stop_lag = group->options.stop_lag ? group->options.stop_lag : info->stop_lag;
    const shl_setting lag = {"the stop lag", (uint64_t)info->stop_lag};
    SHL_TRY(shl_group_compare(group, &lag, 1, "open the group", error));
    return find_standing(group, error);
}

shl_status shl_group_open(MPI_Comm comm, const shl_group_options *options, shl_group **out,
                          shl_error *error) {
    if (!out)
        return SHL_FAIL_NULL(error);
    *out = NULL;
    if (!shl_mpi_is_running())
        return SHL_FAIL(error, SHL_ERR_COMM, "MPI is not running; call MPI_Init first");
    int joins_two = 0;
    if (comm == MPI_COMM_NULL || (MPI_Comm_test_inter(comm, &joins_two), joins_two))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "a group needs an ordinary, non-null communicator");
    shl_group *group = malloc(sizeof *group);
    if (!group)
        return SHL_FAIL(error, SHL_ERR_COMM, "out of memory before the ranks could meet");
    *group = (shl_group){.options = defaults, .barrier_reason = "no GPU is in use"};
    group->info = (shl_group_info){.barrier = "mpi", .barrier_reason = group->barrier_reason};

    shl_error local;
    if (start(group, comm, options, &local) != SHL_OK) {
        shl_group_close(group);
        return shl_error_copy(error, &local);
    }
    *out = group;
    return SHL_OK;
}

const shl_group_info *shl_group_get_info(const shl_group *group) {
    return group ? &group->info : NULL;
}

void shl_group_close(shl_group *group) {
    if (!group)
        return;
    shl_signals_release(group);
    if (group->broken.status != SHL_OK ||
        (shl_mpi_is_running() && shl_steps_finish(group, NULL) != SHL_OK))
        return;
    shl_nccl_close(group->nccl, group->options.timeout);
    if (shl_mpi_is_running()) {
        MPI_Comm_free(&group->steps.comm);
        MPI_Comm_free(&group->comm);
    }
    shl_bytes_free(&group->seats);
    shl_bytes_free(&group->counts);
    free(group->leaders);
    free(group);
}

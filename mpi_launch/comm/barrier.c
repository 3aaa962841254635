/* Choosing the barrier, and ending an epoch with it. */
#include "comm/barrier.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/size.h"
#include "comm/gpu_barrier.h"

static const char preparing[] = "set up the barrier";
static const char ending[] = "end the epoch";

static bool is_fatal(shl_status status) {
    return status == SHL_ERR_TIMEOUT || status == SHL_ERR_COMM;
}

/* Peers may be stuck inside NCCL, so there is no meeting them to share this failure. */
static shl_status break_on_failure(shl_group *group, shl_status status, const shl_error *error) {
    if (status != SHL_OK)
        group->broken = *error;
    return status;
}

/* NCCL refuses two ranks on one GPU. */
static shl_status check_gpus_differ(shl_group *group, const shl_nccl *nccl, shl_error *error) {
    uint64_t mine = shl_hash_more(group->node, &(uint64_t){shl_nccl_gpu(nccl)}, sizeof mine);
    shl_bytes all = {0};
    shl_status status = shl_group_gather(group, &mine, sizeof mine, &all, preparing, error);
    uint64_t *gpus = (uint64_t *)all.data;
    if (status == SHL_OK)
        qsort(gpus, (size_t)group->info.world, sizeof *gpus, shl_compare_u64);
    for (int i = 1; status == SHL_OK && i < group->info.world; i++)
        if (gpus[i] == gpus[i - 1])
            status = SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "ranks share a GPU");
    shl_bytes_free(&all);
    return status;
}

static shl_status connect_own(shl_group *group, shl_nccl *nccl, shl_error *error) {
    SHL_TRY(check_gpus_differ(group, nccl, error));
    shl_bytes id = {0};
    shl_status status = group->info.rank == 0 ? shl_nccl_make_id(nccl, &id, error) : SHL_OK;
    status = shl_group_agree(group, status, preparing, error);
    if (status == SHL_OK)
        status = shl_group_broadcast(group, 0, &id, preparing, error);
    if (status == SHL_OK) {
        status = shl_nccl_connect(nccl, &id, group->info.world, group->info.rank,
                                  group->options.timeout, error);
        break_on_failure(group, status, error);
    }
    shl_bytes_free(&id);
    return status;
}

/* SHL_ERR_UNSUPPORTED, on all ranks, means that MPI is to serve. */
static shl_status set_up(shl_group *group, const shl_loader_info *loader, shl_nccl **nccl,
                         shl_error *error) {
    void *borrowed = group->options.nccl_comm;
    shl_status status;
    if (group->options.barrier == SHL_BARRIER_MPI)
        status = SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "as asked");
    else if (loader->device != SHL_DEVICE_CUDA)
        status = SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "no GPU is in use");
    else
        status = shl_nccl_open(loader->device_index, borrowed, group->info.world, nccl, error);
    SHL_TRY(shl_group_agree(group, status, preparing, error));
    const shl_setting lends = {"whether they lend an NCCL communicator", borrowed != NULL};
    SHL_TRY(shl_group_compare(group, &lends, 1, preparing, error));
    return borrowed ? SHL_OK : connect_own(group, *nccl, error);
}

shl_status shl_barrier_prepare(shl_group *group, const shl_loader_info *loader, shl_error *error) {
    if (group->nccl)
        return SHL_OK;
    shl_nccl *nccl = NULL;
    shl_status status = set_up(group, loader, &nccl, error);
    if (status == SHL_OK) {
        group->nccl = nccl;
        group->info.barrier = "nccl";
        group->barrier_reason[0] = '\0';
        return SHL_OK;
    }
    if (is_fatal(status))
        group->nccl = nccl; /* freeing device memory could wait for a kernel that never ends */
    else
        shl_nccl_close(nccl, group->options.timeout);
    if (status != SHL_ERR_UNSUPPORTED)
        return status;
    snprintf(group->barrier_reason, sizeof group->barrier_reason, "%.255s", error->message);
    return SHL_OK;
}

static bool is_on_nccl_gpu(const shl_group *group, const shl_loader *loader) {
    const shl_loader_info *info = shl_loader_get_info(loader);
    return group->nccl && info->device == SHL_DEVICE_CUDA &&
           info->device_index == shl_nccl_device(group->nccl);
}

static shl_status end_epoch(shl_group *group, shl_loader *loader, void *stream, shl_error *error) {
    shl_tally tally = {0};
    bool uses_stream = loader && is_on_nccl_gpu(group, loader);
    shl_status status = uses_stream ? shl_nccl_check_stream(group->nccl, stream, error) : SHL_OK;
    if (status == SHL_OK)
        status = shl_loader_end_epoch(loader, &tally, error);
    SHL_TRY(shl_group_agree(group, status, ending, error));
    const shl_loader_info *info = shl_loader_get_info(loader);
    const shl_setting progress[] = {{"the width of pictures", (uint64_t)info->width},
                                    {"the height of pictures", (uint64_t)info->height},
                                    {"which epoch is ending", tally.epoch},
                                    {"the steps taken in the epoch", tally.steps}};
    SHL_TRY(shl_group_compare(group, progress, SHL_COUNT(progress), ending, error));

    uint64_t sums[] = {tally.count, tally.checksum, uses_stream};
    SHL_TRY(shl_group_sum(group, sums, SHL_COUNT(sums), ending, error));
    tally.owed_count *= (uint64_t)info->replicas;
    tally.owed_checksum *= (uint64_t)info->replicas;
    if (sums[0] != tally.owed_count || sums[1] != tally.owed_checksum)
        status = SHL_FAIL(error, SHL_ERR_MISMATCH,
                          "epoch %" PRIu64 " owed %" PRIu64 " samples once each, but the %" PRIu64
                          " that arrived are not those; were all loaders opened by this group?",
                          tally.epoch, tally.owed_count, sums[0]);
    SHL_TRY(shl_group_agree(group, status, ending, error));

    /* All ranks are here and have enqueued their own collectives, so ours comes last on each. */
    if (sums[2] != (uint64_t)group->info.world)
        return SHL_OK;
    status = shl_nccl_barrier(group->nccl, stream, group->options.timeout, error);
    return break_on_failure(group, status, error);
}

shl_status shl_group_end_epoch(shl_group *group, shl_loader *loader, void *stream,
                               shl_error *error) {
    if (!group)
        return SHL_FAIL_NULL(error);
    shl_error local;
    double start = shl_now();
    shl_status status = end_epoch(group, loader, stream, &local);
    group->barrier_seconds += shl_now() - start;
    return status == SHL_OK ? SHL_OK : shl_error_copy(error, &local);
}

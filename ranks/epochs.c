/* Ending an epoch: the check that each position arrived once, and the table's GPU barrier. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/size.h"
#include "ranks/group.h"

static const char ending[] = "end the epoch";

/* Peers may be stuck inside the barrier, so there is no meeting them to share this failure. */
static shl_status break_group(shl_group *group, shl_status status, const shl_error *error) {
    shl_error_set(&group->broken, status, "%s", error->message);
    return status;
}

shl_status shl_group_open_barrier(shl_group *group, const shl_loader_info *loader,
                                  shl_error *error) {
    const shl_collectives *t = &group->table;
    if (group->has_gpu_barrier)
        return SHL_OK;
    shl_status status =
        t->barrier_open
            ? t->barrier_open(t->context, group, &group->options, loader, error)
            : SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "the group's collectives have no GPU barrier");
    if (status == SHL_ERR_TIMEOUT || status == SHL_ERR_COMM)
        return break_group(group, status, error);
    if (status == SHL_ERR_UNSUPPORTED) {
        snprintf(group->barrier_reason, sizeof group->barrier_reason, "%.255s", error->message);
        return SHL_OK;
    }
    SHL_TRY(status);
    group->has_gpu_barrier = true;
    group->barrier_gpu = loader->device_index;
    group->barrier_reason[0] = '\0';
    group->info.barrier = "nccl";
    return SHL_OK;
}

static shl_status compare_progress(shl_group *group, const shl_loader_info *info,
                                   const shl_tally *tally, shl_error *error) {
    const shl_setting progress[] = {{"the width of pictures", (uint64_t)info->width},
                                    {"the height of pictures", (uint64_t)info->height},
                                    {"which epoch is ending", tally->epoch},
                                    {"the steps taken in the epoch", tally->steps}};
    return shl_group_compare(group, progress, SHL_COUNT(progress), ending, error);
}

static shl_status check_arrivals(const shl_tally *tally, uint64_t replicas, uint64_t count,
                                 uint64_t checksum, shl_error *error) {
    if (count == tally->owed_count * replicas && checksum == tally->owed_checksum * replicas)
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_MISMATCH,
                    "epoch %" PRIu64 " owed %" PRIu64 " samples once each, but the %" PRIu64
                    " that arrived are not those; were all loaders opened by this group?",
                    tally->epoch, tally->owed_count * replicas, count);
}

static shl_status end_epoch(shl_group *group, shl_loader *loader, void *stream, shl_error *error) {
    const shl_collectives *t = &group->table;
    /* A copy, since a signal handler of Python's may close the loader during a wait. */
    const shl_loader_info info = loader ? *shl_loader_get_info(loader) : (shl_loader_info){0};
    double timeout = group->options.timeout;
    bool uses_stream = group->has_gpu_barrier && info.device == SHL_DEVICE_CUDA &&
                       info.device_index == group->barrier_gpu;
    shl_tally tally = {0};
    shl_status status = uses_stream ? t->barrier_check(t->context, stream, timeout, error) : SHL_OK;
    if (status == SHL_OK)
        status = shl_loader_end_epoch(loader, &tally, error);
    SHL_TRY(shl_group_agree(group, status, ending, error));
    SHL_TRY(compare_progress(group, &info, &tally, error));

    uint64_t sums[] = {tally.count, tally.checksum, uses_stream};
    SHL_TRY(shl_group_sum(group, sums, SHL_COUNT(sums), ending, error));
    status = check_arrivals(&tally, (uint64_t)info.replicas, sums[0], sums[1], error);
    SHL_TRY(shl_group_agree(group, status, ending, error));

    /* All ranks are here and have enqueued their own collectives, so ours comes last on each. */
    if (sums[2] != (uint64_t)group->info.world)
        return SHL_OK;
    status = t->barrier_wait(t->context, stream, timeout, error);
    return status == SHL_OK ? SHL_OK : break_group(group, status, error);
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

/* Sets the NCCL barrier up over a group, if all its ranks can use one. */
#include "nccl/group_barrier.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/size.h"

static const char preparing[] = "set up the barrier";

/* NCCL refuses two ranks on one GPU. */
static shl_status check_gpus_differ(shl_group *group, const shl_nccl *nccl, shl_error *error) {
    const shl_group_info *info = shl_group_get_info(group);
    uint64_t mine = shl_hash_more(shl_nccl_gpu(nccl), &info->node, sizeof info->node);
    shl_value all;
    SHL_TRY(shl_group_exchange(group, &mine, sizeof mine, &all, preparing, error));
    uint64_t *gpus = (uint64_t *)all.data;
    qsort(gpus, (size_t)info->world, sizeof *gpus, shl_compare_u64);
    for (int i = 1; i < info->world; i++)
        if (gpus[i] == gpus[i - 1])
            return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "ranks share a GPU");
    return SHL_OK;
}

/* NCCL fails on sound jobs too, as where it cannot set up NVLS. The hosts' meeting then serves. */
static shl_status agree_on_nccl(shl_group *group, shl_status status, shl_error *error) {
    return shl_group_agree(group, status == SHL_OK ? SHL_OK : SHL_ERR_UNSUPPORTED, preparing,
                           error);
}

/* Inside NCCL, ranks would wait for one that has failed until the deadline. So they keep meeting
 * in the group while they connect. */
typedef struct connecting {
    shl_group *group;
    double met;         /* last */
    shl_status verdict; /* SHL_NOT_YET while none has failed, and some are at work */
} connecting;

static void meet(connecting *c, shl_status own, shl_error *error) {
    c->verdict = agree_on_nccl(c->group, own == SHL_NOT_YET ? SHL_OK : own, error);
    if (c->verdict == SHL_OK) {
        *error = (shl_error){0}; /* being at work needs no message */
        c->verdict = shl_group_agree(c->group, own, preparing, error);
    }
    c->met = shl_now();
}

static shl_status meet_now_and_then(void *context, shl_error *error) {
    connecting *c = context;
    if (shl_now() - c->met > 0.1)
        meet(c, SHL_NOT_YET, error);
    return c->verdict == SHL_NOT_YET ? SHL_OK : c->verdict;
}

static shl_status connect_own(shl_group *group, shl_nccl *nccl, double timeout, shl_error *error) {
    const shl_group_info *info = shl_group_get_info(group);
    SHL_TRY(check_gpus_differ(group, nccl, error));
    shl_bytes made = {0};
    shl_value id = {0};
    shl_status status = agree_on_nccl(
        group, info->rank == 0 ? shl_nccl_make_id(nccl, &made, error) : SHL_OK, error);
    if (status == SHL_OK)
        status = shl_group_exchange(group, made.data, made.size, &id, preparing, error);
    shl_bytes_free(&made);
    SHL_TRY(status);
    connecting c = {group, shl_now(), SHL_NOT_YET};
    status =
        shl_nccl_connect(nccl, id, info->world, info->rank, timeout, meet_now_and_then, &c, error);
    while (c.verdict == SHL_NOT_YET)
        meet(&c, status, error);
    if (c.verdict != SHL_OK)
        shl_nccl_abort(nccl);
    return c.verdict;
}

static shl_status set_up(shl_group_barrier *b, shl_group *group, const shl_group_options *options,
                         const shl_loader_info *loader, shl_error *error) {
    void *borrowed = options->nccl_comm;
    shl_status status;
    if (options->barrier == SHL_BARRIER_MPI)
        status = SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "as asked");
    else if (loader->device != SHL_DEVICE_CUDA)
        status = SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "no GPU is in use");
    else
        status = shl_nccl_open(loader->device_index, borrowed, shl_group_get_info(group)->world,
                               &b->nccl, error);
    SHL_TRY(shl_group_agree(group, status, preparing, error));
    const shl_setting lends = {"whether they lend an NCCL communicator", borrowed != NULL};
    SHL_TRY(shl_group_compare(group, &lends, 1, preparing, error));
    status = borrowed ? SHL_OK : connect_own(group, b->nccl, options->timeout, error);
    if (status == SHL_ERR_UNSUPPORTED)
        b->failure = *error;
    return status;
}

shl_status shl_group_barrier_open(void *context, shl_group *group, const shl_group_options *options,
                                  const shl_loader_info *loader, shl_error *error) {
    shl_group_barrier *b = context;
    if (b->failure.status != SHL_OK)
        return shl_error_copy(error, &b->failure);
    shl_status status = set_up(b, group, options, loader, error);
    /* After these two failures, freeing device memory could wait for a kernel that never ends. */
    if (status != SHL_OK && status != SHL_ERR_TIMEOUT && status != SHL_ERR_COMM) {
        shl_nccl_close(b->nccl, options->timeout);
        b->nccl = NULL;
    }
    return status;
}

shl_status shl_group_barrier_check(void *context, void *stream, double timeout, shl_error *error) {
    return shl_nccl_check_stream(((shl_group_barrier *)context)->nccl, stream, error);
}

shl_status shl_group_barrier_wait(void *context, void *stream, double timeout, shl_error *error) {
    return shl_nccl_barrier(((shl_group_barrier *)context)->nccl, stream, timeout, error);
}

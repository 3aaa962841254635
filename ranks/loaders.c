/* Opening loaders that agree with each other. */
#include <string.h>

#include "base/hash.h"
#include "base/options.h"
#include "base/size.h"
#include "ranks/group.h"
#include "shared/cache.h"

static const char opening[] = "open the loader";

static shl_status sum(void *group, uint64_t *values, size_t count, shl_error *error) {
    return shl_group_sum(group, values, count, "take a step of their streams", error);
}

static shl_status open_here(shl_group *group, shl_dataset *dataset,
                            const shl_loader_options *options, shl_loader **loader,
                            shl_error *error) {
    shl_loader_options ours;
    shl_sampler_options sampler;
    shl_loader_options_init(&ours, sizeof ours);
    shl_sampler_options_init(&sampler, sizeof sampler);
    SHL_TRY(shl_options_import(&ours, sizeof ours, options, "shl_loader_options", error));
    SHL_TRY(
        shl_options_import(&sampler, sizeof sampler, ours.sampler, "shl_sampler_options", error));
    sampler.rank = group->info.rank;
    sampler.world = group->info.world;
    if (sampler.shuffle == SHL_SHUFFLE_LOCAL && !sampler.nodes)
        sampler.nodes = (int32_t)SHL_MIN((uint64_t)group->info.nodes,
                                         sampler.global_batch ? sampler.global_batch : UINT64_MAX);
    ours.sampler = &sampler;
    ours.sum = sum;
    ours.sum_context = group;
    ours.local_rank = group->info.job_local_rank;
    ours.memory_sharers = group->memory_sharers;
    if (ours.workers == SHL_AUTO)
        ours.workers = group->info.cpus;
    return shl_loader_open(dataset, &ours, loader, error);
}

/* In any order. */
static uint64_t hash_names(const char *const *names, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; names && i < count; i++)
        sum += shl_hash(names[i], strlen(names[i]));
    return sum;
}

static shl_status open_loader(shl_group *group, shl_dataset *dataset,
                              const shl_loader_options *options, shl_loader **loader,
                              bool *has_shared, shl_error *error) {
    shl_loader_options o;
    shl_loader_options_init(&o, sizeof o);
    shl_options_import(&o, sizeof o, options, "shl_loader_options", NULL); /* open_here tells */
    SHL_TRY(shl_group_share(group, dataset, &o, has_shared, error));
    SHL_TRY(
        shl_group_agree(group, open_here(group, dataset, options, loader, error), opening, error));
    const shl_loader_info *info = shl_loader_get_info(*loader);
    const shl_dataset_info *data = shl_dataset_get_info(dataset);
    /* As asked: a rank's own rows and back end decide whether it is worth it. */
    double share = o.decode == SHL_DECODE_AUTO ? o.gpu_share : o.decode == SHL_DECODE_GPU;
    const shl_setting settings[] = {
        {"the dataset's fingerprint", info->fingerprint},
        {"the global batch", info->global_batch},
        {"the replicas", (uint64_t)info->replicas},
        {"the slab of their data-parallel group",
         info->replicas % data->slabs ? (uint64_t)data->slab : 0},
        {"the seed", info->seed},
        {"the shuffle", info->shuffle},
        {"the tail (drop_last)", info->tail},
        {"the subset, split, weights, mixture, repeats, blocks or epoch length (by their hash)",
         info->order_hash},
        {"the fields or image options (by their hash)", info->output_hash},
        {"the millionths of samples that the GPU decodes", (uint64_t)(share * 1e6)},
        {"the longest side that the GPU decodes", share > 0 ? (uint64_t)o.gpu_max_side : 0},
        {"the label fields (by their hash)", hash_names(o.label_fields, o.label_field_count)},
        {"ignore_label (by its hash)", shl_hash(&o.ignore_label, sizeof o.ignore_label)},
        {"on_bad", o.on_bad},
        {"bad_share, in billionths", (uint64_t)(o.bad_share * 1e9 + 0.5)},
        {"whether there is a transform", o.transform != NULL},
    };
    SHL_TRY(shl_group_compare(group, settings, SHL_COUNT(settings), opening, error));
    return shl_group_open_barrier(group, info, error);
}

shl_status shl_group_open_loader(shl_group *group, shl_dataset *dataset,
                                 const shl_loader_options *options, shl_loader **loader,
                                 shl_error *error) {
    if (loader)
        *loader = NULL;
    if (!group || !loader)
        return SHL_FAIL_NULL(error);
    shl_error local;
    bool has_shared = false;
    if (open_loader(group, dataset, options, loader, &has_shared, &local) == SHL_OK)
        return SHL_OK;
    /* Freeing device memory could wait for a barrier's kernel that never ends. */
    bool may_close = group->broken.status == SHL_OK || !group->table.barrier_open;
    (may_close ? shl_loader_close : shl_loader_cancel)(*loader);
    if (may_close && has_shared)
        shl_dataset_unshare(dataset);
    *loader = NULL;
    return shl_error_copy(error, &local);
}

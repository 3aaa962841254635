/* Giving a dataset the cache that a group's ranks share. All their caches use one messenger. */
#include <stdlib.h>

#include "ranks/collectives.h"
#include "shared/cache.h"

static const char sharing[] = "open the shared cache";

static shl_status connect_ranks(shl_group *group, shl_messages *messages, shl_error *error) {
    const shl_collectives *t = &group->table;
    uint64_t request = 0;
    shl_status status = t->messages ? t->messages(t->context, group, messages, &request, error)
                                    : SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                                               "a shared cache needs collectives with `messages`");
    if (status == SHL_OK)
        return shl_group_await(group, request, sharing, error);
    shl_error cause = *error;
    return status == SHL_ERR_UNSUPPORTED ? status : shl_group_break(group, &cause, sharing, error);
}

static shl_status open_messenger(shl_group *group, shl_error *error) {
    const shl_group_info *info = &group->info;
    if (group->messenger && !shl_messenger_get_info(group->messenger)->is_stopped)
        return SHL_OK;
    if (group->messenger)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "this group has stopped sharing");
    bool *is_on_node = calloc((size_t)info->world, sizeof *is_on_node);
    for (int rank = 0; is_on_node && rank < info->world; rank++)
        is_on_node[rank] = group->ranks[rank].node == group->node;
    shl_status status =
        group->messages.send ? SHL_OK : connect_ranks(group, &group->messages, error);
    shl_messenger_options o = {group->messages, info->rank, info->world, is_on_node};
    if (status == SHL_OK)
        status =
            is_on_node ? shl_messenger_open(&o, &group->messenger, error) : SHL_FAIL_MEMORY(error);
    free(is_on_node);
    return status;
}

shl_status shl_group_share(shl_group *group, shl_dataset *dataset, const shl_loader_options *o,
                           bool *is_new, shl_error *error) {
    bool has_one = dataset && group->messenger && shl_dataset_is_shared(dataset, group->messenger);
    const shl_setting wishes[] = {
        {"the shared cache's bytes", o->shared_cache},
        {"whether the dataset has a shared cache", has_one && o->shared_cache}};
    SHL_TRY(shl_group_compare(group, wishes, SHL_COUNT(wishes), "open the loader", error));
    if (!o->shared_cache || has_one || group->info.world == 1)
        return SHL_OK;
    SHL_TRY(shl_group_agree(group, dataset ? SHL_OK : SHL_FAIL_NULL(error), sharing, error));
    shl_status status = open_messenger(group, error);
    shl_shared_cache_options options = {group->messenger, ++group->shared_caches, o->shared_cache,
                                        o->shared_cache_wait};
    if (status == SHL_OK)
        status = shl_dataset_share(dataset, &options, error);
    *is_new = status == SHL_OK;
    SHL_TRY(shl_group_agree(group, status, sharing, error));
    const shl_setting same = {"the dataset's files, byte for byte (by their hash)",
                              shl_dataset_hash_sources(dataset)};
    return shl_group_compare(group, &same, 1, sharing, error);
}

/* Of a broken group some rank will not come. */
void shl_group_stop_sharing(shl_group *group) {
    if (group)
        shl_messenger_stop(group->messenger,
                           group->broken.status == SHL_OK ? group->options.timeout : 0);
}

/* Opening users' own files together. */
#include <string.h>

#include "base/hash.h"
#include "base/options.h"
#include "base/size.h"
#include "ranks/group.h"

static const char opening[] = "open the files";

static shl_status exchange(void *group, shl_value mine, shl_value *all, shl_error *error) {
    return shl_group_exchange(group, mine.data, mine.size, all, opening, error);
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return text ? shl_hash_more(hash, text, strlen(text) + 1) : hash;
}

static shl_status open_files(shl_group *group, const shl_files_options *options,
                             shl_dataset **dataset, shl_error *error) {
    shl_files_options ours;
    shl_files_options_init(&ours, sizeof ours);
    shl_status status = shl_options_import(&ours, sizeof ours, options, "shl_files_options", error);
    SHL_TRY(shl_group_agree(group, status, opening, error));
    uint64_t paths = 0;
    for (size_t i = 0; ours.paths && i < ours.path_count; i++)
        paths = hash_text(paths, ours.paths[i]);
    const shl_setting named[] = {
        {"the paths (by their hash)", paths},
        {"whether they have the same slab", ours.same_slab != 0},
        {"the slab of their data-parallel group", ours.same_slab ? (uint64_t)ours.slab : 0}};
    SHL_TRY(shl_group_compare(group, named, SHL_COUNT(named), opening, error));

    ours.rank = group->info.rank;
    ours.world = group->info.world;
    uint64_t chosen = ours.slab > 0; /* 0 is also the default, so one rank alone cannot tell */
    SHL_TRY(shl_group_sum(group, &chosen, 1, opening, error));
    ours.slab = ours.slab < 0 || chosen || ours.same_slab ? ours.slab : ours.rank;
    ours.exchange = exchange;
    ours.exchange_context = group;
    SHL_TRY(shl_group_agree(group, shl_dataset_open_files(&ours, dataset, error), opening, error));
    const shl_setting same = {"the dataset's fingerprint",
                              shl_dataset_get_info(*dataset)->fingerprint};
    return shl_group_compare(group, &same, 1, opening, error);
}

shl_status shl_group_open_files(shl_group *group, const shl_files_options *options,
                                shl_dataset **dataset, shl_error *error) {
    if (dataset)
        *dataset = NULL;
    if (!group || !dataset)
        return SHL_FAIL_NULL(error);
    shl_error local;
    shl_status status = open_files(group, options, dataset, &local);
    shl_bytes_free(&group->exchanged);
    if (status == SHL_OK)
        return SHL_OK;
    shl_dataset_close(*dataset);
    *dataset = NULL;
    return shl_error_copy(error, &local);
}

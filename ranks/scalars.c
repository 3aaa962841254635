/* Reading one number of every sample, with the ranks sharing the work. */
#include <string.h>

#include "base/size.h"
#include "ranks/group.h"

static const char reading[] = "read a field of all samples";

static shl_status read_share(const shl_group *group, shl_dataset *dataset, const char *field,
                             shl_dtype dtype, void *values, shl_value *mine, shl_error *error) {
    if (!dataset || !values)
        return SHL_FAIL_NULL(error);
    uint64_t samples = shl_dataset_get_info(dataset)->samples;
    uint64_t rank = (uint64_t)group->info.rank, world = (uint64_t)group->info.world;
    uint64_t first = shl_share_start(samples, rank, world);
    uint64_t count = shl_share_start(samples, rank + 1, world) - first;
    *mine = (shl_value){values, count * shl_dtype_size(dtype)};
    return shl_dataset_read_scalars(dataset, field, first, count, dtype, values, error);
}

static shl_status read_all(shl_group *group, shl_dataset *dataset, const char *field,
                           shl_dtype dtype, void *values, shl_bytes *all, shl_error *error) {
    shl_value mine = {0};
    SHL_TRY(shl_group_agree(group, read_share(group, dataset, field, dtype, values, &mine, error),
                            reading, error));
    const shl_setting settings[] = {{"the dataset's size", shl_dataset_get_info(dataset)->samples},
                                    {"the type", dtype}};
    SHL_TRY(shl_group_compare(group, settings, SHL_COUNT(settings), reading, error));
    SHL_TRY(shl_group_join(group, mine, all, reading, error));
    memcpy(values, all->data, all->size);
    return SHL_OK;
}

shl_status shl_group_read_scalars(shl_group *group, shl_dataset *dataset, const char *field,
                                  shl_dtype dtype, void *values, shl_error *error) {
    if (!group)
        return SHL_FAIL_NULL(error);
    shl_error local;
    shl_bytes all = {0};
    shl_status status = read_all(group, dataset, field, dtype, values, &all, &local);
    shl_bytes_free(&all);
    return status == SHL_OK ? SHL_OK : shl_error_copy(error, &local);
}

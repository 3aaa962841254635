/* Sharing numbers and bytes between the ranks. */
#include "ranks/agreement.h"
#include "ranks/collectives.h"

/* Collective, so that no rank waits for one that could not allocate. */
static shl_status resize(shl_group *group, shl_bytes *bytes, size_t size, const char *purpose,
                         shl_error *error) {
    shl_status status = shl_bytes_resize(bytes, size) ? SHL_OK : SHL_FAIL_MEMORY(error);
    return shl_group_agree_in(group, SHL_CALL_ALLOCATE, size, status, purpose, error);
}

/* Takes the bytes from the caller, who would free them under a request that was given up. */
static shl_status abandon_on_failure(shl_group *group, shl_status status, shl_bytes *bytes) {
    if (status != SHL_OK) {
        group->abandoned = *bytes;
        *bytes = (shl_bytes){0};
    }
    return status;
}

shl_status shl_group_sum(shl_group *group, uint64_t *values, size_t count, const char *purpose,
                         shl_error *error) {
    return shl_collective_reduce_words(group, SHL_REDUCE_SUM, values, count * sizeof *values,
                                       purpose, error);
}

shl_status shl_group_unite(shl_group *group, shl_bytes *bytes, const char *purpose,
                           shl_error *error) {
    SHL_TRY(shl_group_check_intact(group, error));
    shl_status status = shl_collective_or(group, bytes->data, bytes->size, purpose, error);
    return abandon_on_failure(group, status, bytes);
}

shl_status shl_group_broadcast(shl_group *group, int root, shl_bytes *bytes, const char *purpose,
                               shl_error *error) {
    shl_header header = shl_header_make(SHL_CALL_BROADCAST, (uint64_t)root, purpose,
                                        group->info.rank == root ? (int64_t)bytes->size : 0, 0);
    SHL_TRY(shl_group_meet(group, &header, purpose, error));
    size_t size = (size_t)header.values[0];
    SHL_TRY(resize(group, bytes, size, purpose, error)); /* the root's contents stay */
    shl_status status = shl_collective_broadcast(group, root, bytes->data, size, purpose, error);
    return abandon_on_failure(group, status, bytes);
}

static shl_status gather(shl_group *group, const void *mine, shl_parts parts, shl_bytes *all,
                         const char *purpose, shl_error *error) {
    SHL_TRY(resize(group, all, shl_parts_offset(parts, group->info.world), purpose, error));
    shl_status status = shl_collective_gather(group, mine, parts, all->data, purpose, error);
    return abandon_on_failure(group, status, all);
}

shl_status shl_group_gather(shl_group *group, const void *mine, size_t size, shl_bytes *all,
                            const char *purpose, shl_error *error) {
    return gather(group, mine, (shl_parts){.size = size}, all, purpose, error);
}

shl_status shl_group_join(shl_group *group, shl_value mine, shl_bytes *all, const char *purpose,
                          shl_error *error) {
    shl_bytes sizes = {0};
    shl_status status =
        shl_group_gather(group, &(uint64_t){mine.size}, sizeof(uint64_t), &sizes, purpose, error);
    if (status == SHL_OK)
        status = gather(group, mine.data, (shl_parts){(uint64_t *)sizes.data}, all, purpose, error);
    shl_bytes_free(&sizes);
    return status;
}

shl_status shl_group_exchange(shl_group *group, const void *mine, size_t size, shl_value *all,
                              const char *purpose, shl_error *error) {
    if (!group || !all || !purpose || (size && !mine))
        return SHL_FAIL_NULL(error);
    shl_bytes joined = {0}; /* `mine` may lie in the last exchange's */
    shl_status status = shl_group_join(group, (shl_value){mine, size}, &joined, purpose, error);
    shl_bytes_free(&group->exchanged);
    group->exchanged = joined;
    *all = status == SHL_OK ? (shl_value){joined.data, joined.size} : (shl_value){0};
    return status;
}

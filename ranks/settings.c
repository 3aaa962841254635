/* Compares the ranks' settings by one hash, and by their values only if that differs. */
#include <inttypes.h>

#include "base/hash.h"
#include "ranks/agreement.h"
#include "ranks/group.h"

static shl_status compare_one(shl_group *group, shl_setting setting, const char *purpose,
                              shl_error *error) {
    shl_bytes all = {0};
    shl_status status =
        shl_group_gather(group, &setting.value, sizeof setting.value, &all, purpose, error);
    const uint64_t *values = (const uint64_t *)all.data;
    for (int rank = 1; status == SHL_OK && rank < group->info.world; rank++)
        if (values[rank] != values[0])
            status =
                SHL_FAIL(error, SHL_ERR_MISMATCH,
                         "ranks disagree on %s: rank 0 has %" PRIu64 " and rank %d has %" PRIu64,
                         setting.name, values[0], rank, values[rank]);
    shl_bytes_free(&all);
    return status;
}

shl_status shl_group_compare(shl_group *group, const shl_setting *settings, size_t count,
                             const char *purpose, shl_error *error) {
    if (!group || !purpose || (count && !settings))
        return SHL_FAIL_NULL(error);
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = shl_hash_more(hash, &settings[i].value, sizeof settings[i].value);
    shl_header header =
        shl_header_make(SHL_CALL_COMPARE, count, purpose, (int64_t)hash, (int64_t)~hash);
    SHL_TRY(shl_group_meet(group, &header, purpose, error));
    for (size_t i = 0; header.values[0] != ~header.values[1] && i < count; i++)
        SHL_TRY(compare_one(group, settings[i], purpose, error));
    return SHL_OK;
}

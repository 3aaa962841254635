/* Saving and restoring together. */
#include "base/hash.h"
#include "base/size.h"
#include "ranks/group.h"

static const char saving[] = "save the state";
static const char restoring[] = "restore the state";

static shl_status save(shl_group *group, shl_loader *loader, shl_state *state, shl_error *error) {
    shl_progress progress = shl_loader_get_progress(loader);
    SHL_TRY(shl_group_agree(group, shl_loader_save(loader, state, error), saving, error));
    const shl_setting settings[] = {{"the state's epoch", progress.epoch},
                                    {"the steps taken", progress.steps},
                                    {"the state (by its hash)", shl_hash(state, sizeof *state)}};
    return shl_group_compare(group, settings, SHL_COUNT(settings), saving, error);
}

shl_status shl_group_save(shl_group *group, shl_loader *loader, shl_state *state,
                          shl_error *error) {
    if (!group)
        return SHL_FAIL_NULL(error);
    shl_error local;
    return save(group, loader, state, &local) == SHL_OK ? SHL_OK : shl_error_copy(error, &local);
}

static shl_status restore(shl_group *group, shl_loader *loader, shl_value state, shl_bytes *bytes,
                          shl_error *error) {
    shl_status status = SHL_OK;
    if (group->info.rank == 0 && state.data)
        shl_bytes_put(bytes, state.data, state.size);
    if (bytes->failed)
        status = SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_group_agree(group, status, restoring, error));
    SHL_TRY(shl_group_broadcast(group, 0, bytes, restoring, error));
    return shl_group_agree(group, shl_loader_restore(loader, bytes->data, bytes->size, error),
                           restoring, error);
}

shl_status shl_group_restore(shl_group *group, shl_loader *loader, const void *state, size_t size,
                             shl_error *error) {
    if (!group)
        return SHL_FAIL_NULL(error);
    shl_error local;
    shl_bytes bytes = {0};
    shl_status status = restore(group, loader, (shl_value){state, size}, &bytes, &local);
    shl_bytes_free(&bytes);
    return status == SHL_OK ? SHL_OK : shl_error_copy(error, &local);
}

/* Opening and writing datasets together. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/options.h"
#include "ranks/group.h"

static const char opening[] = "open the dataset";

/* What rank 0 sends: a hash of its path, and its manifest. */
static shl_status read_first(const char *path, shl_dataset **dataset, shl_bytes *message,
                             shl_error *error) {
    SHL_TRY(shl_dataset_open(path, dataset, error));
    const shl_dataset_info *info = shl_dataset_get_info(*dataset);
    shl_bytes_put_u64(message, shl_hash(path, strlen(path)));
    shl_bytes_put(message, info->manifest, info->manifest_size);
    return message->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static bool is_folder_without_manifest(const char *path) {
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    bool lacks = faccessat(folder, "manifest.shl", F_OK, 0) != 0;
    close(folder);
    return lacks;
}

static shl_status open_from(const char *path, const shl_bytes *message, shl_dataset **dataset,
                            shl_error *error) {
    shl_cursor in = {.data = message->data, .left = message->size};
    if (!path ||
        (shl_cursor_u64(&in) != shl_hash(path, strlen(path)) && !is_folder_without_manifest(path)))
        return shl_dataset_open(path, dataset, error);
    return shl_dataset_open_manifest(path, in.data, in.left, dataset, error);
}

static shl_status open_dataset(shl_group *group, const char *path, shl_dataset **dataset,
                               shl_bytes *message, shl_error *error) {
    bool first = group->info.rank == 0;
    shl_status status = first ? read_first(path, dataset, message, error) : SHL_OK;
    SHL_TRY(shl_group_agree(group, status, opening, error));
    SHL_TRY(shl_group_broadcast(group, 0, message, opening, error));
    status = first ? SHL_OK : open_from(path, message, dataset, error);
    SHL_TRY(shl_group_agree(group, status, opening, error));
    const shl_dataset_info *info = shl_dataset_get_info(*dataset);
    const shl_setting settings[] = {{"the dataset's size", info->samples},
                                    {"the dataset's fingerprint", info->fingerprint}};
    return shl_group_compare(group, settings, 2, opening, error);
}

shl_status shl_group_open_dataset(shl_group *group, const char *path, shl_dataset **dataset,
                                  shl_error *error) {
    if (dataset)
        *dataset = NULL;
    if (!group || !dataset)
        return SHL_FAIL_NULL(error);
    shl_error local;
    shl_bytes message = {0};
    shl_status status = open_dataset(group, path, dataset, &message, &local);
    shl_bytes_free(&message);
    if (status == SHL_OK)
        return SHL_OK;
    shl_dataset_close(*dataset);
    *dataset = NULL;
    return shl_error_copy(error, &local);
}

static shl_status open_part(const shl_group *group, const char *path,
                            const shl_writer_options *options, shl_writer **writer,
                            shl_error *error) {
    shl_writer_options ours;
    shl_writer_options_init(&ours, sizeof ours);
    SHL_TRY(shl_options_import(&ours, sizeof ours, options, "shl_writer_options", error));
    ours.rank = group->info.rank;
    ours.world = group->info.world;
    return shl_writer_open(path, &ours, writer, error);
}

shl_status shl_group_open_writer(shl_group *group, const char *path,
                                 const shl_writer_options *options, shl_writer **writer,
                                 shl_error *error) {
    if (writer)
        *writer = NULL;
    if (!group || !writer)
        return SHL_FAIL_NULL(error);
    /* Other ranks touch no file until they append, so this one meeting puts rank 0 first. */
    shl_error local;
    shl_status status = open_part(group, path, options, writer, &local);
    if (shl_group_agree(group, status, "open the writer", &local) == SHL_OK)
        return SHL_OK;
    shl_writer_close(*writer);
    *writer = NULL;
    return shl_error_copy(error, &local);
}

static shl_status commit(shl_group *group, shl_writer *writer, shl_error *error) {
    SHL_TRY(shl_group_agree(group, shl_writer_finish(writer, error), "finish writing", error));
    shl_status status = group->info.rank == 0 ? shl_writer_commit(writer, error) : SHL_OK;
    return shl_group_agree(group, status, "commit the dataset", error);
}

shl_status shl_group_commit(shl_group *group, shl_writer *writer, shl_error *error) {
    if (!group)
        return SHL_FAIL_NULL(error);
    shl_error local;
    return commit(group, writer, &local) == SHL_OK ? SHL_OK : shl_error_copy(error, &local);
}

/* Opens a store with a description, and reads the first and the last sample. */
#pragma once

#include "fuzz.h"

static inline void read_samples(const char *path, const char *description) {
    shl_files_options options;
    shl_files_options_init(&options, sizeof options);
    options.paths = &path;
    options.path_count = 1;
    options.description = description;
    options.chunk_cache = 1 << 20;
    shl_dataset *dataset;
    if (shl_dataset_open_files(&options, &dataset, NULL) != SHL_OK)
        return;
    const shl_dataset_info *info = shl_dataset_get_info(dataset);
    for (size_t c = 0; c < info->field_count; c++) {
        size_t room = info->max_sizes[c], size;
        void *value = room < 1 << 20 ? malloc(room + !room) : NULL;
        for (uint64_t last = 0; value && last < 2; last++)
            shl_dataset_read(dataset, last * (info->samples - 1), info->fields[c]->name, value,
                             room, &size, NULL);
        free(value);
    }
    shl_dataset_close(dataset);
}

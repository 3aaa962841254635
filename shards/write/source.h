/* A folder of labelled pictures, listed for packing. */
#pragma once

#include "base/bytes.h"
#include "shardline.h"

typedef struct shl_source_item {
    uint64_t name; /* offset in `names` of its path, relative to the folder */
    int64_t label;
} shl_source_item;

/* All zero is empty. It holds no pointers but the arrays', so it can be sent to other ranks. */
typedef struct shl_source {
    shl_bytes classes; /* terminated names, in the order of their labels */
    shl_bytes names;
    shl_bytes items;      /* shl_source_item, sorted by class and path */
    uint64_t passed_over; /* files that are hidden, in no class, or named like no picture */
} shl_source;

/* Lists the pictures below each subfolder of `folder`. The subfolders, sorted by name, are the
 * classes, unless `labels_like` is another dataset whose classes to use. */
shl_status shl_source_scan(shl_source *source, const char *folder,
                           const shl_dataset_info *labels_like, shl_error *error);
void shl_source_free(shl_source *source);

static inline uint64_t shl_source_count(const shl_source *source) {
    return source->items.size / sizeof(shl_source_item);
}

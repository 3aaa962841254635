/* How threads share the work of one row. */
#pragma once

#include "batch/outputs.h"

typedef struct shl_row_split {
    int threads;          /* that can serve, beside the caller's */
    unsigned parts;       /* that those load a row in */
    bool has_caller_part; /* a further one, that only the caller's thread may load */
} shl_row_split;

/* Also tells each output its part in that. */
shl_row_split shl_row_split_choose(shl_outputs *outputs, const shl_dataset *dataset, int threads,
                                   bool has_transform, bool has_cache);

static inline unsigned shl_all_parts(const shl_row_split *split) {
    return split->parts + split->has_caller_part;
}

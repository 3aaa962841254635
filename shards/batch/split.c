/* Large values are split over the workers, and what HDF5 must read may be left to the caller. */
#include "batch/split.h"

enum {
    PART_BYTES = 2 << 20
};

shl_row_split shl_row_split_choose(shl_outputs *outputs, const shl_dataset *dataset, int threads,
                                   bool has_transform, bool has_cache) {
    shl_row_split split = {threads, .parts = 1};
    bool caller_does_all = false; /* what follows on its values would be its work anyway */
    for (shl_output *o = outputs->list; threads && o < outputs->list + outputs->count; o++) {
        if (!o->kind->reads)
            continue;
        const shl_column_traits *traits = &dataset->traits[o->column];
        uint64_t parts = SHL_MIN(o->stored->max_size / PART_BYTES, (uint64_t)threads);
        o->is_split = o->kind->is_verbatim && traits->is_divisible && !outputs->is_costly &&
                      !outputs->is_staged && !has_cache && parts > 1;
        o->is_caller_only = traits->needs_caller;
        split.parts = SHL_MAX(split.parts, o->is_split ? (unsigned)parts : 1);
        split.has_caller_part |= o->is_caller_only;
        caller_does_all |= o->is_caller_only && (!o->kind->is_verbatim || has_transform);
    }
    return caller_does_all ? (shl_row_split){.parts = 1} : split;
}

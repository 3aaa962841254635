/* Lays out the windows and weights of an axis. */
#include "image/filter.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/size.h"
#include "image/kernels.h"

shl_status shl_filter_init(shl_filter *filter, int max_outputs, int max_sources, shl_error *error) {
    /* An output has up to 4 * sources / outputs + 5 weights, and never more than there are sources.
     * Padding to a block adds up to 15 outputs. */
    size_t padded = (size_t)max_outputs + SHL_FILTER_BLOCK;
    size_t weights = (4 + SHL_FILTER_BLOCK) * (size_t)max_sources + 7 * padded;
    *filter = (shl_filter){
        .starts = calloc(padded, sizeof *filter->starts),
        .counts = calloc(padded, sizeof *filter->counts),
        .centres = calloc(padded, sizeof *filter->centres),
        .weights = calloc(weights, sizeof *filter->weights),
    };
    if (!filter->starts || !filter->counts || !filter->centres || !filter->weights)
        return SHL_FAIL_MEMORY(error);
    return SHL_OK;
}

void shl_filter_free(shl_filter *filter) {
    free(filter->starts);
    free(filter->counts);
    free(filter->centres);
    free(filter->weights);
}

void shl_filter_set(shl_filter *filter, const shl_kernels *kernels, int first, int outputs,
                    shl_axis axis, shl_interpolation interpolation, bool reversed) {
    int padded = (int)shl_round_up((size_t)outputs, SHL_FILTER_BLOCK), most = 0;
    int start = reversed ? first + outputs - 1 : first, step = reversed ? -1 : 1;
    filter->outputs = outputs;
    filter->begin = shl_window_of(axis, interpolation, first).begin;
    filter->end = shl_window_of(axis, interpolation, first + outputs - 1).end;
    for (int i = 0; i < padded; i++) {
        shl_window window =
            shl_window_of(axis, interpolation, start + step * SHL_MIN(i, outputs - 1));
        filter->starts[i] = window.begin - filter->begin;
        filter->counts[i] = window.end - window.begin;
        filter->centres[i] = window.centre;
        most = SHL_MAX(most, filter->counts[i]);
    }
    filter->pairs = (most + 1) / 2;
    kernels->weigh(filter, axis, interpolation);
}

void shl_filter_mirror(shl_filter *filter) {
    int padded = (int)shl_round_up((size_t)filter->outputs, SHL_FILTER_BLOCK);
    for (int i = 0; i < padded; i++) {
        int16_t *weights = shl_filter_pair(filter, i, 0);
        filter->starts[i] = filter->end - filter->begin - filter->starts[i] - filter->counts[i];
        for (size_t tap = 0, other = (size_t)filter->counts[i] - 1; tap < other; tap++, other--) {
            int16_t *first = weights + tap / 2 * 2 * SHL_FILTER_BLOCK + tap % 2;
            int16_t *second = weights + other / 2 * 2 * SHL_FILTER_BLOCK + other % 2, kept = *first;
            *first = *second;
            *second = kept;
        }
    }
}

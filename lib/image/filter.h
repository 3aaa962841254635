/* The weights that resample one axis, in the form that the kernels read. */
#pragma once

#include <stdlib.h>

#include "image/window.h"

struct shl_kernels;

enum {
    SHL_FILTER_BLOCK = 16 /* outputs whose weights lie side by side */
};

/* Output i is the weighted sum of 2 * `pairs` sources from starts[i] on, counted from `begin`.
 * Outputs that need fewer have weights of zero, for sources that may lie past `end`. The last
 * output is repeated to fill its block. */
typedef struct shl_filter {
    int outputs;
    int pairs;
    int begin, end; /* the sources that have any weight */
    int32_t *starts;
    int32_t *counts;  /* sources with any weight, per output */
    double *centres;  /* of their windows */
    int16_t *weights; /* [block][pair][output in block][2] */
} shl_filter;

static inline int16_t *shl_filter_pair(const shl_filter *filter, int output, int pair) {
    size_t line = (size_t)(output / SHL_FILTER_BLOCK) * (size_t)filter->pairs + (size_t)pair;
    return filter->weights + (line * SHL_FILTER_BLOCK + (size_t)(output % SHL_FILTER_BLOCK)) * 2;
}

/* Whether each run of `outputs` finds a pair of taps for all of them within `bytes` sources. */
static inline bool shl_filter_spans(const shl_filter *filter, int outputs, int bytes) {
    for (int x = 0; x < filter->outputs; x += outputs)
        if (abs(filter->starts[x + outputs - 1] - filter->starts[x]) > bytes - 2)
            return false;
    return true;
}

/* Allocates for any axis that makes up to `max_outputs` pixels of up to `max_sources`. */
shl_status shl_filter_init(shl_filter *filter, int max_outputs, int max_sources, shl_error *error);
void shl_filter_free(shl_filter *filter);

/* For so many of the axis's outputs from the `first` on, of which none is padding. */
void shl_filter_set(shl_filter *filter, const struct shl_kernels *kernels, int first, int outputs,
                    shl_axis axis, shl_interpolation interpolation, bool reversed);

/* Makes it give the same outputs from sources that come in the opposite order. */
void shl_filter_mirror(shl_filter *filter);

/* Computes resampling weights, with the same windows as Pillow's. */
#include "image/filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"

static size_t padded_outputs(const shl_filter *filter) {
    return shl_round_up((size_t)filter->outputs, SHL_FILTER_BLOCK);
}

shl_status shl_filter_init(shl_filter *filter, int outputs, int max_sources, shl_error *error) {
    *filter = (shl_filter){.outputs = outputs, .max_pairs = max_sources / outputs + 2};
    size_t padded = padded_outputs(filter);
    filter->starts = calloc(padded, sizeof *filter->starts);
    filter->counts = calloc(padded, sizeof *filter->counts);
    filter->weights = calloc(padded * (size_t)filter->max_pairs * 2, sizeof *filter->weights);
    return filter->starts && filter->counts && filter->weights ? SHL_OK : SHL_FAIL_MEMORY(error);
}

void shl_filter_free(shl_filter *filter) {
    free(filter->starts);
    free(filter->counts);
    free(filter->weights);
}

static double centre_of(const shl_filter *filter, shl_axis axis, bool reversed, int output) {
    output = SHL_MIN(output, filter->outputs - 1);
    return axis.origin + ((reversed ? filter->outputs - 1 - output : output) + 0.5) * axis.step;
}

static double triangle(double x) {
    x = 1 - fabs(x);
    return x > 0 ? x : 0;
}

static void set_weights(shl_filter *filter, int output, double centre, double radius) {
    int count = filter->counts[output];
    double step = 1 / radius, first = (filter->starts[output] + 0.5 - centre) * step, total = 0;
    for (int tap = 0; tap < count; tap++)
        total += triangle(first + tap * step);
    /* Rounding the running sum, rather than each weight, keeps the total exact. */
    double scale = (1 << SHL_WEIGHT_BITS) / total, sum = 0;
    int given = 0;
    int16_t *weights = shl_filter_pair(filter, output, 0);
    for (int tap = 0; tap < count; tap++) {
        sum += triangle(first + tap * step);
        int due = (int)(sum * scale + 0.5);
        weights[tap / 2 * 2 * SHL_FILTER_BLOCK + tap % 2] = (int16_t)(due - given);
        given = due;
    }
}

void shl_filter_set(shl_filter *filter, shl_axis axis, bool reversed) {
    int padded = (int)padded_outputs(filter), most = 0;
    double radius = SHL_MAX(axis.step, 1);
    filter->begin = axis.end;
    filter->end = axis.begin;
    for (int i = 0; i < padded; i++) {
        double centre = centre_of(filter, axis, reversed, i);
        int begin = SHL_MAX((int)(centre - radius + 0.5), axis.begin);
        int end = SHL_MIN((int)(centre + radius + 0.5), axis.end);
        filter->starts[i] = begin;
        filter->counts[i] = end - begin;
        filter->begin = SHL_MIN(filter->begin, begin);
        filter->end = SHL_MAX(filter->end, end);
        most = SHL_MAX(most, end - begin);
    }
    filter->pairs = (most + 1) / 2;
    memset(filter->weights, 0, (size_t)padded * (size_t)filter->pairs * 2 * sizeof(int16_t));
    for (int i = 0; i < padded; i++) {
        set_weights(filter, i, centre_of(filter, axis, reversed, i), radius);
        filter->starts[i] -= filter->begin;
    }
}

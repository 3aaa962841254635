/* Computes resampling weights, with the same windows as Pillow's. */
#include "image/filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"

shl_status shl_filter_init(shl_filter *filter, int max_outputs, int max_sources, shl_error *error) {
    /* An output has up to 4 * sources / outputs + 5 weights, and never more than there are sources.
     * Padding to a block adds up to 15 outputs. */
    size_t padded = (size_t)max_outputs + SHL_FILTER_BLOCK;
    size_t weights = (4 + SHL_FILTER_BLOCK) * (size_t)max_sources + 7 * padded;
    *filter = (shl_filter){
        .starts = calloc(padded, sizeof *filter->starts),
        .counts = calloc(padded, sizeof *filter->counts),
        .weights = calloc(weights, sizeof *filter->weights),
    };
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

/* The cubic is Catmull and Rom's, as Pillow's is. */
static inline double shape(shl_interpolation interpolation, double x) {
    x = fabs(x);
    if (interpolation == SHL_BILINEAR)
        return SHL_MAX(1 - x, 0);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

static void set_weights(shl_filter *filter, int output, shl_interpolation interpolation,
                        double centre, double step) {
    int count = filter->counts[output];
    double first = (filter->starts[output] + 0.5 - centre) * step, total = 0;
    for (int tap = 0; tap < count; tap++)
        total += shape(interpolation, first + tap * step);
    /* Rounding the running sum, rather than each weight, keeps the total exact. */
    double scale = (1 << SHL_WEIGHT_BITS) / total, sum = 0;
    long given = 0;
    int16_t *weights = shl_filter_pair(filter, output, 0);
    for (unsigned tap = 0; tap < (unsigned)count; tap++) {
        sum += shape(interpolation, first + tap * step);
        long due = lrint(sum * scale);
        weights[tap / 2 * 2 * SHL_FILTER_BLOCK + tap % 2] = (int16_t)(due - given);
        given = due;
    }
}

void shl_filter_set(shl_filter *filter, int outputs, shl_axis axis, shl_interpolation interpolation,
                    bool reversed) {
    int padded = (int)shl_round_up((size_t)outputs, SHL_FILTER_BLOCK), most = 0;
    double stretch = SHL_MAX(axis.step, 1),
           radius = interpolation == SHL_BICUBIC ? 2 * stretch : stretch;
    filter->outputs = outputs;
    filter->begin = axis.end;
    filter->end = axis.begin;
    for (int i = 0; i < padded; i++) {
        double centre = centre_of(filter, axis, reversed, i);
        int begin = SHL_MIN(SHL_MAX((int)(centre - radius + 0.5), axis.begin), axis.end - 1);
        int end = SHL_MAX(SHL_MIN((int)(centre + radius + 0.5), axis.end), begin + 1);
        filter->starts[i] = begin;
        filter->counts[i] = end - begin;
        filter->begin = SHL_MIN(filter->begin, begin);
        filter->end = SHL_MAX(filter->end, end);
        most = SHL_MAX(most, end - begin);
    }
    filter->pairs = (most + 1) / 2;
    memset(filter->weights, 0, (size_t)padded * (size_t)filter->pairs * 2 * sizeof(int16_t));
    for (int i = 0; i < padded; i++) {
        double centre = centre_of(filter, axis, reversed, i);
        if (centre > axis.begin && centre < axis.end)
            set_weights(filter, i, interpolation, centre, 1 / stretch);
        filter->starts[i] -= filter->begin;
    }
}

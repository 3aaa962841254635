/* Comparing names, units and coordinates. */
#include "dataset/meaning.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/size.h"
#include "dataset/cf_time.h"

bool shl_same_dimension(const shl_meaning *a, const shl_meaning *b) {
    return a && b && *a->name && strcmp(a->name, b->name) == 0;
}

bool shl_convert_times(const shl_meaning *from, const shl_meaning *to, double *scale,
                       double *offset) {
    shl_time_units theirs, ours;
    return from && to && shl_time_units_parse(from->units, from->calendar, &theirs) &&
           shl_time_units_parse(to->units, to->calendar, &ours) &&
           shl_time_units_convert(theirs, ours, scale, offset);
}

/* "m s**-1" is "m s-1". */
static bool are_spelt_alike(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " *^_");
        b += strspn(b, " *^_");
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return *a == *b;
    }
}

bool shl_same_units(const shl_meaning *a, const shl_meaning *b) {
    double scale, offset;
    if (!a || !b || !*a->units || !*b->units)
        return true;
    if (shl_convert_times(a, b, &scale, &offset))
        return scale == 1 && offset == 0;
    return are_spelt_alike(a->units, b->units) &&
           (!shl_meaning_is_time(a) || are_spelt_alike(a->calendar, b->calendar));
}

bool shl_same_codes(const shl_meaning *a, const shl_meaning *b) {
    for (uint64_t i = 0; a && b && a != b && i < a->count; i += 2)
        for (uint64_t k = 0; k < b->count; k += 2)
            if ((a->numbers[i] == b->numbers[k]) != (a->numbers[i + 1] == b->numbers[k + 1]))
                return false;
    return true;
}

static bool is_longitude(const shl_meaning *m) {
    return are_spelt_alike(m->units, "degrees_east") || are_spelt_alike(m->units, "degree_east");
}

/* One grid may be stored as floats and the other as doubles. But neighbours must stay apart. */
static double choose_tolerance(const shl_meaning *m, bool is_cyclic) {
    double first = m->numbers[0], last = m->numbers[m->count - 1];
    double rounding = 4e-7 * (is_cyclic ? 360 : fmax(fabs(first), fabs(last)));
    shl_time_units time;
    if (m->is_text)
        return 0;
    if (m->count > 1)
        return fmin(rounding, fabs(m->numbers[1] - first) / 8);
    if (shl_time_units_parse(m->units, m->calendar, &time))
        return fmin(rounding, 0.5 / time.unit);
    return fmin(rounding, 0.5);
}

bool shl_coordinates_pair(const shl_meaning *a, const shl_meaning *b, shl_coordinate_pair *pair) {
    if (!a || !b || !a->count || !b->count || a->is_text != b->is_text)
        return false;
    *pair = (shl_coordinate_pair){{a, b}, .is_longitude = is_longitude(a) && is_longitude(b)};
    pair->tolerance = choose_tolerance(a, pair->is_longitude);
    if (shl_convert_times(b, a, &pair->scale, &pair->offset))
        return true;
    pair->scale = shl_meaning_is_time(a) && !shl_same_units(a, b) ? NAN : 1;
    pair->offset = 0;
    return true;
}

double shl_coordinate_at(const shl_coordinate_pair *pair, int side, uint64_t place) {
    double number = pair->axes[side]->numbers[place];
    number = side ? number * pair->scale + pair->offset : number;
    return pair->is_longitude ? number - 360 * floor((number + pair->tolerance) / 360) : number;
}

bool shl_coordinates_match(const shl_coordinate_pair *pair, uint64_t first, uint64_t second) {
    return fabs(shl_coordinate_at(pair, 0, first) - shl_coordinate_at(pair, 1, second)) <=
               pair->tolerance ||
           (isnan(pair->axes[0]->numbers[first]) && isnan(pair->axes[1]->numbers[second]));
}

bool shl_coordinates_equal(const shl_coordinate_pair *pair) {
    const shl_meaning *a = pair->axes[0], *b = pair->axes[1];
    bool is_equal = a->length == b->length && a->count == b->count;
    for (uint64_t i = 0; is_equal && a != b && i < a->count; i++)
        is_equal = shl_coordinates_match(pair, i, i);
    return is_equal;
}

typedef struct placed {
    double coordinate;
    uint64_t place;
} placed;

static int by_coordinate(const void *first, const void *second) {
    double a = ((const placed *)first)->coordinate, b = ((const placed *)second)->coordinate;
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

shl_status shl_coordinates_order(const shl_coordinate_pair *pair, int64_t **order,
                                 shl_error *error) {
    uint64_t count = pair->axes[0]->count;
    *order = NULL;
    if (count != pair->axes[0]->length || count != pair->axes[1]->length)
        return SHL_OK;
    placed *ours = calloc(2 * count, sizeof *ours);
    if (!ours || !(*order = calloc(count, sizeof **order))) {
        free(ours);
        return SHL_FAIL_MEMORY(error);
    }
    placed *theirs = ours + count;
    for (uint64_t i = 0; i < count; i++) {
        ours[i] = (placed){shl_coordinate_at(pair, 0, i), i};
        theirs[i] = (placed){shl_coordinate_at(pair, 1, i), i};
    }
    qsort(ours, count, sizeof *ours, by_coordinate);
    qsort(theirs, count, sizeof *theirs, by_coordinate);
    bool exists = true;
    for (uint64_t i = 0; exists && i < count; i++) {
        exists = shl_coordinates_match(pair, ours[i].place, theirs[i].place) &&
                 (i == 0 || ours[i].coordinate > ours[i - 1].coordinate);
        (*order)[ours[i].place] = (int64_t)theirs[i].place;
    }
    free(ours);
    if (!exists) {
        free(*order);
        *order = NULL;
    }
    return SHL_OK;
}

shl_axis_words shl_describe_axis(const shl_meaning *m) {
    shl_axis_words words;
    const char *name = m && *m->name ? m->name : "an axis without a name";
    if (!m || m->count == 0 || m->is_text)
        snprintf(words.text, sizeof words.text, "%s", name);
    else
        snprintf(words.text, sizeof words.text, "%s from %.10g to %.10g%s%s", name, m->numbers[0],
                 m->numbers[m->count - 1], *m->units ? " " : "", m->units);
    return words;
}

/* The times of the lead's files: finding dates among them, and joining each variable's into one
 * run.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "dataset/cf_time.h"
#include "dataset/described/align.h"

static int64_t length_of(const shl_found *found, int sample_axes) {
    return sample_axes ? shl_found_form(found)->dims[sample_axes - 1] : 1;
}

/* A date for each of its steps, or NULL. */
static const shl_meaning *dates_of(const shl_found *found, int sample_axes) {
    const shl_meaning *all[] = {sample_axes ? shl_found_axis(found, sample_axes - 1) : NULL,
                                shl_found_meaning(found, SHL_OF_TIME), shl_found_axis(found, 0)};
    for (size_t i = 0; i < SHL_COUNT(all) - (sample_axes > 0); i++)
        if (shl_meaning_is_time(all[i]) && all[i]->count == (uint64_t)length_of(found, sample_axes))
            return all[i];
    return NULL;
}

bool shl_date_in(const shl_meaning *axis, const char *date, double *value, double *tolerance) {
    shl_time_units units;
    if (!shl_meaning_is_time(axis) || !shl_time_units_parse(axis->units, axis->calendar, &units) ||
        !shl_date_parse(date, units.calendar, value))
        return false;
    *value = (*value - units.origin) / units.unit;
    *tolerance = 0.25 / units.unit;
    return true;
}

shl_status shl_files_count_before(const shl_files *f, shl_range units, const char *date,
                                  int64_t *count, shl_error *error) {
    bool has_passed = false;
    *count = 0;
    for (size_t unit = units.begin; unit < units.end; unit++) {
        const shl_meaning *dates =
            dates_of(shl_found_in(f->lead, unit), f->description.sample_axes);
        double value, tolerance;
        const char *fault =
            shl_date_in(dates, date, &value, &tolerance) ? NULL : "it has no dates to go by";
        for (uint64_t i = 0; !fault && i < dates->count; i++) {
            bool is_before = dates->numbers[i] < value - tolerance;
            fault = is_before && has_passed ? "its dates are out of order" : NULL;
            has_passed |= !is_before;
            *count += is_before;
        }
        if (fault)
            return SHL_FAIL(error, SHL_ERR_DATA, "%s: \"range\" or \"split\" names %s, but %s",
                            shl_files_name(f, (size_t)(f->lead - f->catalog.variables), unit).text,
                            date, fault);
    }
    return SHL_OK;
}

/* One variable's run. */
typedef struct timeline {
    size_t variable;
    int sample_axes;
    shl_bytes dates; /* doubles, in the units of the lead's first file; none unless all are known */
    double tolerance;
} timeline;

static size_t count_of(const timeline *t) {
    return t->dates.size / sizeof(double);
}

static shl_status gather(shl_files *f, timeline *t, shl_error *error) {
    shl_variable *variable = &f->catalog.variables[t->variable];
    size_t count = shl_found_count(variable);
    if (!(variable->starts = calloc(count + 1, sizeof *variable->starts)))
        return SHL_FAIL_MEMORY(error);
    const shl_meaning *model = dates_of(shl_found_in(f->lead, 0), f->description.sample_axes);
    for (size_t unit = 0; unit < count; unit++) {
        const shl_found *found = shl_found_in(variable, unit);
        shl_coordinate_pair pair;
        variable->starts[unit + 1] =
            SHL_MIN(variable->starts[unit] + length_of(found, t->sample_axes), INT64_MAX / 4);
        if (!shl_coordinates_pair(model, dates_of(found, t->sample_axes), &pair))
            continue;
        t->tolerance = fmax(t->tolerance, pair.tolerance);
        for (uint64_t i = 0; i < pair.axes[1]->count; i++)
            shl_bytes_put(&t->dates, &(double){shl_coordinate_at(&pair, 1, i)}, sizeof(double));
    }
    t->dates.size = count_of(t) == (size_t)variable->starts[count] ? t->dates.size : 0;
    return t->dates.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

/* The step from one file to the next must be like one beside it. Months differ a little. */
static shl_status check_joints(const shl_files *f, const timeline *t, shl_error *error) {
    const shl_variable *variable = &f->catalog.variables[t->variable];
    const double *dates = (const double *)t->dates.data;
    for (size_t unit = 1; unit < shl_found_count(variable); unit++) {
        size_t i = (size_t)variable->starts[unit];
        if (i == 0 || i >= count_of(t))
            continue;
        double step = dates[i] - dates[i - 1];
        double beside = fmax(i > 1 ? dates[i - 1] - dates[i - 2] : 0,
                             i + 1 < count_of(t) ? dates[i + 1] - dates[i] : 0);
        if (!(step > 0) || (beside > 0 && step > 1.5 * beside))
            return SHL_FAIL(error, SHL_ERR_DATA,
                            "time does not run on from %s to %s: %s; without \"continuous\", each "
                            "sample stays within a file",
                            shl_files_name(f, t->variable, unit - 1).text,
                            shl_files_name(f, t->variable, unit).text,
                            step > 0 ? "steps are missing between them" : "they overlap");
    }
    return SHL_OK;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Within a file the steps are the user's own affair, and gaps side by side look like a slower pace.
 */
static shl_status warn_of_uneven_steps(shl_files *f, const timeline *t, shl_error *error) {
    const shl_variable *variable = &f->catalog.variables[t->variable];
    const double *dates = (const double *)t->dates.data;
    size_t count = count_of(t) - (count_of(t) > 0), unit = 0;
    double *steps = calloc(count + 1, sizeof *steps);
    if (!steps)
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        steps[i] = fmax(dates[i + 1] - dates[i], 0);
    qsort(steps, count, sizeof *steps, by_value);
    double usual = steps[count ? (count - 1) / 2 : 0];
    free(steps);
    for (size_t i = 1; i <= count; i++) {
        double step = dates[i] - dates[i - 1];
        if (step > usual / 1.5 && step < usual * 1.5)
            continue;
        while (variable->starts[unit + 1] <= (int64_t)i)
            unit++;
        shl_dataset_warn(&f->dataset,
                         "%s: its time %" PRId64
                         " comes %g after the one before, where %g is usual; "
                         "windows count steps, whatever time they take",
                         shl_files_name(f, t->variable, unit).text,
                         (int64_t)i - variable->starts[unit], step, usual);
        break;
    }
    return SHL_OK;
}

/* Moves a variable's run to where its dates are the lead's. False if they are not. */
static bool match_dates(const timeline *lead, const timeline *own, int64_t *shift) {
    const double *leads = (const double *)lead->dates.data, *owns = (const double *)own->dates.data;
    double tolerance = fmax(lead->tolerance, own->tolerance);
    size_t i = 0, j = 0;
    while (i < count_of(lead) && leads[i] < owns[0] - tolerance)
        i++;
    while (j < count_of(own) && owns[j] < leads[0] - tolerance)
        j++;
    *shift = (int64_t)i - (int64_t)j;
    bool matches = i < count_of(lead) && j < count_of(own);
    for (; i < count_of(lead) && j < count_of(own); i++, j++)
        matches &= fabs(leads[i] - owns[j]) <= tolerance;
    return matches;
}

static shl_status join(shl_files *f, const timeline *lead, timeline *own, shl_error *error) {
    SHL_TRY(gather(f, own, error));
    SHL_TRY(check_joints(f, own, error));
    const shl_variable *variable = &f->catalog.variables[own->variable];
    size_t count = shl_found_count(variable);
    int64_t shift = 0, length = variable->starts[count], leads = f->lead->starts[f->unit_count];
    bool has_dates = count_of(lead) && count_of(own);
    if (has_dates ? !match_dates(lead, own, &shift) : length != leads)
        return SHL_FAIL(
            error, SHL_ERR_DATA,
            "%s and its later files have other times than %s and its: %s%" PRId64
            " steps, against %" PRId64,
            shl_files_name(f, own->variable, 0).text, shl_files_name(f, lead->variable, 0).text,
            has_dates ? "their dates fall between or beyond each other's, in " : "", length, leads);
    for (size_t unit = 0; unit <= count; unit++)
        variable->starts[unit] += shift;
    if (shift > f->first_time || shift + length < f->end_time)
        shl_dataset_warn(
            &f->dataset, "%s and its later files lack some of the dates of %s, which are left out",
            shl_files_name(f, own->variable, 0).text, shl_files_name(f, lead->variable, 0).text);
    f->first_time = SHL_MAX(f->first_time, shift);
    f->end_time = SHL_MIN(f->end_time, shift + length);
    return SHL_OK;
}

shl_status shl_files_join_times(shl_files *f, shl_error *error) {
    const shl_description *d = &f->description;
    if (!d->is_continuous)
        return SHL_OK;
    timeline lead = {(size_t)(f->lead - f->catalog.variables), d->sample_axes};
    shl_status status = gather(f, &lead, error);
    if (status == SHL_OK) {
        f->end_time = f->lead->starts[f->unit_count];
        status = check_joints(f, &lead, error);
    }
    if (status == SHL_OK)
        status = warn_of_uneven_steps(f, &lead, error);
    for (const shl_field_spec *spec = d->fields;
         status == SHL_OK && spec < d->fields + d->field_count; spec++) {
        timeline own = {spec->variable, spec->sample_axes};
        if (spec->has_time && !f->catalog.variables[spec->variable].starts)
            status = join(f, &lead, &own, error);
        shl_bytes_free(&own.dates);
    }
    shl_bytes_free(&lead.dates);
    return status;
}

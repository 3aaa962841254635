/* Ids count through the units, and within one through its sample axes in C order. On the last of
 * those, time, a sample is a window that lies wholly within its unit and within the chosen range.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "dataset/hdf5/files.h"

static const shl_form *lead_form(const shl_files *f, size_t unit) {
    return shl_found_form(shl_found_in(f->lead, unit));
}

static bool starts_file(const shl_files *f, size_t unit) {
    return unit > 0 && shl_found_in(f->lead, unit)->file != shl_found_in(f->lead, unit - 1)->file;
}

/* A variable with files of its own, and no groups in them, shows each in all groups of a file. */
static shl_status spread_over_groups(const shl_files *f, size_t number, shl_error *error) {
    shl_variable *variable = &f->catalog.variables[number];
    size_t files = 1, count = shl_found_count(variable);
    if (count == 1 || *shl_found_in(variable, 0)->group || !*shl_found_in(f->lead, 0)->group)
        return SHL_OK;
    for (size_t unit = 0; unit < f->unit_count; unit++)
        files += starts_file(f, unit);
    if (count != files)
        return SHL_FAIL(error, SHL_ERR_DATA, "%s is in %zu files, but the groups are in %zu",
                        f->description.variables[number].path, count, files);
    shl_bytes spread = {0};
    for (size_t unit = 0, file = 0; unit < f->unit_count; unit++)
        shl_bytes_put(&spread, shl_found_in(variable, file += starts_file(f, unit)),
                      sizeof(shl_found));
    shl_bytes_free(&variable->found);
    variable->found = spread;
    return spread.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static shl_status check_lengths(const shl_files *f, const shl_field_spec *spec, shl_error *error) {
    const shl_variable *variable = &f->catalog.variables[spec->variable];
    size_t lead = (size_t)(f->lead - f->catalog.variables), count = shl_found_count(variable);
    if (count != f->unit_count && (count > 1 || spec->sample_axes > 0))
        return SHL_FAIL(error, SHL_ERR_DATA, "%s is in %zu files or groups, but %s in %zu",
                        f->description.variables[spec->variable].path, count,
                        f->description.variables[lead].path, f->unit_count);
    for (size_t unit = 0; unit < count; unit++) {
        const shl_form *form = shl_found_form(shl_found_in(variable, unit));
        const char *group = shl_found_in(variable, unit)->group,
                   *leads = shl_found_in(f->lead, unit)->group;
        if (count == f->unit_count && *group && *leads && strcmp(group, leads) != 0)
            return SHL_FAIL(
                error, SHL_ERR_DATA, "%s would go with %s; the files must have the same groups",
                shl_files_name(f, spec->variable, unit).text, shl_files_name(f, lead, unit).text);
        if (form->file_rank < spec->sample_axes)
            return SHL_FAIL(
                error, SHL_ERR_DATA, "%s: it has %d axes, fewer than the %d \"sample_axes\"",
                shl_files_name(f, spec->variable, unit).text, form->file_rank, spec->sample_axes);
        for (int axis = 0; axis < spec->sample_axes; axis++)
            if (form->dims[axis] != lead_form(f, unit)->dims[axis])
                return SHL_FAIL(error, SHL_ERR_DATA,
                                "%s has %" PRId64 " samples on axis %d, but %s has %" PRId64,
                                shl_files_name(f, spec->variable, unit).text, form->dims[axis],
                                axis, shl_files_name(f, lead, unit).text,
                                lead_form(f, unit)->dims[axis]);
    }
    return SHL_OK;
}

shl_status shl_files_choose_lead(shl_files *f, shl_error *error) {
    const shl_description *d = &f->description;
    for (const shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++) {
        const shl_variable *variable = &f->catalog.variables[spec->variable];
        if (spec->index == SHL_INDEX_NONE && spec->sample_axes == d->sample_axes &&
            shl_found_count(variable) > f->unit_count) {
            f->lead = variable;
            f->unit_count = shl_found_count(variable);
        }
    }
    for (size_t variable = 0; variable < d->variable_count; variable++)
        SHL_TRY(spread_over_groups(f, variable, error));
    return SHL_OK;
}

typedef struct interval {
    int64_t begin, end;
} interval;

/* The offsets that a window covers, with 0 among them. */
static interval measure_window(const shl_description *d) {
    interval window = {0, 1};
    for (const shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++) {
        const shl_indices *offsets = &spec->offsets;
        int64_t step = offsets->list ? 1 : SHL_MAX(offsets->count - 1, 1);
        for (int64_t i = 0; i < offsets->count; i += step) {
            window.begin = SHL_MIN(window.begin, shl_index_at(offsets, i));
            window.end = SHL_MAX(window.end, shl_index_at(offsets, i) + 1);
        }
    }
    return window;
}

static int64_t time_at(const json_t *time, int64_t length, int64_t fallback) {
    if (json_is_real(time))
        return llround(json_real_value(time) * (double)length);
    int64_t whole = json_integer_value(time);
    return !json_is_integer(time) ? fallback : whole < 0 ? SHL_MAX(whole + length, 0) : whole;
}

static interval choose_times(const shl_description *d, int64_t length) {
    interval times = {time_at(d->begin, length, 0), time_at(d->end, length, length)};
    if (d->split && d->is_validation)
        times.begin = SHL_MAX(times.begin, time_at(d->split, length, 0) + d->gap);
    else if (d->split)
        times.end = SHL_MIN(times.end, time_at(d->split, length, 0));
    return times;
}

static int64_t length_of(const shl_files *f, size_t unit) {
    int axes = f->description.sample_axes;
    return axes ? lead_form(f, unit)->dims[axes - 1] : 1;
}

/* Time runs on from file to file, unless each unit or row is a trajectory of its own. */
static uint64_t place_windows(shl_files *f) {
    const shl_description *d = &f->description;
    bool runs_on = d->sample_axes == 0 || (d->sample_axes == 1 && !d->groups);
    interval window = measure_window(d);
    int64_t total = 0, before = 0;
    for (size_t u = 0; u < f->unit_count; u++)
        total = (int64_t)SHL_MIN((uint64_t)(total + length_of(f, u)), INT64_MAX / 4);
    uint64_t samples = 0;
    for (size_t u = 0; u < f->unit_count; u++) {
        int64_t length = length_of(f, u);
        interval times = choose_times(d, runs_on ? total : length);
        int64_t first = SHL_MAX(times.begin - before, 0) - window.begin;
        int64_t last = SHL_MIN(times.end - before, length) - window.end;
        f->units[u] = (shl_unit){samples, first, last < first ? 0 : (last - first) / d->stride + 1,
                                 u ? f->units[u - 1].file + starts_file(f, u) : 0};
        uint64_t count = (uint64_t)f->units[u].times;
        for (int axis = 0; axis + 1 < d->sample_axes; axis++)
            count *= (uint64_t)lead_form(f, u)->dims[axis];
        samples = shl_add_saturated(samples, count);
        before = runs_on ? SHL_MIN(before + length, total) : 0;
    }
    return samples;
}

shl_status shl_files_number_samples(shl_files *f, shl_error *error) {
    const shl_description *d = &f->description;
    for (const shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++)
        if (spec->index == SHL_INDEX_NONE)
            SHL_TRY(check_lengths(f, spec, error));
    f->units = calloc(f->unit_count + 1, sizeof *f->units);
    if (!f->units)
        return SHL_FAIL_MEMORY(error);
    uint64_t samples = f->dataset.info.samples = place_windows(f);
    interval window = measure_window(d);
    if (samples == 0 || samples > INT64_MAX)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "%s: there are no samples, or too many: it has %" PRId64
                        " steps, and a sample takes %" PRId64 " of those in range",
                        shl_files_name(f, (size_t)(f->lead - f->catalog.variables), 0).text,
                        length_of(f, 0), window.end - window.begin);
    return SHL_OK;
}

shl_whereabouts shl_files_find(const shl_files *f, uint64_t id) {
    shl_whereabouts w = {SHL_FIND_RANGE(f->units, first_id, f->unit_count, id)};
    const shl_unit *unit = &f->units[w.unit];
    int64_t left = (int64_t)(id - unit->first_id);
    for (int axis = f->description.sample_axes - 1, last = axis; axis >= 0; axis--) {
        int64_t length = axis == last ? unit->times : lead_form(f, w.unit)->dims[axis];
        int64_t index = axis ? left % length : left;
        w.indices[axis] = axis == last ? unit->first_time + index * f->description.stride : index;
        left = axis ? left / length : 0;
    }
    return w;
}

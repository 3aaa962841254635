/* Ids count through the units, and within one through its sample axes in C order. On the last of
 * those, time, a sample is a window that lies wholly within the chosen range, and unless time is
 * continuous within its unit. A grid's patches count last.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "dataset/described/files.h"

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
    if (!variable->starts && count != f->unit_count && (count > 1 || spec->sample_axes > 0))
        return SHL_FAIL(error, SHL_ERR_DATA, "%s is in %zu files or groups, but %s in %zu",
                        f->description.variables[spec->variable].path, count,
                        f->description.variables[lead].path, f->unit_count);
    for (size_t unit = 0; unit < count; unit++) {
        const shl_form *form = shl_found_form(shl_found_in(variable, unit));
        size_t other = variable->starts ? 0 : unit;
        const char *group = shl_found_in(variable, unit)->group,
                   *leads = shl_found_in(f->lead, other)->group;
        if (!variable->starts && count == f->unit_count && *group && *leads &&
            strcmp(group, leads) != 0)
            return SHL_FAIL(
                error, SHL_ERR_DATA, "%s would go with %s; the files must have the same groups",
                shl_files_name(f, spec->variable, unit).text, shl_files_name(f, lead, unit).text);
        if (form->file_rank < spec->sample_axes)
            return SHL_FAIL(
                error, SHL_ERR_DATA, "%s: it has %d axes, fewer than the %d \"sample_axes\"",
                shl_files_name(f, spec->variable, unit).text, form->file_rank, spec->sample_axes);
        for (int axis = 0; axis < spec->sample_axes - (variable->starts && spec->has_time); axis++)
            if (form->dims[axis] != lead_form(f, other)->dims[spec->axis_of[axis]])
                return SHL_FAIL(error, SHL_ERR_DATA,
                                "%s has %" PRId64 " samples on axis %d, but %s has %" PRId64,
                                shl_files_name(f, spec->variable, unit).text, form->dims[axis],
                                axis, shl_files_name(f, lead, other).text,
                                lead_form(f, other)->dims[spec->axis_of[axis]]);
    }
    return SHL_OK;
}

shl_status shl_files_choose_lead(shl_files *f, shl_error *error) {
    const shl_description *d = &f->description;
    for (const shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++) {
        const shl_variable *variable = &f->catalog.variables[spec->variable];
        if (shl_counts_samples(d, spec) && shl_found_count(variable) > f->unit_count) {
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
    int64_t largest = 1;
    for (int64_t i = 0; i < d->step_sizes.count; i++)
        largest = SHL_MAX(largest, shl_index_at(&d->step_sizes, i));
    int64_t farthest = INT64_MAX / 16 / largest;
    return (interval){SHL_MAX(window.begin, -farthest) * largest,
                      SHL_MIN(window.end - 1, farthest) * largest + 1};
}

static int64_t length_of(const shl_files *f, size_t unit) {
    int axes = f->description.sample_axes;
    return axes ? lead_form(f, unit)->dims[axes - 1] : 1;
}

/* Some units of the lead, whose times count as one run. */
typedef struct run {
    shl_range units;
    int64_t length;
} run;

static void warn_if_year(shl_files *f, run r, int64_t whole) {
    int64_t before[2];
    for (int i = 0; i < 2; i++) {
        char year[24];
        snprintf(year, sizeof year, "%" PRId64, whole + i);
        if (whole < 1000 || whole > 9998 || r.units.begin > 0 ||
            shl_files_count_before(f, r.units, year, &before[i], NULL) != SHL_OK)
            return;
    }
    if (before[1] > 0 && before[0] < r.length)
        shl_dataset_warn(&f->dataset,
                         "\"range\" or \"split\" takes %" PRId64 " for a count of steps; for the "
                         "year, write \"%" PRId64 "-01-01\"",
                         whole, whole);
}

/* It leaves `*index` alone if no time is given. */
static shl_status find_time(shl_files *f, run r, const json_t *time, int64_t *index,
                            shl_error *error) {
    if (json_is_string(time))
        return shl_files_count_before(f, r.units, json_string_value(time), index, error);
    int64_t whole = json_integer_value(time);
    warn_if_year(f, r, whole);
    if (json_is_real(time))
        *index = llround(json_real_value(time) * (double)r.length);
    else if (json_is_integer(time))
        *index = whole < 0 ? SHL_MAX(whole + r.length, 0) : whole;
    return SHL_OK;
}

static shl_status choose_times(shl_files *f, run r, interval *times, shl_error *error) {
    const shl_description *d = &f->description;
    int64_t split = 0;
    *times = (interval){0, r.length};
    SHL_TRY(find_time(f, r, d->begin, &times->begin, error));
    SHL_TRY(find_time(f, r, d->end, &times->end, error));
    SHL_TRY(find_time(f, r, d->split, &split, error));
    if (d->split && d->is_validation)
        times->begin = SHL_MAX(times->begin, split + d->gap);
    else if (d->split)
        times->end = SHL_MIN(times->end, split);
    if (d->is_continuous)
        *times = (interval){SHL_MAX(times->begin, f->first_time), SHL_MIN(times->end, f->end_time)};
    return SHL_OK;
}

/* The times at which a whole window starts within these. */
static interval starts_within(const shl_description *d, interval times) {
    interval window = measure_window(d);
    return (interval){times.begin - window.begin, times.end - window.end + 1};
}

static int64_t count_in(const shl_description *d, interval starts) {
    return starts.end > starts.begin ? (starts.end - starts.begin - 1) / d->stride + 1 : 0;
}

/* `before` counts the times of the run's earlier units. */
static void place_windows(shl_files *f, size_t u, interval times, int64_t before) {
    const shl_description *d = &f->description;
    int64_t earlier = u && !d->groups && !starts_file(f, u) ? f->units[u - 1].earlier + 1 : 0;
    interval own = {before, before + length_of(f, u)};
    if (!d->is_continuous)
        times = (interval){SHL_MAX(times.begin, own.begin - (d->sample_axes == 1 ? earlier : 0)),
                           SHL_MIN(times.end, own.end)};
    interval starts = starts_within(d, times);
    int64_t earliest = d->is_continuous ? own.begin : starts_within(d, own).begin;
    starts.begin += count_in(d, (interval){starts.begin, earliest}) * d->stride;
    starts.end = SHL_MIN(starts.end, own.end);
    uint64_t *samples = &f->dataset.info.samples;
    f->units[u] = (shl_unit){*samples,
                             starts.begin - before,
                             count_in(d, starts),
                             u ? f->units[u - 1].file + starts_file(f, u) : 0,
                             earlier,
                             shl_files_count_patches(f, u)};
    uint64_t count = shl_mul_saturated((uint64_t)f->units[u].times, (uint64_t)f->units[u].patches);
    for (int axis = 0; axis + 1 < d->sample_axes; axis++)
        count = shl_mul_saturated(count, (uint64_t)lead_form(f, u)->dims[axis]);
    *samples = shl_add_saturated(*samples, count);
}

static void warn_of_file_ends(shl_files *f, interval times) {
    const shl_description *d = &f->description;
    interval window = measure_window(d);
    int64_t possible = count_in(d, starts_within(d, times)), found = 0;
    for (size_t u = 0; u < f->unit_count; u++)
        found += f->units[u].times;
    if (!d->says_continuous && window.end - window.begin > 1 && possible > found)
        shl_dataset_warn(&f->dataset,
                         "the ends of its %zu files cost %" PRId64 " of %" PRId64
                         " windows; set \"continuous\" "
                         "to true if time runs on from file to file, or else to false",
                         f->unit_count, possible - found, possible);
}

/* Ranges count on from file to file, unless each unit or row is a trajectory of its own. */
static shl_status place_all(shl_files *f, shl_error *error) {
    const shl_description *d = &f->description;
    bool runs_on = d->is_continuous || d->sample_axes == 0 || (d->sample_axes == 1 && !d->groups);
    for (run r = {0}; r.units.end < f->unit_count;) {
        r = (run){{r.units.end, runs_on ? f->unit_count : r.units.end + 1}};
        for (size_t u = r.units.begin; u < r.units.end; u++)
            r.length = (int64_t)SHL_MIN((uint64_t)(r.length + length_of(f, u)), INT64_MAX / 4);
        interval times;
        SHL_TRY(choose_times(f, r, &times, error));
        int64_t before = 0;
        for (size_t u = r.units.begin; u < r.units.end; u++) {
            place_windows(f, u, times, before);
            before = SHL_MIN(before + length_of(f, u), r.length);
        }
        if (runs_on)
            warn_of_file_ends(f, (interval){times.begin, SHL_MIN(times.end, r.length)});
    }
    return SHL_OK;
}

static shl_status refuse_count(const shl_files *f, shl_error *error) {
    const shl_description *d = &f->description;
    interval window = measure_window(d);
    shl_error_set(error, SHL_ERR_DATA,
                  "%s: there are no samples, or too many: it has %" PRId64
                  " steps, and a sample takes %" PRId64 " of those in range",
                  shl_files_name(f, (size_t)(f->lead - f->catalog.variables), 0).text,
                  length_of(f, 0), window.end - window.begin);
    if (json_is_string(d->begin) || json_is_string(d->end) || json_is_string(d->split))
        shl_error_append(error, "; do the dates of \"range\" and \"split\" lie among the files'?");
    else if (f->unit_count > 1 && !d->is_continuous)
        shl_error_append(error, "; \"continuous\" lets time run on into the next %s",
                         f->units[1].earlier ? "sample of shards with a ragged field" : "file");
    return SHL_ERR_DATA;
}

shl_status shl_files_number_samples(shl_files *f, shl_error *error) {
    const shl_description *d = &f->description;
    for (const shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++)
        if (spec->index == SHL_INDEX_NONE)
            SHL_TRY(check_lengths(f, spec, error));
    SHL_TRY(shl_files_measure_patches(f, error));
    f->units = calloc(f->unit_count + 1, sizeof *f->units);
    if (!f->units)
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(place_all(f, error));
    uint64_t samples = f->dataset.info.samples;
    return samples == 0 || samples > INT64_MAX ? refuse_count(f, error) : SHL_OK;
}

shl_whereabouts shl_files_find(const shl_files *f, uint64_t id) {
    shl_whereabouts w = {SHL_FIND_RANGE(f->units, first_id, f->unit_count, id)};
    const shl_unit *unit = &f->units[w.unit];
    int64_t left = (int64_t)(id - unit->first_id);
    if (unit->patches > 1) {
        w.patch = left % unit->patches;
        left /= unit->patches;
    }
    for (int axis = f->description.sample_axes - 1, last = axis; axis >= 0; axis--) {
        int64_t length = axis == last ? unit->times : lead_form(f, w.unit)->dims[axis];
        int64_t index = axis ? left % length : left;
        w.indices[axis] =
            axis == last ? (w.time = unit->first_time + index * f->description.stride) : index;
        left = axis ? left / length : 0;
    }
    w.time += f->lead->starts ? f->lead->starts[w.unit] : 0;
    return w;
}

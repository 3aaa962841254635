/* Turns a field's "at", which names coordinates, into selectors of places. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/choice.h"
#include "dataset/described/align.h"

typedef struct target {
    double value, tolerance;
} target;

/* Coordinates are often stored as floats, or summed up in them. No neighbour is that near. */
static double tolerance_of(const shl_meaning *axis) {
    double largest = 0, spacing = 1;
    for (uint64_t i = 0; i < axis->count; i++) {
        largest = fmax(largest, fabs(axis->numbers[i]));
        spacing = i ? fmin(spacing, fabs(axis->numbers[i] - axis->numbers[i - 1])) : spacing;
    }
    return fmin(largest * 2e-7, spacing / 4);
}

static bool read_target(const shl_meaning *axis, const json_t *json, target *t) {
    const char *text = json_string_value(json);
    *t = (target){json_number_value(json), tolerance_of(axis)};
    if (text && axis->is_text)
        *t = (target){shl_hash_of_name(text, strlen(text))};
    return axis->is_text ? text != NULL
                         : json_is_number(json) ||
                               (text && shl_date_in(axis, text, &t->value, &t->tolerance));
}

static shl_status refuse(const shl_meaning *axis, const json_t *json, shl_error *error) {
    char *text = json_dumps(json, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
    shl_error_set(error, SHL_ERR_DATA, "\"at\" names %.100s, but its axis is %s", text ? text : "",
                  shl_describe_axis(axis).text);
    free(text);
    return SHL_ERR_DATA;
}

static shl_status find_place(const shl_meaning *axis, const json_t *json, int64_t *place,
                             shl_error *error) {
    target t;
    bool is_read = read_target(axis, json, &t);
    for (*place = 0; is_read && *place < (int64_t)axis->count; ++*place)
        if (fabs(axis->numbers[*place] - t.value) <= t.tolerance)
            return SHL_OK;
    return refuse(axis, json, error);
}

static bool goes_round(const shl_meaning *axis) {
    const double *x = axis->numbers;
    bool is_longitude =
        strcasecmp(axis->name, "lon") == 0 || strcasecmp(axis->name, "longitude") == 0 ||
        shl_find_choice("degrees_east|degree_east|degrees_E|degree_E", axis->units) >= 0;
    return is_longitude && axis->count > 1 && x[1] > x[0] &&
           fabs(x[axis->count - 1] + x[1] - 2 * x[0] - 360) < (x[1] - x[0]) / 2;
}

/* Eastward from the first end to the second, wherever the axis starts. */
static shl_status find_longitudes(const shl_meaning *axis, const target *ends, shl_selector *s,
                                  shl_error *error) {
    double from = ends[0].value - ends[0].tolerance,
           span = ends[1].value + ends[1].tolerance - from;
    span += span < 0 ? 360 : 0;
    from -= 360 * floor((from - axis->numbers[0]) / 360);
    *s = (shl_selector){SHL_SELECT_LIST, .list = calloc(axis->count, sizeof *s->list)};
    for (uint64_t i = 0; s->list && i < 2 * axis->count && s->count < axis->count; i++) {
        double east = axis->numbers[i % axis->count] + (i < axis->count ? 0 : 360) - from;
        if (east >= 0 && east <= span)
            s->list[s->count++] = (int64_t)(i % axis->count);
    }
    return s->list ? SHL_OK : SHL_FAIL_MEMORY(error);
}

/* {"from": a, "to": b} takes all between the two and themselves, in the array's order. */
static shl_status find_range(const shl_meaning *axis, const json_t *json, shl_selector *s,
                             shl_error *error) {
    shl_keys k = {json};
    const json_t *bounds[] = {shl_key(&k, "from"), shl_key(&k, "to")};
    SHL_TRY(shl_keys_finish(&k, error));
    target ends[] = {{-INFINITY}, {INFINITY}};
    for (int i = 0; i < 2; i++)
        if (bounds[i] && (axis->is_text || !read_target(axis, bounds[i], &ends[i])))
            return refuse(axis, bounds[i], error);
    bool falls = ends[0].value > ends[1].value;
    if (bounds[0] && bounds[1] && goes_round(axis) &&
        (falls || ends[0].value < axis->numbers[0] ||
         ends[1].value > axis->numbers[axis->count - 1])) {
        SHL_TRY(find_longitudes(axis, ends, s, error));
        return s->count ? SHL_OK : refuse(axis, json, error);
    }
    *s = (shl_selector){SHL_SELECT_SLICE, true, true};
    for (int64_t i = 0; i < (int64_t)axis->count; i++) {
        if (!(axis->numbers[i] >= ends[falls].value - ends[falls].tolerance &&
              axis->numbers[i] <= ends[!falls].value + ends[!falls].tolerance))
            continue;
        if (s->stop && s->stop != i)
            return SHL_FAIL(error, SHL_ERR_DATA,
                            "\"at\" takes a range of %s, which is out of order", axis->name);
        s->start = s->stop ? s->start : i;
        s->stop = i + 1;
    }
    return s->stop ? SHL_OK : refuse(axis, json, error);
}

/* The caller frees its list. */
static shl_status find_selector(const shl_meaning *axis, const json_t *json, shl_selector *s,
                                shl_error *error) {
    if (!axis || axis->count != axis->length || axis->count == 0)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "\"at\" names an axis that has no coordinates, or more than 2^20");
    if (json_is_object(json))
        return find_range(axis, json, s, error);
    *s = (shl_selector){json_array_size(json) ? SHL_SELECT_LIST : SHL_SELECT_ONE,
                        .count = json_array_size(json)};
    if (s->kind == SHL_SELECT_ONE)
        return find_place(axis, json, &s->start, error);
    if (!(s->list = calloc(s->count, sizeof *s->list)))
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; i < s->count; i++)
        SHL_TRY(find_place(axis, json_array_get(json, i), &s->list[i], error));
    return SHL_OK;
}

/* Files with the same coordinates in another order have been turned already. */
static shl_status check_file(const shl_meaning *axis, const json_t *json, const shl_selector *first,
                             shl_error *error) {
    shl_selector own = {0};
    shl_status status = find_selector(axis, json, &own, error);
    if (status == SHL_OK &&
        (own.start != first->start || own.stop != first->stop || own.count != first->count ||
         (own.list && first->list &&
          memcmp(own.list, first->list, own.count * sizeof *own.list) != 0)))
        status =
            SHL_FAIL(error, SHL_ERR_DATA,
                     "what \"at\" names lies elsewhere on %s than in the first file", axis->name);
    free(own.list);
    return status;
}

/* Gives it one selector for each axis. */
static void spell_out(shl_selection *selection, int rank) {
    shl_selection whole = {rank};
    for (int axis = 0; axis < rank; axis++)
        whole.selectors[axis] = *shl_selection_of(selection, axis, rank);
    *selection = whole;
}

static shl_status select_dimension(const shl_files *f, shl_field_spec *spec, const char *name,
                                   const json_t *json, size_t *unit, shl_error *error) {
    const shl_variable *variable = &f->catalog.variables[spec->variable];
    const shl_found *first = shl_found_in(variable, *unit = 0);
    int axis = spec->sample_axes, rank = first->array.form->file_rank;
    while (axis < rank && strcmp(shl_meaning_name(shl_found_axis(first, axis)), name) != 0)
        axis++;
    if (axis >= rank) {
        shl_error_set(error, SHL_ERR_ARGUMENT,
                      "\"at\" names %s, but behind its sample axes it has only:", name);
        for (axis = spec->sample_axes; axis < rank; axis++)
            shl_error_append(error, " %s", shl_meaning_name(shl_found_axis(first, axis)));
        return SHL_ERR_ARGUMENT;
    }
    shl_selector *s = &spec->select.selectors[axis - spec->sample_axes];
    if (s->kind != SHL_SELECT_SLICE || s->has_start || s->has_stop || s->step)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "both \"at\" and \"select\" choose from %s", name);
    SHL_TRY(find_selector(shl_found_axis(first, axis), json, s, error));
    for (*unit = 1; *unit < shl_found_count(variable); ++*unit)
        if (shl_found_axis(shl_found_in(variable, *unit), axis) !=
            shl_found_axis(shl_found_in(variable, *unit - 1), axis))
            SHL_TRY(
                check_file(shl_found_axis(shl_found_in(variable, *unit), axis), json, s, error));
    return SHL_OK;
}

shl_status shl_files_find_coordinates(shl_files *f, shl_error *error) {
    shl_description *d = &f->description;
    for (shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++) {
        const shl_form *form =
            shl_found_form(shl_found_in(&f->catalog.variables[spec->variable], 0));
        int rank = form->rank - form->is_complex - spec->sample_axes;
        if (!spec->at || rank < 0 ||
            !shl_selection_of(&spec->select, 0, rank)) /* which is refused later */
            continue;
        spell_out(&spec->select, rank);
        const char *name;
        json_t *json;
        size_t unit;
        json_object_foreach((json_t *)spec->at, name, json) {
            SHL_TRY(SHL_WITHIN(select_dimension(f, spec, name, json, &unit, error), error,
                               "%s: field %s: ", shl_files_name(f, spec->variable, unit).text,
                               spec->name));
        }
    }
    return SHL_OK;
}

/* Parses a description, and checks all that needs no file. */
#include "dataset/described/description.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/size.h"
#include "dataset/cf_time.h"
#include "dataset/formats/json.h"

#define FARTHEST (INT64_C(1) << 56)

enum {
    MOST_STEP_SIZE = 1 << 16
};

static bool is_time(const json_t *time) {
    double value = json_number_value(time);
    if (json_is_string(time))
        return shl_date_parse(json_string_value(time), SHL_CALENDAR_360_DAY, &value);
    return !time || json_is_null(time) || (json_is_real(time) && value >= 0 && value <= 1) ||
           (json_is_integer(time) && value > (double)-FARTHEST && value < (double)FARTHEST);
}

static void read_step_sizes(shl_description *d, shl_keys *top) {
    d->step_sizes = (shl_indices){1, 1, .count = 1};
    shl_key_selection(top, "step_size", &d->step_size);
    bool is_sound =
        d->step_size.count == 0 ||
        (d->step_size.count == 1 && shl_selector_offsets(d->step_size.selectors, &d->step_sizes) &&
         d->step_sizes.count <= MOST_STEP_SIZE);
    for (int64_t i = 0; is_sound && i < d->step_sizes.count; i++)
        is_sound = shl_index_at(&d->step_sizes, i) >= 1 &&
                   shl_index_at(&d->step_sizes, i) <= MOST_STEP_SIZE;
    if (!is_sound)
        shl_key_refuse(top, "step_size",
                       "a number from 1 on, or a list or a range such as \"1:5\" to draw from");
}

static shl_status read_times(shl_description *d, shl_keys *top, shl_error *error) {
    d->stride = shl_key_integer(top, "stride", 1, 1, FARTHEST);
    d->says_continuous = shl_key(top, "continuous") != NULL;
    d->is_continuous = shl_key_flag(top, "continuous", false);
    read_step_sizes(d, top);
    const json_t *range = shl_key(top, "range"), *split = shl_key(top, "split");
    d->begin = json_array_get(range, 0);
    d->end = json_array_get(range, 1);
    if (range && (json_array_size(range) != 2 || !is_time(d->begin) || !is_time(d->end)))
        shl_key_refuse(top, "range",
                       "two times: whole numbers, fractions such as 0.8, dates, or null");
    if (!split)
        return SHL_OK;
    shl_keys k = {split};
    d->split = shl_key(&k, "at");
    d->gap = shl_key_integer(&k, "gap", 0, 0, FARTHEST);
    int part = shl_key_choice(&k, "part", "train|validation");
    d->is_validation = part == 1;
    if (!d->split || !is_time(d->split))
        shl_key_refuse(&k, "at", "a time: a whole number, a fraction such as 0.8, or a date");
    if (part < 0)
        shl_key_refuse(&k, "part", "train|validation");
    return SHL_WITHIN(shl_keys_finish(&k, error), error, "\"split\": ");
}

static shl_status read_grid_axis(shl_grid_axis *axis, const json_t *json, shl_error *error) {
    shl_keys k = {json};
    axis->bounds = shl_key(&k, "bounds");
    int64_t parts =
        axis->bounds ? (int64_t)json_array_size(axis->bounds) - 1 : json_integer_value(json);
    axis->parts = shl_key_integer(&k, "parts", parts, 1, INT32_MAX);
    axis->halo = shl_key_integer(&k, "halo", 0, 0, INT32_MAX);
    axis->is_periodic = shl_key_flag(&k, "periodic", false);
    bool sound =
        axis->parts >= 1 && axis->parts <= INT32_MAX && (!axis->bounds || axis->parts == parts);
    for (int64_t i = 0, before = -1; sound && axis->bounds && i <= parts; i++) {
        const json_t *bound = json_array_get(axis->bounds, (size_t)i);
        sound = json_is_integer(bound) && json_integer_value(bound) > before;
        before = json_integer_value(bound);
    }
    if (!json_is_integer(json))
        SHL_TRY(shl_keys_finish(&k, error));
    return sound ? SHL_OK
                 : SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "an axis needs a number of \"parts\", or rising \"bounds\"");
}

static shl_status read_grid(shl_description *d, shl_keys *top, shl_error *error) {
    const json_t *grid = shl_key(top, "slabs");
    if (grid && (!json_is_array(grid) || json_array_size(grid) > SHL_MAX_GRID_AXES))
        shl_key_refuse(top, "slabs", "a list of up to four axes");
    d->grid_rank = (int)SHL_MIN(json_array_size(grid), SHL_MAX_GRID_AXES);
    d->slabs = 1;
    for (int i = 0; i < d->grid_rank; i++) {
        SHL_TRY(SHL_WITHIN(read_grid_axis(&d->grid[i], json_array_get(grid, (size_t)i), error),
                           error, "\"slabs\": "));
        d->slabs *= d->grid[i].parts;
        if (d->slabs > INT32_MAX)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "there are more slabs than there can be ranks");
    }
    return SHL_OK;
}

static shl_status read_all(shl_description *d, const char *text, shl_error *error) {
    SHL_TRY(shl_json_parse((shl_value){text, strlen(text)}, SHL_ERR_ARGUMENT, &d->json, error));
    shl_keys top = {d->json};
    json_t *fields = shl_key(&top, "fields");
    d->sample_axes = (int)shl_key_integer(&top, "sample_axes", 1, 0, SHL_MAX_SAMPLE_AXES);
    d->groups = shl_key_text(&top, "groups");
    d->except_groups = shl_key(&top, "except_groups");
    bool are_patterns = !d->except_groups || (d->groups && json_is_array(d->except_groups));
    for (size_t i = 0; i < json_array_size(d->except_groups); i++)
        are_patterns &= json_is_string(json_array_get(d->except_groups, i));
    if (!are_patterns)
        shl_key_refuse(&top, "except_groups", "a list of patterns, beside \"groups\"");
    d->aligns = shl_key_flag(&top, "align", true);
    SHL_TRY(read_times(d, &top, error));
    SHL_TRY(read_grid(d, &top, error));
    const json_t *patch = shl_key(&top, "patch");
    SHL_TRY(shl_keys_finish(&top, error));
    if (patch)
        SHL_TRY(SHL_WITHIN(shl_parse_patch(&d->patch, patch, error), error, "\"patch\": "));
    return shl_parse_fields(d, fields, error);
}

shl_status shl_description_parse(shl_description *d, const char *text, shl_error *error) {
    return SHL_WITHIN(read_all(d, text, error), error, "the description: ");
}

void shl_description_free(shl_description *d) {
    for (size_t i = 0; i < d->field_count; i++) {
        shl_selection_free(&d->fields[i].steps);
        shl_selection_free(&d->fields[i].select);
    }
    shl_selection_free(&d->step_size);
    json_decref(d->layers);
    free(d->firsts);
    free(d->fields);
    free(d->variables);
    json_decref(d->json);
}

/* Of a field, and of the entries of its stack. */
/* NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth */
static void forget_storage(json_t *field) {
    static const char *const keys[] = {"files", "direct", "sparse"}, *const stacks[] = {
                                                                         "path", "member",
                                                                         "attribute"};
    for (size_t i = 0; i < SHL_COUNT(keys); i++)
        json_object_del(field, keys[i]);
    for (size_t i = 0; i < SHL_COUNT(stacks); i++)
        for (size_t entry = 0; entry < json_array_size(json_object_get(field, stacks[i])); entry++)
            forget_storage(json_array_get(json_object_get(field, stacks[i]), entry));
}

shl_status shl_description_hash(const shl_description *d, bool with_slabs, uint64_t *hash,
                                shl_error *error) {
    json_t *copy = json_deep_copy(d->json), *field, *fields = json_object_get(copy, "fields");
    const char *name;
    json_object_del(copy, "align");
    if (!d->is_continuous)
        json_object_del(copy, "continuous");
    if (!with_slabs)
        json_object_del(copy, "slabs");
    json_object_foreach(fields, name, field) {
        forget_storage(field);
        json_object_del(field, "normalise"); /* its numbers are hashed once they are read */
        if (!with_slabs) {
            json_object_del(field, "slab");
            json_object_del(field, "halo");
        }
    }
    char *text = json_dumps(copy, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(copy);
    if (!text)
        return SHL_FAIL_MEMORY(error);
    *hash = shl_hash(text, strlen(text));
    free(text);
    return SHL_OK;
}

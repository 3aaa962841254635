/* Parses a description, and checks all that needs no file. */
#include "dataset/hdf5/description.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/limits.h"
#include "base/size.h"
#include "dataset/hdf5/json.h"

#define FARTHEST (INT64_C(1) << 56)

static bool are_same(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

static size_t share_variable(shl_description *d, shl_variable_spec wanted) {
    size_t i = 0;
    for (const shl_variable_spec *s = d->variables; i < d->variable_count; i++, s++)
        if (are_same(s->files, wanted.files) && are_same(s->path, wanted.path) &&
            are_same(s->member, wanted.member) && s->avoids_direct == wanted.avoids_direct)
            return i;
    d->variables[d->variable_count++] = wanted;
    return i;
}

static void read_steps(const shl_description *d, shl_field_spec *f, shl_keys *k) {
    bool is_static = shl_key_flag(k, "static", false);
    f->sample_axes = (int)shl_key_integer(k, "sample_axes", is_static ? 0 : d->sample_axes, 0,
                                          is_static ? 0 : d->sample_axes);
    f->offsets = (shl_indices){0, 1, .count = 1};
    shl_key_selection(k, "steps", &f->steps);
    if (f->steps.count > 0 && (f->sample_axes == 0 || f->sample_axes < d->sample_axes))
        shl_key_refuse(k, "steps", "left out of a field without the last sample axis");
    if (f->steps.count > 1 ||
        (f->steps.count && !shl_selector_offsets(f->steps.selectors, &f->offsets)))
        shl_key_refuse(k, "steps", "an offset, a list of offsets, or a range such as \"-2:1\"");
}

static void read_shape(const shl_description *d, shl_field_spec *f, shl_keys *k) {
    shl_key_selection(k, "select", &f->select);
    f->fit = shl_key_integers(k, "fit");
    for (int i = 0; i < f->fit.count; i++)
        if (f->fit.values[i] < 0)
            shl_key_refuse(k, "fit", "a list of lengths");
    f->is_ragged = shl_key_flag(k, "ragged", false);
    f->transpose = shl_key_integers(k, "transpose");
    f->has_halo = shl_key_flag(k, "halo", true);
    bool takes_last = json_is_true(shl_key(k, "slab"));
    if (!json_is_boolean(shl_key(k, "slab")))
        f->slab = shl_key_integers(k, "slab");
    for (; takes_last && f->slab.count < d->grid_rank; f->slab.count++)
        f->slab.values[f->slab.count] = f->slab.count - d->grid_rank;
    if ((takes_last && !d->grid_rank) || (f->slab.count && f->slab.count != d->grid_rank))
        shl_key_refuse(k, "slab", "true, or an axis for each entry of the description's \"slabs\"");
}

static void read_values(shl_field_spec *f, shl_keys *k) {
    f->dtype =
        shl_key_choice(k, "dtype", "u8|i8|u16|i16|u32|i32|u64|i64|f16|bf16|f32|f64|bool|c64|c128");
    f->says_unpack = shl_key(k, "unpack") != NULL;
    f->unpacks = shl_key_flag(k, "unpack", false);
    f->takes_log1p = shl_key_flag(k, "log1p", false);
    f->has_channel_axis = shl_key(k, "channel_axis") != NULL;
    f->channel_axis = shl_key_integer(k, "channel_axis", 0, -SHL_MAX_RANK, SHL_MAX_RANK);
    f->normalise = shl_key(k, "normalise");
    f->replaces_nan = shl_key_number(k, "nan", &f->nan_becomes);
    shl_key_number(k, "pad", &f->padding);
}

static shl_status read_field(shl_description *d, shl_field_spec *f, const json_t *json,
                             shl_error *error) {
    shl_keys k = {json};
    f->index = (shl_index_kind)shl_key_choice(&k, "index", "file|group|row|time");
    if (f->index > SHL_INDEX_GROUP && d->sample_axes == 0)
        shl_key_refuse(&k, "index", "\"file\" or \"group\" where there are no sample axes");
    if (shl_key(&k, "index"))
        return shl_keys_finish(&k, error);
    shl_variable_spec variable = {.path = json_is_string(json) ? json_string_value(json)
                                                               : shl_key_text(&k, "path")};
    variable.files = shl_key_text(&k, "files");
    variable.member = shl_key_text(&k, "member");
    variable.avoids_direct = !shl_key_flag(&k, "direct", true);
    read_steps(d, f, &k);
    read_shape(d, f, &k);
    read_values(f, &k);
    if (!json_is_string(json))
        SHL_TRY(shl_keys_finish(&k, error));
    if (!variable.path || !*variable.path)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "it needs the \"path\" of a dataset");
    f->variable = share_variable(d, variable);
    return SHL_OK;
}

static shl_status read_fields(shl_description *d, json_t *fields, shl_error *error) {
    size_t count = json_object_size(fields);
    if (count < 1)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "\"fields\" must name at least one field");
    SHL_TRY(shl_limit_check(SHL_LIMIT_FIELDS, count, error));
    d->fields = calloc(count, sizeof *d->fields);
    d->variables = calloc(count, sizeof *d->variables);
    if (!d->fields || !d->variables)
        return SHL_FAIL_MEMORY(error);
    bool has_slab = false, counts_samples = false;
    const char *name;
    json_t *json;
    json_object_foreach(fields, name, json) {
        shl_field_spec *f = &d->fields[d->field_count++];
        f->name = name;
        SHL_TRY(SHL_WITHIN(read_field(d, f, json, error), error, "field %s: ", name));
        has_slab |= f->slab.count > 0;
        counts_samples |= f->index == SHL_INDEX_NONE && f->sample_axes == d->sample_axes;
    }
    if (!counts_samples)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "no field has a dataset with all sample axes");
    if (d->grid_rank > 0 && !has_slab)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "there are \"slabs\", but no field has \"slab\"");
    return SHL_OK;
}

static bool is_time(const json_t *time) {
    double value = json_number_value(time);
    return !time || json_is_null(time) || (json_is_real(time) && value >= 0 && value <= 1) ||
           (json_is_integer(time) && value > (double)-FARTHEST && value < (double)FARTHEST);
}

static shl_status read_times(shl_description *d, shl_keys *top, shl_error *error) {
    d->stride = shl_key_integer(top, "stride", 1, 1, FARTHEST);
    const json_t *range = shl_key(top, "range"), *split = shl_key(top, "split");
    d->begin = json_array_get(range, 0);
    d->end = json_array_get(range, 1);
    if (range && (json_array_size(range) != 2 || !is_time(d->begin) || !is_time(d->end)))
        shl_key_refuse(top, "range", "two times: whole numbers, fractions such as 0.8, or null");
    if (!split)
        return SHL_OK;
    shl_keys k = {split};
    d->split = shl_key(&k, "at");
    d->gap = shl_key_integer(&k, "gap", 0, 0, FARTHEST);
    int part = shl_key_choice(&k, "part", "train|validation");
    d->is_validation = part == 1;
    if (!d->split || !is_time(d->split))
        shl_key_refuse(&k, "at", "a time: a whole number, or a fraction such as 0.8");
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
    SHL_TRY(shl_keys_finish(&top, error));
    return read_fields(d, fields, error);
}

shl_status shl_description_parse(shl_description *d, const char *text, shl_error *error) {
    return SHL_WITHIN(read_all(d, text, error), error, "the description: ");
}

void shl_description_free(shl_description *d) {
    for (size_t i = 0; i < d->field_count; i++) {
        shl_selection_free(&d->fields[i].steps);
        shl_selection_free(&d->fields[i].select);
    }
    free(d->fields);
    free(d->variables);
    json_decref(d->json);
}

shl_status shl_description_hash(const shl_description *d, uint64_t *hash, shl_error *error) {
    json_t *copy = json_deep_copy(d->json), *field;
    const char *name;
    json_object_del(copy, "align");
    json_object_foreach(json_object_get(copy, "fields"), name, field) {
        json_object_del(field, "files");
        json_object_del(field, "direct");
        json_object_del(field, "normalise"); /* its numbers are hashed once they are read */
    }
    char *text = json_dumps(copy, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(copy);
    if (!text)
        return SHL_FAIL_MEMORY(error);
    *hash = shl_hash(text, strlen(text));
    free(text);
    return SHL_OK;
}

/* Between attributes and arrays of numbers. */
#include "dataset/formats/attributes.h"

#include <math.h>

#include "dataset/formats/stored_array.h"

const char *const shl_cf_attributes[] = {
    "_FillValue",  "_Unsigned",  "add_offset",    "scale_factor", "missing_value",
    "valid_min",   "valid_max",  "valid_range",   "units",        "calendar",
    "flag_values", "flag_masks", "flag_meanings", "coordinates",  NULL};

/* NOLINTNEXTLINE(misc-no-recursion): once for each axis */
static json_t *make_from(const uint8_t **at, shl_dtype dtype, int rank, const int64_t *dims) {
    if (rank == 0) {
        union {
            int64_t whole;
            double real;
        } n;
        memcpy(&n, *at, sizeof n);
        *at += sizeof n;
        if (dtype == SHL_I64 || isfinite(n.real))
            return dtype == SHL_I64 ? json_integer(n.whole) : json_real(n.real);
        return json_string(isnan(n.real) ? "NaN" : n.real > 0 ? "Infinity" : "-Infinity");
    }
    json_t *list = json_array();
    for (int64_t i = 0; i < *dims; i++)
        if (json_array_append_new(list, make_from(at, dtype, rank - 1, dims + 1)) != 0) {
            json_decref(list);
            return NULL;
        }
    return list;
}

json_t *shl_attribute_make(const void *values, shl_dtype dtype, int rank, const int64_t *dims) {
    return make_from(&(const uint8_t *){values}, dtype, rank, dims);
}

bool shl_attribute_number(const json_t *value, double *number) {
    const char *text = json_string_value(value);
    *number = json_is_true(value) ? 1 : json_number_value(value);
    if (!text)
        return json_is_number(value) || json_is_boolean(value);
    *number = *text == 'N' ? NAN : *text == '-' ? -INFINITY : INFINITY;
    return strcmp(text, "NaN") == 0 || strcmp(text + (*text == '-'), "Infinity") == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth */
size_t shl_attribute_numbers(const json_t *value, double *numbers, size_t most) {
    if (!json_is_array(value))
        return most > 0 && shl_attribute_number(value, numbers);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(value); i++) {
        size_t more =
            shl_attribute_numbers(json_array_get(value, i), numbers + count, most - count);
        if (more == 0)
            return 0;
        count += more;
    }
    return count;
}

const json_t *shl_attribute_first(const json_t *value) {
    while (json_is_array(value))
        value = json_array_get(value, 0);
    return value;
}

const char *shl_attribute_text(const json_t *attributes, const char *name) {
    const char *text = json_string_value(shl_attribute_first(json_object_get(attributes, name)));
    return text ? text : "";
}

/* NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth */
static bool is_whole(const json_t *value) {
    bool all = json_is_array(value) || json_is_integer(value) || json_is_boolean(value);
    for (size_t i = 0; all && i < json_array_size(value); i++)
        all = is_whole(json_array_get(value, i));
    return all;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each axis */
static bool put_numbers(const json_t *value, const shl_form *form, int axis, shl_bytes *memory) {
    if (axis < form->rank) {
        bool fits = json_is_array(value) && json_array_size(value) == (size_t)form->dims[axis];
        for (size_t i = 0; fits && i < json_array_size(value); i++)
            fits = put_numbers(json_array_get(value, i), form, axis + 1, memory);
        return fits;
    }
    double real;
    int64_t whole = json_is_true(value) ? 1 : json_integer_value(value);
    bool is_number = shl_attribute_number(value, &real);
    shl_bytes_put(memory, form->dtype == SHL_I64 ? (void *)&whole : &real, sizeof real);
    return is_number;
}

shl_status shl_attribute_to_array(const json_t *value, shl_form *form, shl_bytes *memory,
                                  shl_error *error) {
    form->route = SHL_ROUTE_MEMORY;
    form->is_text = json_is_string(value) && !shl_attribute_number(value, &(double){0});
    if (form->is_text) {
        form->ragged_axes = 1;
        shl_bytes_put(memory, json_string_value(value), json_string_length(value));
        SHL_TRY(shl_form_add_axis(form, memory->size, error));
    }
    for (const json_t *list = value; json_is_array(list); list = json_array_get(list, 0))
        SHL_TRY(shl_form_add_axis(form, json_array_size(list), error));
    SHL_TRY(shl_form_set_type(form,
                              form->is_text     ? SHL_U8
                              : is_whole(value) ? SHL_I64
                                                : SHL_F64,
                              false, error));
    if (!form->is_text && !put_numbers(value, form, 0, memory))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "it is no text, number or array of numbers");
    return memory->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

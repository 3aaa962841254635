/* Meanings by the CF conventions: an axis's coordinates are the array that is named as it is. */
#include "dataset/formats/coordinates.h"

#include <math.h>
#include <stdio.h>

#include "dataset/formats/attributes.h"
#include "dataset/formats/store.h"
#include "dataset/formats/stored_array.h"

enum {
    MOST_FLAGS = 1024
};

void shl_meaning_put_number(shl_bytes *to, double number) {
    shl_bytes_put(to, &number, sizeof number);
}

void shl_meaning_put_name(shl_bytes *to, const char *text, size_t length) {
    shl_meaning_put_number(to, shl_hash_of_name(text, length));
}

void shl_meaning_read_units(shl_meaning *m, const json_t *attributes) {
    snprintf(m->units, sizeof m->units, "%s", shl_attribute_text(attributes, "units"));
    if (shl_meaning_is_time(m))
        snprintf(m->calendar, sizeof m->calendar, "%s", shl_attribute_text(attributes, "calendar"));
}

void shl_meaning_put_flags(shl_bytes *to, const json_t *attributes) {
    double values[MOST_FLAGS];
    size_t count =
        shl_attribute_numbers(json_object_get(attributes, "flag_values"), values, MOST_FLAGS);
    if (json_object_get(attributes, "flag_masks"))
        return;
    const char *name = shl_attribute_text(attributes, "flag_meanings");
    for (size_t i = 0; i < count && *(name += strspn(name, " ")); i++, name += strcspn(name, " ")) {
        shl_meaning_put_number(to, values[i]);
        shl_meaning_put_name(to, name, strcspn(name, " "));
    }
}

shl_hyperslab shl_meaning_kept_places(uint64_t length) {
    uint64_t count = length > SHL_MOST_COORDINATES ? SHL_SPREAD_COORDINATES : length;
    return (shl_hyperslab){
        {0}, {count > 1 ? (int64_t)((length - 1) / (count - 1)) : 1}, {(int64_t)count}};
}

void shl_meaning_unpack(double *numbers, size_t count, const json_t *attributes) {
    double scale, offset;
    if (!shl_attribute_numbers(json_object_get(attributes, "scale_factor"), &scale, 1))
        scale = 1;
    if (!shl_attribute_numbers(json_object_get(attributes, "add_offset"), &offset, 1))
        offset = 0;
    for (size_t i = 0; i < count; i++)
        numbers[i] = numbers[i] * scale + offset;
}

void shl_meaning_finish(shl_meaning *m, shl_bytes *to) {
    if (to->failed)
        return;
    m->count = (to->size - sizeof *m) / sizeof(double);
    memcpy(to->data, m, sizeof *m);
    if (!*m->name && !*m->units && !m->count)
        to->size = 0;
}

/* As coordinates are, unless a fill value stands in for some. */
static bool is_monotonic(const double *x, int64_t count) {
    bool rises = !isnan(*x), falls = rises;
    for (int64_t i = 1; i < count; i++) {
        rises &= x[i] > x[i - 1];
        falls &= x[i] < x[i - 1];
    }
    return rises || falls;
}

/* Classic netCDF's texts are the rows of a matrix of characters. */
static shl_status put_coordinates(shl_store *store, const shl_stored_array *a, shl_meaning *m,
                                  shl_bytes *to, shl_error *error) {
    const shl_form *form = &a->form;
    m->length = form->file_rank ? (uint64_t)form->dims[0] : 1;
    m->is_text = form->is_text;
    if (m->length == 0 ||
        (m->is_text ? m->length > SHL_MOST_COORDINATES || form->rank < 2 : form->rank > 1))
        return SHL_OK;
    shl_hyperslab places = shl_meaning_kept_places(m->length);
    shl_bytes values = {0};
    shl_status status = shl_stored_array_read(a, store, m->is_text ? NULL : &places,
                                              m->is_text ? SHL_U8 : SHL_F64, &values, error);
    if (status == SHL_OK && !m->is_text) {
        shl_meaning_unpack((double *)values.data, (size_t)places.count[0], a->attributes);
        shl_bytes_put(to, values.data, values.size);
        if (a->missing_files && !is_monotonic((double *)values.data, places.count[0]))
            status = SHL_FAIL(error, SHL_ERR_DATA, "it lacks files of chunks; copy it again");
    }
    for (size_t i = 0, width = values.size / m->length;
         status == SHL_OK && m->is_text && i < m->length; i++) {
        const char *text = (const char *)values.data + i * width;
        size_t length = strnlen(text, width);
        while (length && text[length - 1] == ' ')
            length--;
        shl_meaning_put_name(to, text, length);
    }
    shl_bytes_free(&values);
    return status;
}

/* Of the array of the meaning's name, in the group of `array` or the nearest around that. */
static shl_status read_named(shl_store *store, const shl_stored_array *array, bool wants_time,
                             shl_meaning *m, shl_bytes *to, shl_error *error) {
    shl_stored_array named = {0};
    shl_path group = array->path;
    shl_status status = SHL_END;
    for (char *slash;
         status == SHL_END && array->path.text[1] && (slash = strrchr(group.text, '/'));) {
        *slash = '\0';
        status = shl_store_find(store, &(shl_wanted){group.text, m->name, .is_form_only = true},
                                &named, error);
    }
    if (status == SHL_OK)
        shl_meaning_read_units(m, named.attributes);
    if (status == SHL_OK && (!wants_time || shl_meaning_is_time(m))) {
        status = shl_store_find(store, &(shl_wanted){group.text, m->name}, &named, error);
        if (status == SHL_OK)
            status = put_coordinates(store, &named, m, to, error);
    }
    shl_stored_array_free(&named);
    /* One of a type that no field could have says nothing. */
    return status == SHL_END || status == SHL_ERR_UNSUPPORTED || status == SHL_ERR_ARGUMENT
               ? SHL_OK
               : SHL_WITHIN(status, error, "its coordinate %s: ", m->name);
}

/* The time among its "coordinates" that is no dimension's, as in a file of one step. */
static shl_status read_time(shl_store *store, const shl_stored_array *array, shl_meaning *m,
                            shl_bytes *to, shl_error *error) {
    const char *name = shl_attribute_text(array->attributes, "coordinates");
    for (; *(name += strspn(name, " ")); name += strcspn(name, " ")) {
        snprintf(m->name, sizeof m->name, "%.*s", (int)strcspn(name, " "), name);
        SHL_TRY(read_named(store, array, true, m, to, error));
        if (shl_meaning_is_time(m))
            break;
        *m = (shl_meaning){0};
    }
    return SHL_OK;
}

shl_status shl_store_read_meaning(shl_store *store, const shl_stored_array *array, int which,
                                  shl_bytes *to, shl_error *error) {
    if (store->format->read_meaning)
        return store->format->read_meaning(store, array, which, to, error);
    shl_meaning m = {0};
    shl_bytes_resize(to, sizeof m);
    if (which == SHL_OF_VALUES) {
        shl_meaning_read_units(&m, array->attributes);
        shl_meaning_put_flags(to, array->attributes);
    } else if (which == SHL_OF_TIME) {
        SHL_TRY(read_time(store, array, &m, to, error));
    } else if (*array->dimensions[which - SHL_OF_AXES]) {
        snprintf(m.name, sizeof m.name, "%s", array->dimensions[which - SHL_OF_AXES]);
        SHL_TRY(read_named(store, array, false, &m, to, error));
        if (m.length != (uint64_t)array->form.dims[which - SHL_OF_AXES])
            to->size = SHL_MIN(to->size, sizeof m);
    }
    shl_meaning_finish(&m, to);
    return to->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

uint64_t shl_store_axis_key(shl_store *store, const shl_stored_array *array, int axis) {
    if (store->format->axis_key)
        return store->format->axis_key(store, array, axis);
    const char *path = array->path.text, *name = array->dimensions[axis];
    uint64_t group = shl_hash_more(shl_hash(store->path, strlen(store->path)), path,
                                   (size_t)(strrchr(path, '/') - path));
    return shl_hash_more(group, name, strlen(name));
}

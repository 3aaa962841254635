/* Units, names of values, and coordinates. */
#include "dataset/hdf5/meanings.h"

#include <stdio.h>

#include "dataset/formats/attributes.h"
#include "dataset/formats/coordinates.h"
#include "dataset/hdf5/attributes.h"
#include "dataset/hdf5/dimensions.h"

/* CF's, or NULL if memory runs out, which `to` then tells. */
static json_t *read_attributes(hid_t dataset, shl_bytes *to) {
    json_t *attributes;
    to->failed |= shl_h5_read_attributes(dataset, shl_cf_attributes, &attributes, NULL) != SHL_OK;
    return attributes;
}

/* A member lies within compounds that hold nothing else. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as HDF5 has nested the type */
static void put_enum(hid_t type, shl_bytes *to) {
    H5T_class_t kind = H5Tget_class(type);
    hid_t inner = kind == H5T_COMPOUND ? H5Tget_member_type(type, 0) : H5Tget_super(type);
    for (int i = 0; kind == H5T_ENUM && H5Tget_size(type) <= 8 && i < H5Tget_nmembers(type); i++) {
        double value = 0;
        char *name = H5Tget_member_name(type, (unsigned)i);
        H5Tget_member_value(type, (unsigned)i, &value);
        H5Tconvert(inner, H5T_NATIVE_DOUBLE, 1, &value, NULL, H5P_DEFAULT);
        shl_meaning_put_number(to, value);
        shl_meaning_put_name(to, name, name ? strlen(name) : 0);
        H5free_memory(name);
    }
    if (inner < 0)
        return;
    if (kind != H5T_ENUM)
        put_enum(inner, to);
    H5Tclose(inner);
}

void shl_read_meaning_of_values(shl_opened *o, shl_bytes *to) {
    shl_meaning m = {0};
    shl_bytes_resize(to, sizeof m);
    shl_meaning_read_units(&m, o->attributes);
    if (o->form.dtype != SHL_BOOL)
        put_enum(o->memory_type, to);
    if (to->size == sizeof m)
        shl_meaning_put_flags(to, o->attributes);
    shl_meaning_finish(&m, to);
}

static void put_numbers(hid_t dataset, hid_t space, uint64_t length, const json_t *attributes,
                        shl_bytes *to) {
    shl_hyperslab kept = shl_meaning_kept_places(length);
    hsize_t count = (hsize_t)kept.count[0], step = (hsize_t)kept.step[0];
    double *numbers = shl_bytes_extend(to, count * sizeof *numbers);
    if (!numbers)
        return;
    if (count < length)
        H5Sselect_hyperslab(space, H5S_SELECT_SET, &(hsize_t){0}, &step, &count, NULL);
    hid_t memory = H5Screate_simple(1, &count, NULL);
    memset(numbers, 0, count * sizeof *numbers);
    if (H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, numbers) < 0)
        to->size -= count * sizeof *numbers;
    H5Sclose(memory);
    shl_meaning_unpack(numbers, count, attributes);
}

static void put_coordinates(shl_session *s, hid_t dataset, const json_t *attributes, shl_meaning *m,
                            shl_bytes *to) {
    hsize_t dims[H5S_MAX_RANK] = {1};
    hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    m->length = dims[0];
    m->is_text = H5Tget_class(type) == H5T_STRING;
    if (m->is_text && m->length <= SHL_MOST_COORDINATES) {
        s->texts.size = 0;
        bool is_list = shl_h5_read_texts(dataset, &s->texts) == m->length;
        for (shl_cursor in = {s->texts.data, s->texts.size}; is_list && in.left;) {
            const char *text = shl_cursor_text(&in);
            shl_meaning_put_name(to, text, strlen(text));
        }
    } else if (!m->is_text && (rank == 0 || rank == 1) && m->length > 0) {
        put_numbers(dataset, space, m->length, attributes, to);
    }
    H5Tclose(type);
    H5Sclose(space);
}

static const char *label_of(shl_opened *o, int axis) {
    shl_bytes *texts = &o->session->texts;
    shl_h5_text(o->dataset, "DIMENSION_LABELS", texts);
    shl_cursor in = {texts->data, texts->size};
    while (axis-- > 0 && in.left)
        shl_cursor_text(&in);
    return in.left ? shl_cursor_text(&in) : "";
}

void shl_read_meaning_of_axis(shl_opened *o, int axis, shl_bytes *to) {
    shl_meaning m = {0};
    shl_bytes_resize(to, sizeof m);
    if (o->scales[axis]) {
        shl_h5_name_scale(o->dataset, o->scales[axis], m.name, sizeof m.name);
        hid_t scale =
            H5Rdereference2(o->dataset, o->session->dataset_access, H5R_OBJECT, &o->scales[axis]);
        if (scale >= 0 && !shl_h5_is_placeholder(o->session, scale)) {
            json_t *attributes = read_attributes(scale, to);
            shl_meaning_read_units(&m, attributes);
            put_coordinates(o->session, scale, attributes, &m, to);
            json_decref(attributes);
        }
        H5Oclose(scale);
    } else {
        snprintf(m.name, sizeof m.name, "%s", label_of(o, axis));
    }
    if (strncmp(m.name, "phony_dim_", strlen("phony_dim_")) == 0) /* made up by a converter */
        memset(m.name, 0, sizeof m.name);
    if (m.length != (uint64_t)o->form.dims[axis])
        to->size = SHL_MIN(to->size, sizeof m);
    shl_meaning_finish(&m, to);
}

void shl_read_meaning_of_time(shl_opened *o, shl_bytes *to) {
    shl_path names, path;
    shl_meaning m = {0};
    to->size = 0;
    snprintf(names.text, sizeof names.text, "%s", shl_attribute_text(o->attributes, "coordinates"));
    char *rest = NULL, *name = strtok_r(names.text, " ", &rest);
    for (; name && to->size == 0; name = strtok_r(NULL, " ", &rest)) {
        char *slash = H5Iget_name(o->dataset, path.text, sizeof path.text / 2) > 0
                          ? strrchr(path.text, '/')
                          : NULL;
        if (!slash)
            return;
        snprintf(slash + 1, sizeof path.text / 2, "%s", name);
        hid_t dataset = H5Dopen2(o->dataset, path.text, o->session->dataset_access);
        m = (shl_meaning){0};
        snprintf(m.name, sizeof m.name, "%s", name);
        json_t *attributes = read_attributes(dataset, to);
        shl_meaning_read_units(&m, attributes);
        if (shl_meaning_is_time(&m) && shl_bytes_resize(to, sizeof m)) {
            put_coordinates(o->session, dataset, attributes, &m, to);
            shl_meaning_finish(&m, to);
        }
        json_decref(attributes);
        H5Dclose(dataset);
    }
}

/* Units, names of values, and coordinates. */
#include "dataset/hdf5/meanings.h"

#include <stdio.h>

#include "base/hash.h"
#include "dataset/hdf5/attributes.h"
#include "dataset/hdf5/dimensions.h"

enum {
    MOST_COORDINATES = 1 << 20, /* of a longer axis, */
    SPREAD_COORDINATES = 64,    /* so many stand for all */
    MOST_FLAGS = 1024
};

static void put_number(shl_bytes *to, double number) {
    shl_bytes_put(to, &number, sizeof number);
}

static void put_hash(shl_bytes *to, const char *text, size_t length) {
    put_number(to, shl_hash_of_name(text, length));
}

static void read_units(shl_session *s, hid_t dataset, shl_meaning *m) {
    snprintf(m->units, sizeof m->units, "%s", shl_h5_text(dataset, "units", &s->texts));
    if (shl_meaning_is_time(m))
        snprintf(m->calendar, sizeof m->calendar, "%s",
                 shl_h5_text(dataset, "calendar", &s->texts));
}

/* The numbers are in place behind the room for it. */
static void finish(shl_bytes *to, shl_meaning *m) {
    if (to->failed)
        return;
    m->count = (to->size - sizeof *m) / sizeof(double);
    memcpy(to->data, m, sizeof *m);
    if (!*m->name && !*m->units && !m->count)
        to->size = 0;
}

/* A member lies within compounds that hold nothing else. */
static void put_enum(hid_t type, shl_bytes *to) {
    H5T_class_t kind = H5Tget_class(type);
    hid_t inner = kind == H5T_COMPOUND ? H5Tget_member_type(type, 0) : H5Tget_super(type);
    for (int i = 0; kind == H5T_ENUM && H5Tget_size(type) <= 8 && i < H5Tget_nmembers(type); i++) {
        double value = 0;
        char *name = H5Tget_member_name(type, (unsigned)i);
        H5Tget_member_value(type, (unsigned)i, &value);
        H5Tconvert(inner, H5T_NATIVE_DOUBLE, 1, &value, NULL, H5P_DEFAULT);
        put_number(to, value);
        put_hash(to, name, name ? strlen(name) : 0);
        H5free_memory(name);
    }
    if (inner < 0)
        return;
    if (kind != H5T_ENUM)
        put_enum(inner, to);
    H5Tclose(inner);
}

static void put_flags(shl_opened *o, shl_bytes *to) {
    double values[MOST_FLAGS];
    size_t count = shl_h5_read_numbers(o->dataset, "flag_values", values, MOST_FLAGS);
    if (count == 0 || H5Aexists(o->dataset, "flag_masks") > 0)
        return;
    const char *name = shl_h5_text(o->dataset, "flag_meanings", &o->session->texts);
    for (size_t i = 0; i < count && *(name += strspn(name, " ")); i++, name += strcspn(name, " ")) {
        put_number(to, values[i]);
        put_hash(to, name, strcspn(name, " "));
    }
}

void shl_read_meaning_of_values(shl_opened *o, shl_bytes *to) {
    shl_meaning m = {0};
    shl_bytes_resize(to, sizeof m);
    read_units(o->session, o->dataset, &m);
    if (o->form.dtype != SHL_BOOL)
        put_enum(o->memory_type, to);
    if (to->size == sizeof m)
        put_flags(o, to);
    finish(to, &m);
}

static void put_numbers(hid_t dataset, hid_t space, uint64_t length, shl_bytes *to) {
    hsize_t count = length > MOST_COORDINATES ? SPREAD_COORDINATES : length;
    hsize_t step = count > 1 ? (length - 1) / (count - 1) : 1;
    double *numbers = shl_bytes_extend(to, count * sizeof *numbers), scale = 1, offset = 0;
    if (!numbers)
        return;
    if (count < length)
        H5Sselect_hyperslab(space, H5S_SELECT_SET, &(hsize_t){0}, &step, &count, NULL);
    hid_t memory = H5Screate_simple(1, &count, NULL);
    memset(numbers, 0, count * sizeof *numbers);
    if (H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, numbers) < 0)
        to->size -= count * sizeof *numbers;
    H5Sclose(memory);
    shl_h5_read_numbers(dataset, "scale_factor", &scale, 1);
    shl_h5_read_numbers(dataset, "add_offset", &offset, 1);
    for (hsize_t i = 0; i < count; i++)
        numbers[i] = numbers[i] * scale + offset;
}

static void put_coordinates(shl_session *s, hid_t dataset, shl_meaning *m, shl_bytes *to) {
    hsize_t dims[H5S_MAX_RANK] = {1};
    hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    m->length = dims[0];
    m->is_text = H5Tget_class(type) == H5T_STRING;
    if (m->is_text && m->length <= MOST_COORDINATES) {
        s->texts.size = 0;
        bool is_list = shl_h5_read_texts(dataset, &s->texts) == m->length;
        for (shl_cursor in = {s->texts.data, s->texts.size}; is_list && in.left;) {
            const char *text = shl_cursor_text(&in);
            put_hash(to, text, strlen(text));
        }
    } else if (!m->is_text && (rank == 0 || rank == 1) && m->length > 0) {
        put_numbers(dataset, space, m->length, to);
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
            read_units(o->session, scale, &m);
            put_coordinates(o->session, scale, &m, to);
        }
        H5Oclose(scale);
    } else {
        snprintf(m.name, sizeof m.name, "%s", label_of(o, axis));
    }
    if (strncmp(m.name, "phony_dim_", strlen("phony_dim_")) == 0) /* made up by a converter */
        memset(m.name, 0, sizeof m.name);
    if (m.length != (uint64_t)o->form.dims[axis])
        to->size = SHL_MIN(to->size, sizeof m);
    finish(to, &m);
}

void shl_read_meaning_of_time(shl_opened *o, shl_bytes *to) {
    shl_path names, path;
    shl_meaning m = {0};
    to->size = 0;
    snprintf(names.text, sizeof names.text, "%s",
             shl_h5_text(o->dataset, "coordinates", &o->session->texts));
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
        read_units(o->session, dataset, &m);
        if (shl_meaning_is_time(&m) && shl_bytes_resize(to, sizeof m)) {
            put_coordinates(o->session, dataset, &m, to);
            finish(to, &m);
        }
        H5Dclose(dataset);
    }
}

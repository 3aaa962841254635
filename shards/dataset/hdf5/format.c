/* HDF5 files as stores, which netCDF-4 and MATLAB 7.3 files are too. */
#include <stdio.h>

#include "dataset/formats/stored_array.h"
#include "dataset/hdf5/attributes.h"
#include "dataset/hdf5/dimensions.h"
#include "dataset/hdf5/links.h"
#include "dataset/hdf5/locate.h"
#include "dataset/hdf5/meanings.h"

typedef struct hdf5_store {
    shl_store store; /* first */
    bool has_session;
    shl_session session;
    hid_t file;
    shl_opened opened; /* the dataset that was found last */
    shl_located located;
    uint64_t checked[256]; /* hashes of kinds of dataset */
} hdf5_store;

static shl_status open_hdf5(shl_store *store, shl_error *error) {
    hdf5_store *s = (hdf5_store *)store;
    if (!s->has_session) {
        s->has_session = true;
        SHL_TRY(shl_session_open(&s->session, store->scan->descriptors, error));
    }
    SHL_TRY(shl_session_open_file(&s->session, store->path, &s->file, error));
    shl_input input;
    SHL_TRY(shl_session_input(&s->session, s->file, &input, error));
    store->identity = input.source->identity;
    return SHL_OK;
}

static void close_hdf5(shl_store *store) {
    hdf5_store *s = (hdf5_store *)store;
    shl_opened_close(&s->opened);
    if (s->file > 0)
        H5Fclose(s->file);
    s->file = 0;
}

static void free_hdf5(shl_store *store) {
    shl_located_free(&((hdf5_store *)store)->located);
    shl_session_close(&((hdf5_store *)store)->session);
}

/* A variable that is stored under another name comes under its own. */
static shl_status list(shl_store *store, shl_bytes *arrays, shl_bytes *groups, shl_error *error) {
    hdf5_store *s = (hdf5_store *)store;
    shl_input input;
    char start[6] = "";
    SHL_TRY(shl_session_input(&s->session, s->file, &input, error));
    SHL_TRY(shl_input_read(&input, start, sizeof start, 0, error));
    store->is_matlab = memcmp(start, "MATLAB", sizeof start) == 0;
    shl_bytes stored = {0};
    shl_status status = shl_h5_list_links(s->file, &stored, groups, error);
    for (shl_cursor in = {stored.data, stored.size}; status == SHL_OK && in.left;) {
        char *path = (char *)shl_cursor_text(&in), *name = strrchr(path, '/') + 1;
        size_t prefix = strlen(SHL_NON_COORDINATE);
        bool is_renamed = strncmp(name, SHL_NON_COORDINATE, prefix) == 0;
        if (is_renamed)
            memmove(name, name + prefix, strlen(name + prefix) + 1);
        if (!is_renamed || H5Lexists(s->file, path, H5P_DEFAULT) <= 0)
            shl_bytes_put_text(arrays, path);
    }
    shl_bytes_free(&stored);
    return status;
}

static shl_status match_groups(shl_store *store, const char *pattern, shl_bytes *groups,
                               shl_error *error) {
    return shl_h5_match_groups(((hdf5_store *)store)->file, pattern, groups, error);
}

static const char *name_layout(const shl_opened *o) {
    if (o->layout == H5D_CONTIGUOUS)
        return H5Pget_external_count(o->creation) > 0 ? "external" : "contiguous";
    return o->layout == H5D_CHUNKED ? "chunked" : o->layout == H5D_COMPACT ? "compact" : "virtual";
}

/* `status` is that of opening it. */
static shl_status describe(shl_opened *o, const shl_wanted *wanted, shl_stored_array *array,
                           shl_status status, shl_error *error) {
    array->is_dimension =
        o->dataset > 0 ? shl_h5_is_scale(o->session, o->dataset) : o->is_placeholder;
    for (int axis = 0; axis < o->form.file_rank; axis++)
        if (o->scales[axis])
            shl_h5_name_scale(o->dataset, o->scales[axis], array->dimensions[axis],
                              sizeof array->dimensions[axis]);
    if (status == SHL_ERR_ARGUMENT)
        shl_h5_list_members(o->type, wanted->member ? wanted->member : "", &array->members);
    SHL_TRY(status);
    array->layout = name_layout(o);
    return shl_opened_check_sources(o, error);
}

/* Of what decides how it is read. Members of one type are read alike. */
static uint64_t hash_of_kind(const shl_form *form, const char *path) {
    shl_form kind;
    memcpy(&kind, form, sizeof kind);
    memset(kind.dims, 0, sizeof kind.dims);
    memset(&kind.packing, 0, sizeof kind.packing);
    kind.member_offset = kind.member_offset > 0;
    if (!kind.is_chunked)
        memset(kind.chunk, 0, sizeof kind.chunk);
    return shl_hash_more(shl_hash(&kind, sizeof kind), path, strlen(path));
}

/* The check costs two chunks, which may be all of a file. So it is made once for each kind. */
static shl_status locate(hdf5_store *s, const shl_wanted *wanted, shl_stored_array *array,
                         shl_error *error) {
    shl_path holder;
    shl_input input;
    SHL_TRY(shl_h5_file_name(s->opened.dataset, holder.text, sizeof holder.text, error));
    SHL_TRY(shl_session_input(&s->session, s->opened.dataset, &input, error));
    if (strcmp(holder.text, s->store.path) != 0)
        shl_stored_array_add_holder(array, holder.text, &input.source->identity);
    s->located.store = &s->store;
    s->located.array = array;
    SHL_TRY(shl_locate(&s->located, &s->opened, &input, error));
    uint64_t kind = hash_of_kind(&array->form, wanted->path),
             *checked = &s->checked[kind % SHL_COUNT(s->checked)];
    if (*checked == kind)
        return SHL_OK;
    *checked = kind;
    return shl_located_check(&s->located, &s->opened, &input, error);
}

static shl_status find(shl_store *store, const shl_wanted *wanted, shl_stored_array *array,
                       shl_error *error) {
    hdf5_store *s = (hdf5_store *)store;
    shl_wanted from_root = *wanted;
    from_root.path = array->path.text;
    shl_opened_close(&s->opened);
    shl_status status = shl_opened_init(&s->opened, &s->session, s->file, &from_root, error);
    memcpy(&array->form, &s->opened.form, sizeof array->form);
    if (wanted->is_form_only)
        return describe(&s->opened, wanted, array, status, error);
    return status == SHL_OK ? locate(s, wanted, array, error) : status;
}

static shl_status read_attribute(shl_store *store, const char *path, const char *name,
                                 json_t **value, shl_error *error) {
    shl_opened_close(&((hdf5_store *)store)->opened); /* it could not be opened a second time */
    hid_t object = H5Oopen(((hdf5_store *)store)->file, path, H5P_DEFAULT);
    if (object < 0)
        return SHL_END;
    shl_status status = shl_h5_read_attribute(object, name, value, error);
    H5Oclose(object);
    return status;
}

static shl_status read_integers(shl_store *store, size_t count, shl_bytes *to, shl_error *error) {
    const shl_opened *o = &((hdf5_store *)store)->opened;
    hid_t space = H5Dget_space(o->dataset);
    size_t stored = (size_t)H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    if (stored != count)
        return SHL_FAIL(error, SHL_ERR_DATA, "it is shorter than its dimension");
    if (!shl_bytes_resize(to, count * sizeof(int64_t)))
        return SHL_FAIL_MEMORY(error);
    return H5Dread(o->dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, to->data) < 0
               ? SHL_FAIL_H5(error, "read it as whole numbers")
               : SHL_OK;
}

static shl_status read_meaning(shl_store *store, const shl_stored_array *array, int which,
                               shl_bytes *to, shl_error *error) {
    hdf5_store *s = (hdf5_store *)store;
    s->session.failure.status = SHL_OK;
    if (which >= SHL_OF_AXES)
        shl_read_meaning_of_axis(&s->opened, which - SHL_OF_AXES, to);
    else
        (which == SHL_OF_TIME ? shl_read_meaning_of_time : shl_read_meaning_of_values)(&s->opened,
                                                                                       to);
    if (to->failed || s->session.texts.failed)
        return SHL_FAIL_MEMORY(error);
    return s->session.failure.status == SHL_ERR_IO ? shl_error_copy(error, &s->session.failure)
                                                   : SHL_OK;
}

static uint64_t axis_key(shl_store *store, const shl_stored_array *array, int axis) {
    shl_opened *o = &((hdf5_store *)store)->opened;
    return o->scales[axis] ? shl_h5_scale_key(o->session, o->dataset, o->scales[axis]) : 0;
}

const shl_format shl_hdf5_format = {sizeof(hdf5_store), open_hdf5,    list,           find,
                                    close_hdf5,         free_hdf5,    read_attribute, read_integers,
                                    match_groups,       read_meaning, axis_key};

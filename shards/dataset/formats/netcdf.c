/* Classic netCDF. A variable lies in one piece, or has a part of each record, which is a chunk. */
#include <stdio.h>

#include "dataset/formats/attributes.h"
#include "dataset/formats/netcdf_header.h"
#include "dataset/formats/store.h"
#include "dataset/formats/stored_array.h"

enum {
    USUAL_HEADER = 16 << 10,
    LARGEST_HEADER = 64 << 20
};

typedef struct netcdf_store {
    shl_store store; /* first */
    shl_bytes head;
    shl_netcdf_header header;
} netcdf_store;

static void close_netcdf(shl_store *store) {
    shl_netcdf_free(&((netcdf_store *)store)->header);
    shl_bytes_free(&((netcdf_store *)store)->head);
}

static shl_status open_netcdf(shl_store *store, shl_error *error) {
    netcdf_store *s = (netcdf_store *)store;
    for (size_t size = USUAL_HEADER;; size *= 4) {
        SHL_TRY(shl_store_read_head(store, "CDF", size, &s->head, error));
        shl_status status = shl_netcdf_parse(&s->header, (shl_value){s->head.data, s->head.size},
                                             store->identity.size, error);
        if (status != SHL_END)
            return status;
        if (s->head.size < size || size >= LARGEST_HEADER)
            return SHL_FAIL(error, SHL_ERR_DATA,
                            "its netCDF header is cut short, or longer than 64 MiB; copy it again");
        shl_netcdf_free(&s->header);
    }
}

static const shl_netcdf_variable *variable_at(const shl_store *store, size_t number) {
    const shl_bytes *all = &((const netcdf_store *)store)->header.variables;
    return number < all->size / sizeof(shl_netcdf_variable)
               ? (const shl_netcdf_variable *)all->data + number
               : NULL;
}

static bool is_named(shl_value name, const char *text, size_t length) {
    return name.size == length && memcmp(name.data, text, length) == 0;
}

static const shl_netcdf_variable *look_up(const shl_store *store, const char *path) {
    const shl_netcdf_variable *v;
    for (size_t i = 0;
         (v = variable_at(store, i)) && !is_named(v->name, path + 1, strlen(path + 1));)
        i++;
    return v;
}

static shl_status list(shl_store *store, shl_bytes *arrays, shl_bytes *groups, shl_error *error) {
    const shl_netcdf_variable *v;
    for (size_t i = 0; (v = variable_at(store, i)); i++) {
        shl_bytes_put(arrays, "/", 1);
        shl_bytes_put(arrays, v->name.data, strnlen(v->name.data, v->name.size));
        shl_bytes_put_text(arrays, "");
    }
    return SHL_OK;
}

static shl_status find(shl_store *store, const shl_wanted *wanted, shl_stored_array *array,
                       shl_error *error) {
    const shl_netcdf_header *header = &((netcdf_store *)store)->header;
    const shl_netcdf_variable *v = look_up(store, array->path.text);
    if (!v)
        return SHL_END;
    if (wanted->member)
        return shl_refuse_member(array, wanted->member, error);
    shl_form *form = &array->form;
    SHL_TRY(shl_form_set_axes(form, v->rank, v->dims, error));
    if ((form->is_text = v->is_text)) /* as netCDF-4 has characters */
        SHL_TRY(shl_form_add_axis(form, 1, error));
    SHL_TRY(shl_form_set_type(form, v->dtype, true, error));
    if (v->has_records && header->record_size > v->size) {
        array->layout = "in records";
        form->is_chunked = true;
        form->chunk[0] = 1;
        form->chunk_stride = header->record_size;
    }
    SHL_TRY(shl_form_check(form, error));
    uint64_t records = v->has_records ? header->records : 1;
    if (records && shl_add_saturated(shl_add_saturated(v->begin, v->size),
                                     shl_mul_saturated(records - 1, header->record_size)) >
                       store->identity.size)
        return SHL_FAIL(error, SHL_ERR_DATA, "its bytes reach past the file's end; copy it again");
    for (size_t axis = 0; axis < v->rank; axis++)
        snprintf(array->dimensions[axis], sizeof array->dimensions[axis], "%.*s",
                 (int)v->dimensions[axis].size, (const char *)v->dimensions[axis].data);
    array->is_dimension =
        v->rank > 0 && is_named(v->name, v->dimensions->data, v->dimensions->size);
    array->attributes = json_incref(v->attributes);
    shl_read_packing(form, array->attributes, true);
    shl_bytes_put(&array->chunks, &(shl_chunk){v->begin}, sizeof(shl_chunk));
    return wanted->is_form_only ? SHL_OK
                                : shl_stored_array_sample(array, store, &store->input, error);
}

static shl_status read_attribute(shl_store *store, const char *path, const char *name,
                                 json_t **value, shl_error *error) {
    const shl_netcdf_variable *v = look_up(store, path);
    json_t *all = v ? v->attributes : path[1] ? NULL : ((netcdf_store *)store)->header.attributes;
    *value = json_incref(json_object_get(all, name));
    return SHL_OK;
}

const shl_format shl_netcdf_format = {
    sizeof(netcdf_store), open_netcdf, list, find, close_netcdf, .read_attribute = read_attribute};

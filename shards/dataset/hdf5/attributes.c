/* H5Aread, in the forms that writers use. */
#include "dataset/hdf5/attributes.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "dataset/formats/attributes.h"

enum {
    MOST_NUMBERS = 1 << 24
};

static hid_t open_attribute(hid_t object, const char *name) {
    return H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : -1;
}

/* netCDF's older texts are the rows of a matrix of characters. */
size_t shl_h5_read_texts(hid_t object, shl_bytes *texts) {
    bool is_attribute = H5Iget_type(object) == H5I_ATTR;
    hid_t type = is_attribute ? H5Aget_type(object) : H5Dget_type(object);
    hid_t space = is_attribute ? H5Aget_space(object) : H5Dget_space(object);
    hsize_t dims[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    bool varies = H5Tis_variable_str(type) > 0;
    size_t size = H5Tget_size(type), count = (size_t)H5Sget_simple_extent_npoints(space);
    if (H5Tget_class(type) != H5T_STRING || rank < 0)
        count = 0;
    if (count && size == 1 && rank == 2) {
        size = dims[1];
        count = dims[0];
    }
    char *all = count ? calloc(count, size) : NULL;
    texts->failed |= count && !all;
    if (!all || (is_attribute ? H5Aread(object, type, all)
                              : H5Dread(object, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, all)) < 0)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        char *text = varies ? ((char **)all)[i] : all + i * size;
        size_t length = text ? strnlen(text, varies ? SIZE_MAX / 2 : size) : 0;
        while (length && text[length - 1] == ' ')
            length--;
        shl_bytes_put(texts, text, length);
        shl_bytes_put(texts, "", 1);
        if (varies)
            H5free_memory(text);
    }
    free(all);
    H5Sclose(space);
    H5Tclose(type);
    return texts->failed ? 0 : count;
}

const char *shl_h5_text(hid_t object, const char *name, shl_bytes *texts) {
    texts->size = 0;
    hid_t attribute = open_attribute(object, name);
    if (attribute < 0)
        return "";
    size_t count = shl_h5_read_texts(attribute, texts);
    H5Aclose(attribute);
    return count ? (const char *)texts->data : "";
}

static json_t *read_texts(hid_t attribute) {
    shl_bytes texts = {0};
    size_t count = shl_h5_read_texts(attribute, &texts);
    json_t *list = json_array();
    for (shl_cursor in = {texts.data, texts.size}; count && in.left;)
        texts.failed |= json_array_append_new(list, json_string_nocheck(shl_cursor_text(&in))) != 0;
    json_t *value = texts.failed ? NULL
                    : count == 0 ? json_string("")
                                 : json_incref(count == 1 ? json_array_get(list, 0) : list);
    json_decref(list);
    shl_bytes_free(&texts);
    return value;
}

static json_t *read_numbers(hid_t attribute, hid_t type) {
    hsize_t sizes[H5S_MAX_RANK];
    int64_t dims[H5S_MAX_RANK];
    hid_t space = H5Aget_space(attribute);
    int rank = H5Sget_simple_extent_dims(space, sizes, NULL);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    if (rank < 0 || count < 1 || count > MOST_NUMBERS)
        return json_null();
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = (int64_t)sizes[axis];
    bool is_whole = H5Tget_class(type) != H5T_FLOAT;
    void *values = calloc((size_t)count, sizeof(double));
    json_t *value = values ? json_null() : NULL;
    if (values && H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0) {
        for (hssize_t i = 0; H5Tget_sign(type) == H5T_SGN_NONE && i < count; i++)
            is_whole &= ((double *)values)[i] < 0x1p63;
        is_whole = is_whole && H5Aread(attribute, H5T_NATIVE_INT64, values) >= 0;
        value = shl_attribute_make(values, is_whole ? SHL_I64 : SHL_F64,
                                   rank == 1 && count == 1 ? 0 : rank, dims);
    }
    free(values);
    return value;
}

shl_status shl_h5_read_attribute(hid_t object, const char *name, json_t **value, shl_error *error) {
    *value = NULL;
    hid_t attribute = open_attribute(object, name);
    if (attribute < 0)
        return SHL_OK;
    hid_t type = H5Aget_type(attribute);
    *value =
        H5Tget_class(type) == H5T_STRING ? read_texts(attribute) : read_numbers(attribute, type);
    H5Tclose(type);
    H5Aclose(attribute);
    return *value ? SHL_OK : SHL_FAIL_MEMORY(error);
}

shl_status shl_h5_read_attributes(hid_t object, const char *const *names, json_t **all,
                                  shl_error *error) {
    if (!(*all = json_object()))
        return SHL_FAIL_MEMORY(error);
    for (json_t *value; *names; names++) {
        SHL_TRY(shl_h5_read_attribute(object, *names, &value, error));
        if (value && json_object_set_new(*all, *names, value) != 0)
            return SHL_FAIL_MEMORY(error);
    }
    return SHL_OK;
}

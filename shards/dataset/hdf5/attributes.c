/* H5Aread, in the forms that writers use. */
#include "dataset/hdf5/attributes.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

static hid_t open_attribute(hid_t object, const char *name) {
    return H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : -1;
}

H5T_class_t shl_h5_attribute_class(hid_t object, const char *name) {
    hid_t attribute = open_attribute(object, name);
    if (attribute < 0)
        return H5T_NO_CLASS;
    hid_t type = H5Aget_type(attribute);
    H5T_class_t kind = H5Tget_class(type);
    H5Tclose(type);
    H5Aclose(attribute);
    return kind;
}

size_t shl_h5_read_numbers(hid_t object, const char *name, double *numbers, size_t most) {
    hid_t attribute = open_attribute(object, name);
    if (attribute < 0)
        return 0;
    hid_t space = H5Aget_space(attribute);
    size_t count = (size_t)H5Sget_simple_extent_npoints(space);
    bool is_read = count <= most && H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers) >= 0;
    H5Sclose(space);
    H5Aclose(attribute);
    return is_read ? count : 0;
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

/* Follows the references between variables and their dimensions. */
#include "dataset/hdf5/dimensions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "dataset/hdf5/attributes.h"

bool shl_h5_is_scale(shl_session *s, hid_t dataset) {
    return strcmp(shl_h5_text(dataset, "CLASS", &s->texts), "DIMENSION_SCALE") == 0;
}

bool shl_h5_is_placeholder(shl_session *s, hid_t dataset) {
    static const char words[] = "This is a netCDF dimension but not a netCDF variable";
    return strncmp(shl_h5_text(dataset, "NAME", &s->texts), words, sizeof words - 1) == 0;
}

/* All of an attribute's elements, which the caller frees; or NULL. It closes the type. */
static void *read_list(shl_session *s, hid_t object, const char *name, hid_t type, size_t *count) {
    hid_t attribute = H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : -1;
    void *list = NULL;
    *count = 0;
    if (attribute >= 0) {
        hid_t space = H5Aget_space(attribute);
        size_t points = (size_t)H5Sget_simple_extent_npoints(space);
        s->texts.failed |= !(list = calloc(points + 1, H5Tget_size(type)));
        *count = list && H5Aread(attribute, type, list) >= 0 ? points : 0;
        H5Sclose(space);
        H5Aclose(attribute);
    }
    H5Tclose(type);
    return list;
}

void shl_h5_find_scales(shl_session *s, hid_t dataset, int rank, hobj_ref_t *scales) {
    memset(scales, 0, (size_t)rank * sizeof *scales);
    if (rank > 0 && shl_h5_is_scale(s, dataset))
        H5Rcreate(scales, dataset, ".", H5R_OBJECT, -1);
    if (H5Aexists(dataset, "DIMENSION_LIST") <= 0)
        return;
    size_t count;
    hvl_t *axes = read_list(s, dataset, "DIMENSION_LIST", H5Tvlen_create(H5T_STD_REF_OBJ), &count);
    for (size_t axis = 0; axis < count; axis++) {
        if (axis < (size_t)rank && axes[axis].len > 0)
            scales[axis] = *(hobj_ref_t *)axes[axis].p;
        H5free_memory(axes[axis].p);
    }
    free(axes);
}

uint64_t shl_h5_scale_key(shl_session *s, hid_t dataset, hobj_ref_t scale) {
    shl_input input;
    if (shl_session_input(s, dataset, &input, NULL) != SHL_OK)
        return 0;
    return shl_hash_more(scale, input.source->address, strlen(input.source->address));
}

static uint64_t extent_of(hid_t dataset, int axis) {
    hsize_t dims[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    H5Sclose(space);
    return axis >= 0 && axis < rank ? dims[axis] : 0;
}

static uint64_t longest_variable(shl_session *s, hid_t scale) {
    struct use {
        hobj_ref_t dataset;
        int axis;
    };
    bool is_placeholder = shl_h5_is_placeholder(s, scale);
    if (!is_placeholder && H5Aexists(scale, "_Netcdf4Dimid") <= 0)
        return 0;
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct use));
    H5Tinsert(type, "dataset", offsetof(struct use, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(struct use, axis), H5T_NATIVE_INT);
    size_t count;
    struct use *uses = read_list(s, scale, "REFERENCE_LIST", type, &count);
    uint64_t longest = is_placeholder ? 0 : extent_of(scale, 0);
    for (size_t i = 0; i < count; i++) {
        hid_t variable = H5Rdereference2(scale, s->dataset_access, H5R_OBJECT, &uses[i].dataset);
        uint64_t extent = extent_of(variable, uses[i].axis);
        longest = SHL_MAX(longest, extent);
        H5Oclose(variable);
    }
    free(uses);
    return longest;
}

uint64_t shl_h5_dimension_length(shl_session *s, hid_t dataset, hobj_ref_t scale) {
    uint64_t key = shl_h5_scale_key(s, dataset, scale);
    struct shl_known_length *known = &s->lengths[key % SHL_COUNT(s->lengths)];
    if (known->key != key) {
        hid_t opened = H5Rdereference2(dataset, s->dataset_access, H5R_OBJECT, &scale);
        *known = (struct shl_known_length){key, longest_variable(s, opened)};
        H5Oclose(opened);
    }
    return known->length;
}

typedef struct search {
    hobj_ref_t wanted;
    char *name;
    size_t capacity;
} search;

static herr_t try_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    const search *s = context;
    hobj_ref_t found = 0;
    if (link->type != H5L_TYPE_HARD || H5Rcreate(&found, group, name, H5R_OBJECT, -1) < 0 ||
        found != s->wanted)
        return 0;
    snprintf(s->name, s->capacity, "%s", name);
    return 1;
}

/* HDF5's own way from a reference to a name goes through the whole file. */
void shl_h5_name_scale(hid_t dataset, hobj_ref_t scale, char *name, size_t capacity) {
    shl_path path = {""};
    *name = '\0';
    H5Iget_name(dataset, path.text, sizeof path.text);
    for (char *slash; !*name && (slash = strrchr(path.text, '/'));) {
        *slash = '\0';
        H5Literate_by_name(dataset, *path.text ? path.text : "/", H5_INDEX_NAME, H5_ITER_NATIVE,
                           NULL, try_link, &(search){scale, name, capacity}, H5P_DEFAULT);
    }
}

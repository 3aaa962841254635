/* H5Dread. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "dataset/formats/attributes.h"
#include "dataset/hdf5/opened.h"

static size_t count_of(const shl_opened *o, const shl_hyperslab *slab) {
    size_t count = 1;
    for (int axis = 0; axis < o->form.file_rank; axis++)
        count *= (size_t)slab->count[axis];
    return count;
}

/* HDF5 may succeed after a failure, by taking a virtual source for missing. */
static shl_status judge(shl_session *session, herr_t result, shl_error *error) {
    if (*session->unopened)
        return SHL_FAIL(error, SHL_ERR_IO, "cannot open its source %s", session->unopened);
    if (session->failure.status != SHL_OK)
        return shl_error_copy(error, &session->failure);
    return result >= 0 ? SHL_OK : SHL_FAIL_H5(error, "read it");
}

/* As netCDF does beyond what is stored. */
static void fill(shl_opened *o, hid_t space, void *to) {
    H5D_fill_value_t kind = H5D_FILL_VALUE_DEFAULT;
    H5Pfill_value_defined(o->creation, &kind);
    double usual = shl_default_fill(o->form.dtype);
    if (kind == H5D_FILL_VALUE_USER_DEFINED &&
        H5Pget_fill_value(o->creation, o->memory_type, to) >= 0)
        for (hssize_t i = H5Sget_simple_extent_npoints(space) - 1; i > 0; i--)
            memcpy((char *)to + (size_t)i * o->dense_size, to, o->dense_size);
    else if (o->form.dtype == SHL_I64) /* no double is either of these */
        H5Dfill(&(int64_t){INT64_MIN + 2}, H5T_NATIVE_INT64, to, o->memory_type, space);
    else if (o->form.dtype == SHL_U64)
        H5Dfill(&(uint64_t){UINT64_MAX - 1}, H5T_NATIVE_UINT64, to, o->memory_type, space);
    else
        H5Dfill(&usual, H5T_NATIVE_DOUBLE, to, o->memory_type, space);
}

shl_status shl_opened_read(shl_opened *o, const shl_hyperslab *slab, void *to, shl_error *error) {
    hsize_t start[SHL_MAX_RANK], step[SHL_MAX_RANK], count[SHL_MAX_RANK], stored[SHL_MAX_RANK];
    int rank = o->form.file_rank;
    for (int axis = 0; axis < rank; axis++) {
        start[axis] = (hsize_t)slab->start[axis];
        step[axis] = (hsize_t)slab->step[axis];
        count[axis] = (hsize_t)slab->count[axis];
        uint64_t left = (uint64_t)SHL_MAX(o->extent[axis] - slab->start[axis], 0);
        stored[axis] = SHL_MIN(count[axis], shl_divide_up(left, step[axis]));
    }
    memset(to, 0,
           count_of(o, slab) * o->dense_size); /* where nothing is stored, it may write nothing */
    hid_t file = H5Dget_space(o->dataset), memory = H5Screate_simple(rank, count, NULL);
    o->session->failure.status = SHL_OK;
    *o->session->unopened = '\0';
    if (o->form.is_short && !o->form.varies)
        fill(o, memory, to);
    if (o->form.is_short)
        H5Sselect_hyperslab(memory, H5S_SELECT_SET, (hsize_t[SHL_MAX_RANK]){0}, NULL, stored, NULL);
    herr_t result = rank ? H5Sselect_hyperslab(file, H5S_SELECT_SET, start, step, stored, NULL) : 0;
    if (result >= 0)
        result = H5Dread(o->dataset, o->memory_type, memory, file, H5P_DEFAULT, to);
    shl_status status = judge(o->session, result, error);
    H5Sclose(memory);
    H5Sclose(file);
    return status;
}

shl_status shl_opened_read_lists(shl_opened *o, const shl_hyperslab *slab, shl_bytes *values,
                                 uint64_t *longest, shl_error *error) {
    size_t count = count_of(o, slab);
    void *elements = calloc(count + 1, sizeof(hvl_t));
    if (!elements)
        return SHL_FAIL_MEMORY(error);
    shl_status status = shl_opened_read(o, slab, elements, error);
    values->size = *longest = 0;
    for (size_t i = 0; i < count; i++) {
        char *text = o->form.is_text ? ((char **)elements)[i] : NULL;
        hvl_t list =
            o->form.is_text ? (hvl_t){text ? strlen(text) : 0, text} : ((hvl_t *)elements)[i];
        *longest = SHL_MAX(*longest, list.len);
        if (i == 0 && status == SHL_OK)
            shl_bytes_put(values, list.p, list.len * shl_dtype_size(o->form.dtype));
        H5free_memory(list.p);
    }
    free(elements);
    return status == SHL_OK && values->failed ? SHL_FAIL_MEMORY(error) : status;
}

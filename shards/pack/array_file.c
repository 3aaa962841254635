/* Finds a file's arrays, and checks them against their fields. */
#include "pack/array_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "array/field.h"
#include "base/limits.h"
#include "pack/archive.h"

static size_t count_of(const shl_array_file *f) {
    return f->arrays.size / sizeof(shl_npy_member);
}

static shl_npy_member *array_at(const shl_array_file *f, size_t index) {
    return (shl_npy_member *)f->arrays.data + index;
}

static shl_status add_entry(shl_array_file *f, const shl_archive_entry *e, shl_error *error) {
    size_t first = count_of(f);
    int length = (int)strlen(e->name) - (shl_ending_of(e->name, NULL) == SHL_ENDING_NPY ? 4 : 0);
    SHL_TRY(SHL_WITHIN(shl_npy_list(&f->arrays, f->bytes.data + e->offset, e->size, e->size, error),
                       error, "array %.*s: ", length, e->name));
    for (shl_npy_member *m = array_at(f, first); m < array_at(f, count_of(f)); m++) {
        shl_npy_member inner = *m;
        snprintf(m->name, sizeof m->name, "%.*s%s%.120s", SHL_MIN(length, 120), e->name,
                 *inner.name ? "." : "", inner.name);
        m->npy.offset += e->offset;
    }
    return SHL_OK;
}

shl_status shl_array_file_parse(shl_array_file *f, shl_error *error) {
    f->arrays.size = 0;
    if (f->bytes.size < 2 || memcmp(f->bytes.data, "PK", 2) != 0)
        return shl_npy_list(&f->arrays, f->bytes.data, f->bytes.size, f->bytes.size, error);
    shl_bytes zip = f->bytes, listing = {0};
    f->bytes = f->scratch;
    f->scratch = zip;
    shl_status status = shl_zip_unpack((shl_value){zip.data, zip.size}, &f->bytes, &listing, error);
    shl_cursor in = {listing.data, listing.size};
    for (shl_archive_entry entry; status == SHL_OK && shl_archive_entry_read(&in, &entry);)
        status = add_entry(f, &entry, error);
    shl_bytes_free(&listing);
    return status;
}

void shl_array_file_free(shl_array_file *f) {
    shl_bytes_free(&f->bytes);
    shl_bytes_free(&f->arrays);
    shl_bytes_free(&f->scratch);
}

shl_status shl_field_of_npy(shl_field *field, const shl_npy_member *array, int first_axis,
                            bool is_ragged, shl_error *error) {
    const shl_npy *npy = &array->npy;
    if (!array->holds_numbers)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, SHL_NPY_NO_NUMBERS);
    *field = (shl_field){sizeof *field, NULL, is_ragged ? SHL_FIELD_RAGGED : SHL_FIELD_TENSOR,
                         npy->dtype, npy->ndim - first_axis};
    if (field->ndim > SHL_MAX_DIMS)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "%d axes, above the limit of %d; merge some",
                        field->ndim, SHL_MAX_DIMS);
    if (is_ragged && field->ndim == 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "it is one number, which cannot be ragged");
    for (int d = is_ragged; d < field->ndim; d++)
        if ((field->shape[d] = npy->shape[first_axis + d]) == 0)
            return SHL_FAIL(error, SHL_ERR_DATA, "it has an axis of length 0%s",
                            d + first_axis ? "" : "; if that varies, name the field in --ragged");
    return shl_limit_check(SHL_LIMIT_VALUE_BYTES, shl_field_size(field), error);
}

static void append_shape(shl_error *error, const shl_field *field) {
    shl_error_append(error, "%s (", shl_dtype_name(field->dtype));
    for (int d = 0; d < field->ndim; d++)
        if (field->shape[d])
            shl_error_append(error, "%s%" PRId64, d ? ", " : "", field->shape[d]);
        else
            shl_error_append(error, "any");
    shl_error_append(error, ")");
}

static shl_status check_fit(const shl_npy_member *array, const shl_field *field, shl_error *error) {
    shl_field own;
    SHL_TRY(shl_field_of_npy(&own, array, 0, field->kind == SHL_FIELD_RAGGED, error));
    if (own.dtype == field->dtype && own.ndim == field->ndim &&
        memcmp(own.shape, field->shape, sizeof own.shape) == 0)
        return SHL_OK;
    shl_error_set(error, SHL_ERR_DATA, "it is ");
    append_shape(error, &own);
    shl_error_append(error, ", but the first sample's is ");
    append_shape(error, field);
    if (own.ndim == field->ndim && own.shape[0] != field->shape[0])
        shl_error_append(error, "; if the first axis varies, name the field in --ragged");
    return SHL_ERR_DATA;
}

shl_status shl_array_file_take(const shl_array_file *f, const shl_sample_list *sample_list,
                               const shl_listed_field *field, shl_bytes *value, shl_error *error) {
    const char *name = shl_sample_list_text(sample_list, field->array);
    size_t i = 0;
    while (i < count_of(f) && strcmp(array_at(f, i)->name, name) != 0)
        i++;
    if (i == count_of(f) || (field->arrays && count_of(f) > field->arrays)) {
        shl_error_set(error, SHL_ERR_DATA,
                      "its arrays are not the first sample's; --keep chooses among:");
        for (i = 0; i < count_of(f); i++)
            shl_error_append(error, " %s", array_at(f, i)->name);
        return SHL_ERR_DATA;
    }
    const shl_npy *npy = &array_at(f, i)->npy;
    SHL_TRY(check_fit(array_at(f, i), &field->field, error));
    if (!shl_bytes_resize(value, npy->count * shl_dtype_size(npy->dtype)))
        return SHL_FAIL_MEMORY(error);
    shl_npy_copy(npy, f->bytes.data + npy->offset, value->data);
    return SHL_OK;
}

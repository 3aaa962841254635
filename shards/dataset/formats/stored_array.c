/* Forms, and reads through sources that last only as long as one call. */
#include "dataset/formats/stored_array.h"

#include <math.h>
#include <stdlib.h>

#include "base/limits.h"
#include "dataset/chunked/filters.h"

enum {
    SAMPLED_BYTES = 256
};

void shl_stored_array_clear(shl_stored_array *a) {
    memset(&a->form, 0, sizeof a->form); /* forms are compared by their bytes */
    a->form.packing = (shl_packing){1, 0, .valid = {-INFINITY, INFINITY}};
    for (size_t i = 0; i < SHL_COUNT(a->form.packing.missing); i++)
        a->form.packing.missing[i] = NAN;
    for (int axis = 0; axis < SHL_MAX_RANK; axis++)
        *a->dimensions[axis] = '\0';
    json_decref(a->attributes);
    a->attributes = NULL;
    a->layout = "contiguous";
    a->members.size = a->memory.size = a->chunks.size = a->holders.size = a->offsets.size = 0;
    a->missing_files = a->longest = a->hash = a->holder_count = 0;
    a->flat_axis = 0;
    a->is_dimension = a->holds_picture = false;
}

void shl_stored_array_free(shl_stored_array *a) {
    json_decref(a->attributes);
    shl_bytes_free(&a->members);
    shl_bytes_free(&a->memory);
    shl_bytes_free(&a->chunks);
    shl_bytes_free(&a->holders);
    shl_bytes_free(&a->offsets);
}

uint32_t shl_stored_array_add_holder(shl_stored_array *a, const char *path,
                                     const shl_identity *identity) {
    shl_bytes_put(&a->holders, identity, sizeof *identity);
    shl_bytes_put_text(&a->holders, path);
    return a->holder_count++;
}

const char *shl_take_holder(shl_cursor *in, shl_identity *identity) {
    memcpy(identity, in->data, sizeof *identity);
    *in = (shl_cursor){in->data + sizeof *identity, in->left - sizeof *identity};
    return shl_cursor_text(in);
}

shl_status shl_form_add_axis(shl_form *form, uint64_t length, shl_error *error) {
    if (form->rank + 1 >= SHL_MAX_RANK) /* a variable-length element needs one more */
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "it has more than the limit of %d axes",
                        SHL_MAX_RANK - 1);
    form->dims[form->rank] = (int64_t)SHL_MIN(length, SHL_LARGEST_ARRAY + 1);
    form->chunk[form->rank] = SHL_MAX(form->dims[form->rank], 1);
    form->rank++;
    return SHL_OK;
}

shl_status shl_form_set_axes(shl_form *form, size_t rank, const int64_t *dims, shl_error *error) {
    for (size_t axis = 0; axis < rank; axis++)
        SHL_TRY(shl_form_add_axis(form, (uint64_t)dims[axis], error));
    form->file_rank = form->rank;
    return SHL_OK;
}

shl_status shl_form_set_type(shl_form *form, shl_dtype dtype, bool is_big_endian,
                             shl_error *error) {
    form->is_complex = dtype >= SHL_C64;
    form->dtype = !form->is_complex ? dtype : dtype == SHL_C64 ? SHL_F32 : SHL_F64;
    form->element_size = shl_dtype_size(form->dtype);
    form->swaps = is_big_endian && form->element_size > 1;
    if (form->is_complex)
        SHL_TRY(shl_form_add_axis(form, 2, error));
    for (int axis = form->file_rank; axis < form->rank; axis++)
        form->element_size = shl_mul_saturated(form->element_size, (size_t)form->dims[axis]);
    return SHL_OK;
}

shl_status shl_form_check(const shl_form *form, shl_error *error) {
    size_t size = SHL_MAX(form->element_size, 1);
    for (int axis = 0; axis < form->file_rank; axis++)
        size = shl_mul_saturated(size, (size_t)SHL_MAX(form->dims[axis], form->chunk[axis]));
    if (size > SHL_LARGEST_ARRAY)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "it is above the limit of 64 PiB");
    if (!form->chunk_stride && shl_form_chunk_count(form) > SHL_MOST_CHUNKS)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "it has more than 2^28 chunks");
    return shl_limit_check(SHL_LIMIT_CHUNK_BYTES,
                           form->filter_count ? shl_form_chunk_size(form) : form->element_size,
                           error);
}

void shl_form_set_fortran_order(shl_form *form) {
    form->is_transposed = form->file_rank > 1;
    for (int axis = 0; axis < form->file_rank; axis++)
        form->order[axis] = (uint8_t)(form->file_rank - 1 - axis);
}

static shl_array array_of(const shl_stored_array *a) {
    return (shl_array){&a->form, a->memory.data, (const shl_chunk *)a->chunks.data};
}

/* Opens the holders from `first` on; each must be closed also if this fails. */
static shl_status open_holders(const shl_stored_array *a, const shl_store *store, uint32_t first,
                               uint32_t count, shl_source **sources, shl_error *error) {
    shl_cursor in = {a->holders.data, a->holders.size};
    if (a->holders.failed || a->chunks.failed || a->memory.failed)
        return SHL_FAIL_MEMORY(error);
    for (uint32_t i = 0; i < first + count; i++) {
        shl_identity identity;
        const char *path = shl_take_holder(&in, &identity);
        if (i >= first)
            SHL_TRY(shl_source_open(path, &identity, store->scan->descriptors, &sources[i - first],
                                    error));
    }
    return SHL_OK;
}

static shl_status read_from(const shl_stored_array *a, const shl_store *store, shl_input input,
                            shl_chunk chunk, void *to, size_t size, shl_error *error) {
    if (!a->form.has_chunk_files)
        return shl_input_read(&input, to, size, chunk.address, error);
    input.source = NULL;
    SHL_TRY(open_holders(a, store, chunk.file, 1, &input.source, error));
    shl_status status = SHL_WITHIN(shl_input_read(&input, to, size, chunk.address, error), error,
                                   "%s: ", input.source->address);
    shl_source_close(input.source);
    return status;
}

/* The middle of the middle chunk, since ends and edges are often blank. */
shl_status shl_stored_array_sample(shl_stored_array *a, const shl_store *store,
                                   const shl_input *own, shl_error *error) {
    shl_array array = array_of(a);
    uint64_t chunks = shl_form_chunk_count(&a->form);
    if (a->chunks.failed)
        return SHL_FAIL_MEMORY(error);
    shl_chunk chunk = chunks ? shl_array_chunk(&array, chunks / 2) : (shl_chunk){SHL_UNALLOCATED};
    size_t size = a->form.filter_count ? chunk.size : shl_form_chunk_size(&a->form);
    uint8_t bytes[SAMPLED_BYTES];
    size_t count = chunk.address == SHL_UNALLOCATED ? 0 : SHL_MIN(size, sizeof bytes);
    chunk.address += (size - count) / 2;
    if (count)
        SHL_TRY(read_from(a, store, *own, chunk, bytes, count, error));
    a->hash = shl_hash(bytes, count);
    return SHL_OK;
}

shl_status shl_stored_array_read(const shl_stored_array *a, shl_store *store,
                                 const shl_hyperslab *slab, shl_dtype dtype, shl_bytes *to,
                                 shl_error *error) {
    shl_array array = array_of(a);
    shl_hyperslab all = shl_form_whole(&a->form);
    shl_array_read read = shl_array_read_of(&array, slab ? slab : &all, NULL);
    size_t size = shl_dtype_size(dtype);
    for (int axis = a->form.rank - 1; axis >= 0; axis--) {
        read.axes[axis].stride = (ptrdiff_t)size;
        size = shl_mul_saturated(size, (size_t)read.axes[axis].length);
    }
    shl_source **files = calloc((size_t)a->holder_count + 1, sizeof(shl_source *));
    read.to = shl_bytes_resize(to, size);
    read.conversion = (shl_conversion){a->form.dtype, a->form.swaps, .to = dtype};
    read.input = (shl_input){store->input.source, &store->io};
    read.files = files;
    shl_array_reader reader = {0};
    shl_status status = files && read.to ? open_holders(a, store, 0, a->holder_count, files, error)
                                         : SHL_FAIL_MEMORY(error);
    if (status == SHL_OK)
        status = shl_array_gather(&reader, &read, error);
    for (uint32_t i = 0; files && i < a->holder_count; i++)
        shl_source_close(files[i]);
    free((void *)files);
    shl_array_reader_free(&reader);
    return status;
}

shl_status shl_stored_array_read_chunk(const shl_stored_array *a, shl_store *store, shl_chunk chunk,
                                       size_t most, shl_bytes *to, shl_error *error) {
    shl_array_reader reader = {0};
    shl_value data = {0};
    shl_status status = SHL_OK;
    if (!shl_bytes_resize(&reader.scratch[0], SHL_MAX(most, chunk.size)) ||
        !shl_bytes_resize(&reader.scratch[1], most))
        status = SHL_FAIL_MEMORY(error);
    reader.scratch[0].size = chunk.size;
    if (status == SHL_OK)
        status = read_from(a, store, (shl_input){store->input.source, &store->io}, chunk,
                           reader.scratch[0].data, chunk.size, error);
    if (status == SHL_OK)
        status = shl_undo_filters(&reader, &a->form, 0, most, NULL, &data, error);
    to->size = 0;
    shl_bytes_put(to, data.data, status == SHL_OK ? data.size : 0);
    shl_array_reader_free(&reader);
    return to->failed ? SHL_FAIL_MEMORY(error) : status;
}

shl_status shl_refuse_member(const shl_stored_array *a, const char *member, shl_error *error) {
    if (a->members.size == 0)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "it has no member %s: it is no compound",
                        member ? member : "at all");
    shl_error_set(error, SHL_ERR_ARGUMENT, "it is a compound; \"member\" must be one of:");
    for (shl_cursor in = {a->members.data, a->members.size}; in.left;)
        shl_error_append(error, " %s", shl_cursor_text(&in));
    return SHL_ERR_ARGUMENT;
}

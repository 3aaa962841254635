/* The table of chunks, and what else is learnt from the data at open. */
#include "dataset/hdf5/locate.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/size.h"
#include "dataset/chunked/filters.h"
#include "dataset/chunked/heap.h"
#include "dataset/formats/stored_array.h"
#include "image/container.h"

enum {
    CHECKED_ELEMENTS = 1024,
    LISTS_AT_A_TIME = 1 << 16, /* directly; the library also reads their values, and takes fewer */
    LISTS_BY_LIBRARY = 256
};

void shl_located_free(shl_located *l) {
    shl_array_reader_free(&l->reader);
    shl_bytes_free(&l->ours);
    shl_bytes_free(&l->theirs);
}

static shl_array array_of(const shl_located *l, const shl_form *form) {
    return (shl_array){form, l->array->memory.data, (const shl_chunk *)l->array->chunks.data};
}

static size_t count_of(const shl_form *form, const shl_hyperslab *slab) {
    size_t count = 1;
    for (int axis = 0; axis < form->file_rank; axis++)
        count *= (size_t)slab->count[axis];
    return count;
}

/* Up to about `most` elements, at the first or the last corner. */
static shl_hyperslab corner(const shl_form *form, bool is_last, int64_t most) {
    shl_hyperslab slab = shl_form_whole(form);
    for (int axis = form->file_rank - 1; axis >= 0; axis--) {
        slab.count[axis] = SHL_MAX(SHL_MIN(SHL_MIN(form->dims[axis], axis ? 8 : 2), most), 1);
        slab.start[axis] = is_last ? form->dims[axis] - slab.count[axis] : 0;
        most /= slab.count[axis];
    }
    return slab;
}

static herr_t ask_for_chunk(hid_t dataset, const hsize_t *offset, uint32_t *skipped) {
    char nowhere; /* the spying driver writes nothing */
#if H5_VERSION_GE(2, 0, 0)
    return H5Dread_chunk2(dataset, H5P_DEFAULT, offset, skipped, &nowhere, &(size_t){SIZE_MAX});
#else
    return H5Dread_chunk(dataset, H5P_DEFAULT, offset, skipped, &nowhere);
#endif
}

/* Asking fails alike for a chunk that was never written and for a damaged index. Their count tells
 * the two apart. */
static shl_status find_chunks(shl_opened *o, shl_chunk *chunks, uint64_t count, shl_error *error) {
    const shl_form *form = &o->form;
    hsize_t stored = 0, found = 0, offset[SHL_MAX_RANK] = {0};
    hid_t space = H5Dget_space(o->dataset);
    shl_status status = H5Dget_num_chunks(o->dataset, space, &stored) < 0
                            ? SHL_FAIL_H5(error, "count its chunks")
                            : SHL_OK;
    H5Sclose(space);
    SHL_TRY(status);
    o->session->spying = true;
    for (shl_chunk *c = chunks; c < chunks + count; c++) {
        *c = (shl_chunk){SHL_UNALLOCATED};
        o->session->seen_size = 0;
        uint32_t skipped = 0;
        bool is_within = true;
        for (int axis = 0; axis < form->file_rank; axis++)
            is_within &= offset[axis] < (hsize_t)o->extent[axis];
        if (found < stored && is_within && ask_for_chunk(o->dataset, offset, &skipped) >= 0 &&
            o->session->seen_size) {
            *c = (shl_chunk){o->session->seen_address,
                             (uint32_t)SHL_MIN(o->session->seen_size, UINT32_MAX),
                             .skipped = skipped};
            found++;
        }
        for (int axis = form->file_rank - 1; axis >= 0; offset[axis--] = 0)
            if ((offset[axis] += (hsize_t)form->chunk[axis]) < (hsize_t)form->dims[axis])
                break;
    }
    o->session->spying = false;
    if (found == stored)
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_DATA,
                    "its index is damaged: it lists %" PRIu64 " chunks, but leads to %" PRIu64,
                    (uint64_t)stored, (uint64_t)found);
}

static shl_status find_bytes(shl_located *l, shl_opened *o, uint64_t file_size, shl_error *error) {
    const shl_form *form = &o->form;
    uint64_t count = shl_form_chunk_count(form);
    shl_chunk *chunks = shl_bytes_resize(&l->array->chunks, count * sizeof *chunks);
    if (!chunks || !shl_bytes_resize(&l->array->memory, form->element_size))
        return SHL_FAIL_MEMORY(error);
    H5D_fill_time_t when = H5D_FILL_TIME_NEVER;
    H5Pget_fill_time(o->creation, &when);
    if (form->varies || when == H5D_FILL_TIME_NEVER ||
        H5Pget_fill_value(o->creation, o->type, l->array->memory.data) < 0)
        memset(l->array->memory.data, 0, l->array->memory.size);
    if (form->is_chunked)
        SHL_TRY(find_chunks(o, chunks, count, error));
    else /* without storage, H5Dget_offset may still give an address */
        *chunks = (shl_chunk){H5Dget_storage_size(o->dataset) ? H5Dget_offset(o->dataset)
                                                              : SHL_UNALLOCATED};
    for (shl_chunk *c = chunks; c < chunks + count; c++)
        if (c->address != SHL_UNALLOCATED &&
            shl_add_saturated(c->address,
                              form->filter_count ? c->size : shl_form_chunk_size(form)) > file_size)
            return SHL_FAIL(error, SHL_ERR_DATA,
                            "its bytes reach past the file's end; copy it again");
    return SHL_OK;
}

static shl_status read_list(shl_located *l, const shl_form *form, const shl_input *input,
                            const shl_hyperslab *slab, shl_bytes *values, shl_error *error) {
    shl_array array = array_of(l, form);
    shl_reference reference;
    uint64_t address = 0;
    SHL_TRY(shl_references_read(&l->reader, &(shl_array_read){&array, .input = *input}, slab,
                                &reference, error));
    if (reference.count)
        SHL_TRY(shl_heap_find(&l->reader, input, form, reference, &address, error));
    if (!shl_bytes_resize(values, reference.count * shl_dtype_size(form->dtype)))
        return SHL_FAIL_MEMORY(error);
    return shl_input_read(input, values->data, values->size, address, error);
}

static shl_status find_longest_in(shl_located *l, shl_opened *o, const shl_input *input,
                                  const shl_hyperslab *slab, uint64_t *longest, shl_error *error) {
    if (o->form.route == SHL_ROUTE_LIBRARY)
        return shl_opened_read_lists(o, slab, &l->ours, longest, error);
    size_t count = count_of(&o->form, slab);
    shl_reference *references =
        shl_bytes_resize(&l->ours, shl_mul_saturated(count, sizeof *references));
    if (!references)
        return SHL_FAIL_MEMORY(error);
    shl_array array = array_of(l, &o->form);
    SHL_TRY(shl_references_read(&l->reader, &(shl_array_read){&array, .input = *input}, slab,
                                references, error));
    for (size_t i = 0; i < count; i++)
        if (references[i].count <= input->source->identity.size)
            *longest = SHL_MAX(*longest, references[i].count);
    l->array->hash = shl_hash_more(l->array->hash, references, l->ours.size);
    return SHL_OK;
}

/* Damage is left to the samples that have it, so that they can be skipped. */
/* NOLINTNEXTLINE(misc-no-recursion): each call halves the rows */
static shl_status find_longest(shl_located *l, shl_opened *o, const shl_input *input,
                               shl_hyperslab slab, shl_error *error) {
    uint64_t longest = 0;
    shl_status status = find_longest_in(l, o, input, &slab, &longest, error);
    l->array->longest = SHL_MAX(l->array->longest, longest);
    if (status != SHL_ERR_DATA)
        return status;
    int64_t grain = o->form.route == SHL_ROUTE_DIRECT ? o->form.chunk[0] : 1;
    int64_t end = slab.start[0] + slab.count[0];
    int64_t middle = SHL_MAX((slab.start[0] + end) / 2 / grain, slab.start[0] / grain + 1) * grain;
    if (o->form.file_rank == 0 || middle >= end)
        return SHL_OK;
    slab.count[0] = middle - slab.start[0];
    SHL_TRY(find_longest(l, o, input, slab, error));
    slab.start[0] = middle;
    slab.count[0] = end - middle;
    return find_longest(l, o, input, slab, error);
}

static shl_status measure_lists(shl_located *l, shl_opened *o, const shl_input *input,
                                shl_error *error) {
    const shl_form *form = &o->form;
    bool is_direct = form->route == SHL_ROUTE_DIRECT;
    shl_hyperslab slab = shl_form_whole(form), first = corner(form, false, 1);
    int64_t rows = form->file_rank ? form->dims[0] : 1,
            step = is_direct ? LISTS_AT_A_TIME : LISTS_BY_LIBRARY;
    for (slab.start[0] = 0; slab.start[0] < rows; slab.start[0] += step) {
        slab.count[0] = SHL_MIN(step, rows - slab.start[0]);
        SHL_TRY(find_longest(l, o, input, slab, error));
    }
    shl_status status = SHL_ERR_DATA;
    for (; status == SHL_ERR_DATA && first.start[0] < rows; first.start[0] += first.start[0] + 1)
        status = is_direct ? read_list(l, form, input, &first, &l->ours, error)
                           : shl_opened_read_lists(o, &first, &l->ours, &(uint64_t){0}, error);
    SHL_TRY(status);
    /* A TIFF may hold any array, and a text may start like a PPM. */
    shl_picture_format format = shl_picture_format_of((shl_value){l->ours.data, l->ours.size});
    l->array->holds_picture =
        form->dtype == SHL_U8 && format != SHL_FORMAT_OTHER && format < SHL_FORMAT_PNM;
    l->array->hash = shl_hash_more(l->array->hash, l->ours.data, l->ours.size);
    return SHL_OK;
}

static shl_status read_by_library(shl_opened *o, shl_hyperslab slab, shl_bytes *to,
                                  shl_error *error) {
    if (!shl_bytes_resize(to, count_of(&o->form, &slab) * o->dense_size))
        return SHL_FAIL_MEMORY(error);
    return shl_opened_read(o, &slab, to->data, error);
}

shl_status shl_locate(shl_located *l, shl_opened *o, const shl_input *input, shl_error *error) {
    const shl_form *form = &o->form;
    shl_hyperslab all = shl_form_whole(form);
    if (count_of(form, &all) == 0)
        return SHL_OK;
    SHL_TRY(shl_opened_check_sources(o, error));
    if (form->route == SHL_ROUTE_DIRECT)
        SHL_TRY(find_bytes(l, o, input->source->identity.size, error));
    if (form->varies)
        return measure_lists(l, o, input, error);
    if (form->route == SHL_ROUTE_DIRECT)
        return shl_stored_array_sample(l->array, l->store, input, error);
    bool is_kept = form->route == SHL_ROUTE_MEMORY;
    shl_bytes *values = is_kept ? &l->array->memory : &l->ours;
    shl_status status = read_by_library(o, is_kept ? all : corner(form, true, 64), values, error);
    if (status == SHL_ERR_DATA && !is_kept) /* the samples there will tell */
        return SHL_OK;
    SHL_TRY(status);
    l->array->hash = shl_hash(values->data, values->size);
    return SHL_OK;
}

static shl_status read_both_ways(shl_located *l, shl_opened *o, const shl_input *input,
                                 bool is_last, shl_error *error) {
    shl_hyperslab slab = corner(&o->form, is_last, o->form.varies ? 1 : CHECKED_ELEMENTS);
    /* What HDF5 cannot read, for want of a filter or through damage, is no evidence. */
    if (o->form.varies ? shl_opened_read_lists(o, &slab, &l->theirs, &(uint64_t){0}, NULL)
                       : read_by_library(o, slab, &l->theirs, NULL))
        return SHL_END;
    if (o->form.varies)
        return read_list(l, &o->form, input, &slab, &l->ours, error);
    if (!shl_bytes_resize(&l->ours, l->theirs.size))
        return SHL_FAIL_MEMORY(error);
    shl_array array = array_of(l, &o->form);
    shl_array_read read = shl_array_read_of(&array, &slab, l->ours.data);
    read.input = *input;
    return shl_array_gather(&l->reader, &read, error);
}

shl_status shl_located_check(shl_located *l, shl_opened *o, const shl_input *input,
                             shl_error *error) {
    for (int i = 0; i < o->form.filter_count; i++)
        if (shl_filter_may_be_misread(&o->form.filters[i]))
            return SHL_OK;
    for (int is_last = 0; is_last < 2 && l->array->chunks.size > 0; is_last++) {
        shl_status status = read_both_ways(l, o, input, is_last, error);
        if (status == SHL_END)
            continue;
        SHL_TRY(status);
        if (l->ours.size != l->theirs.size ||
            (l->ours.size && memcmp(l->ours.data, l->theirs.data, l->ours.size) != 0))
            return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                            "reading it directly gives other values than HDF5 does; set \"direct\" "
                            "to false, and please report this");
    }
    return SHL_OK;
}

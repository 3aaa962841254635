/* Visits each chunk that a read touches, once, and takes its bytes from wherever they are. */
#include "dataset/chunked/read.h"

#include <inttypes.h>

#include "base/size.h"
#include "dataset/chunked/boxes.h"
#include "dataset/chunked/filters.h"

shl_status shl_array_reader_reserve(shl_array_reader *r, const shl_form *form, shl_error *error) {
    bool inflates = form->filter_count > 0 && form->route == SHL_ROUTE_DIRECT;
    size_t room = inflates ? shl_filter_room(shl_form_chunk_size(form)) : 0;
    if (!shl_bytes_resize(&r->scratch[0], SHL_MAX(room, SHL_BLOCK_BYTES)) ||
        !shl_bytes_resize(&r->scratch[1], room))
        return SHL_FAIL_MEMORY(error);
    return SHL_OK;
}

void shl_array_reader_free(shl_array_reader *r) {
    shl_codecs_free(&r->codecs);
    shl_bytes_free(&r->scratch[0]);
    shl_bytes_free(&r->scratch[1]);
    shl_bytes_free(&r->pieces);
    shl_memo_free(&r->memo);
}

shl_array_read shl_array_read_of(const shl_array *array, const shl_hyperslab *slab, void *to) {
    const shl_form *form = array->form;
    shl_array_read read = {array, .conversion = {form->dtype, .to = form->dtype}, .to = to};
    ptrdiff_t stride = (ptrdiff_t)shl_dtype_size(form->dtype);
    for (int axis = form->rank - 1; axis >= 0; axis--) {
        shl_indices indices = {0, 1, .count = form->dims[axis]};
        if (axis < form->file_rank)
            indices =
                (shl_indices){slab->start[axis], slab->step[axis], .count = slab->count[axis]};
        read.axes[axis] = (shl_axis_read){indices, 0, indices.count, stride};
        stride *= indices.count;
    }
    return read;
}

shl_hyperslab shl_form_whole(const shl_form *form) {
    shl_hyperslab slab = {0};
    for (int axis = 0; axis < form->file_rank; axis++) {
        slab.step[axis] = 1;
        slab.count[axis] = form->dims[axis];
    }
    return slab;
}

static shl_status pad(const shl_array_read *read, const shl_span *spans, shl_error *error) {
    static const ptrdiff_t none[SHL_MAX_RANK] = {0};
    shl_conversion copy = {read->conversion.to, .to = read->conversion.to};
    return shl_boxes_convert(read, &copy, spans, (shl_held_bytes){read->padding, 0, none}, error);
}

static shl_status convert(const shl_array_read *read, const shl_span *spans,
                          const uint8_t *elements, const ptrdiff_t *strides, shl_error *error) {
    shl_held_bytes from = {elements + read->array->form->member_offset, 0, strides};
    return shl_boxes_convert(read, &read->conversion, spans, from, error);
}

static shl_status fill(const shl_array_read *read, const shl_span *spans, const ptrdiff_t *strides,
                       shl_error *error) {
    const shl_form *form = read->array->form;
    ptrdiff_t within[SHL_MAX_RANK] = {0};
    for (int axis = form->file_rank; axis < form->rank; axis++)
        within[axis] = strides[axis];
    return convert(read, spans, read->array->memory, within, error);
}

static shl_status inflate(shl_array_reader *r, const shl_array_read *read, shl_chunk chunk,
                          uint8_t *to, const uint8_t **elements, shl_error *error) {
    if (!shl_bytes_resize(&r->scratch[0], chunk.size))
        return SHL_FAIL_MEMORY(error);
    r->bytes_read += chunk.size;
    SHL_TRY(shl_input_read(&read->input, r->scratch[0].data, chunk.size, chunk.address, error));
    shl_activity before = shl_input_switch(&read->input, SHL_DECOMPRESSING);
    const shl_form *form = read->array->form;
    shl_status status =
        shl_unfilter(r, form, form->has_chunk_files ? 0 : chunk.skipped, to, elements, error);
    shl_input_switch(&read->input, before);
    if (status == SHL_ERR_DATA)
        shl_error_prepend(error, "the chunk at byte %" PRIu64 ": ", chunk.address);
    return status;
}

/* For a chunk that has no place in the cache. */
static shl_status inflate_once(shl_array_reader *r, const shl_array_read *read, shl_chunk chunk,
                               const uint8_t **elements, shl_error *error) {
    size_t size = shl_form_chunk_size(read->array->form);
    if (read->is_shared &&
        (*elements = shl_memo_find(&r->memo, read->input.source, chunk.address, size)))
        return SHL_OK;
    return inflate(r, read, chunk,
                   read->is_shared ? shl_memo_add(&r->memo, read->input.source, chunk.address, size)
                                   : NULL,
                   elements, error);
}

static shl_status read_whole(shl_array_reader *r, const shl_array_read *read, const shl_span *spans,
                             uint64_t number, const ptrdiff_t *strides, shl_error *error) {
    shl_chunk chunk = shl_array_chunk(read->array, number);
    if (read->array->form->filter_count == 0)
        chunk.size = (uint32_t)shl_form_chunk_size(read->array->form);
    number += read->array->first_chunk;
    if (shl_input_is_dry(&read->input))
        return read->cache && shl_chunk_cache_keeps(read->cache, number)
                   ? SHL_OK
                   : shl_input_read(&read->input, NULL, chunk.size, chunk.address, error);
    shl_cached held = read->cache ? shl_chunk_cache_hold(read->cache, number) : (shl_cached){0};
    const uint8_t *elements = held.memory;
    shl_status status = SHL_OK;
    if (!held.is_filled) {
        shl_io_mode *mode = &read->input.io->mode;
        shl_bytes *unconfirmed = mode->unconfirmed;
        mode->unconfirmed = held.memory ? NULL : unconfirmed; /* other batches will trust it */
        status = held.memory ? inflate(r, read, chunk, held.memory, &elements, error)
                             : inflate_once(r, read, chunk, &elements, error);
        mode->unconfirmed = unconfirmed;
        held.is_filled = status == SHL_OK;
        if (held.memory)
            shl_chunk_cache_settle(read->cache, held);
    }
    if (status == SHL_OK)
        status = convert(read, spans, elements, strides, error);
    if (held.memory)
        shl_chunk_cache_release(read->cache, held);
    return status;
}

/* NOLINTBEGIN(clang-analyzer-core.*): it forgets that a form's rank stays as it is */
/* A call for each box. The axes within an element come whole. */
static shl_status read_by_library(shl_array_reader *r, const shl_array_read *read,
                                  const shl_span *spans, shl_error *error) {
    const shl_form *form = read->array->form;
    const shl_axis_piece *at[SHL_MAX_RANK] = {0};
    for (int axis = 0; axis < form->file_rank; axis++)
        at[axis] = spans[axis].begin;
    do {
        shl_hyperslab slab;
        shl_axis_piece dense[SHL_MAX_RANK];
        shl_span box[SHL_MAX_RANK] = {0};
        size_t size = form->element_size;
        for (int axis = 0; axis < form->rank; axis++) {
            box[axis] = spans[axis];
            if (axis >= form->file_rank)
                continue;
            slab.start[axis] = at[axis]->first;
            slab.step[axis] = at[axis]->step;
            size *= (size_t)(slab.count[axis] = at[axis]->count);
            dense[axis] =
                (shl_axis_piece){0, 0, 1, at[axis]->count, at[axis]->place, at[axis]->direction};
            box[axis] = (shl_span){dense + axis, dense + axis + 1};
        }
        ptrdiff_t strides[SHL_MAX_RANK];
        shl_form_strides(form, slab.count, strides);
        if (!shl_bytes_resize(&r->scratch[0], size))
            return SHL_FAIL_MEMORY(error);
        r->bytes_read += size;
        SHL_TRY(read->fetch(read->context, &slab, r->scratch[0].data, error));
        SHL_TRY(convert(read, box, r->scratch[0].data, strides, error));
    } while (shl_pieces_next(at, spans, form->file_rank));
    return SHL_OK;
}

static shl_status read_chunk(shl_array_reader *r, shl_array_read *read, const shl_span *spans,
                             const ptrdiff_t *strides, shl_error *error) {
    const shl_form *form = read->array->form;
    bool is_dry = shl_input_is_dry(&read->input);
    for (int axis = 0; axis < form->rank; axis++)
        if (spans[axis].begin->chunk == SHL_PADDING)
            return is_dry ? SHL_OK : pad(read, spans, error);
    if (form->route == SHL_ROUTE_LIBRARY)
        return read_by_library(r, read, spans, error);
    if (form->route == SHL_ROUTE_MEMORY)
        return convert(read, spans, read->array->memory, strides, error);

    int64_t number = 0;
    bool is_edge = false;
    for (int axis = 0; axis < form->file_rank && form->is_chunked; axis++) {
        number = number * shl_form_grid(form, axis) + spans[axis].begin->chunk;
        is_edge |= (spans[axis].begin->chunk + 1) * form->chunk[axis] > form->dims[axis];
    }
    shl_chunk chunk = read->lent = shl_array_chunk(read->array, (uint64_t)number);
    if (form->route == SHL_ROUTE_SHARDS)
        return shl_boxes_read(r, read, spans, 0, strides, error);
    if (chunk.address == SHL_UNALLOCATED)
        return is_dry ? SHL_OK : fill(read, spans, strides, error);
    if (form->has_chunk_files)
        read->input.source = read->files[chunk.file];
    bool is_whole =
        form->filter_count > 0 ? !(is_edge && form->has_raw_edges) : read->cache != NULL;
    shl_status status =
        is_whole
            ? read_whole(r, read, spans, (uint64_t)number, strides, error)
            : shl_boxes_read(r, read, spans, chunk.address + form->member_offset, strides, error);
    if (status != SHL_OK)
        shl_memo_clear(&r->memo);
    if (status != SHL_OK && form->has_chunk_files)
        shl_error_prepend(error, "%s: ", shl_source_origin(read->input.source)->address);
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): once */
static shl_status gather_transposed(shl_array_reader *r, const shl_array_read *read,
                                    shl_error *error) {
    const shl_form *form = read->array->form;
    shl_form stored = *form;
    shl_array array = *read->array;
    shl_array_read turned = *read;
    for (int axis = 0; axis < form->file_rank; axis++) {
        stored.dims[axis] = form->dims[form->order[axis]];
        stored.chunk[axis] = form->chunk[form->order[axis]];
        turned.axes[axis] = read->axes[form->order[axis]];
    }
    stored.is_transposed = false;
    array.form = &stored;
    turned.array = &array;
    return shl_array_gather(r, &turned, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): once */
shl_status shl_array_gather(shl_array_reader *r, shl_array_read *read, shl_error *error) {
    const shl_form *form = read->array->form;
    if (form->is_transposed)
        return gather_transposed(r, read, error);
    shl_span all[SHL_MAX_RANK], spans[SHL_MAX_RANK] = {0};
    if (!shl_input_is_dry(&read->input))
        SHL_TRY(shl_array_reader_reserve(r, form, error));
    if (!shl_pieces_cut(read, &r->pieces, all))
        return SHL_FAIL_MEMORY(error);
    for (int axis = 0; axis < form->rank; axis++) {
        if (all[axis].begin == all[axis].end)
            return SHL_OK;
        spans[axis] = shl_span_of_chunk(all[axis].begin, all[axis].end);
    }
    ptrdiff_t strides[SHL_MAX_RANK];
    shl_form_strides(form, form->chunk, strides);
    for (;;) {
        SHL_TRY(read_chunk(r, read, spans, strides, error));
        int axis = form->rank - 1;
        for (; axis >= 0 && spans[axis].end == all[axis].end; axis--)
            spans[axis] = shl_span_of_chunk(all[axis].begin, all[axis].end);
        if (axis < 0)
            return SHL_OK;
        spans[axis] = shl_span_of_chunk(spans[axis].end, all[axis].end);
    }
}
/* NOLINTEND(clang-analyzer-core.*) */

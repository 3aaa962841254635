/* An unfiltered chunk is read in blocks. A block has all pieces of the inner axes, some indices of
 * one piece of the axis outside those, and a single index of each further one. */
#include "dataset/chunked/boxes.h"

#include "base/size.h"

enum {
    LARGEST_GAP =
        SHL_PAGE, /* it adds no page, and copying it costs about as much as another call */
    LARGEST_GAP_AHEAD = 4 * SHL_PAGE, /* reading ahead is for storage where a call costs far more */
    SHORTEST_RUN = 4096 /* of those that go straight into the tensor, if there are several */
};

/* NOLINTBEGIN(clang-analyzer-core.*): it forgets that a form's rank stays as it is */
static bool convert_pieces(const shl_array_read *read, const shl_conversion *conversion,
                           const shl_span *spans, shl_held_bytes from) {
    int rank = read->array->form->rank;
    const shl_axis_piece *at[SHL_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        at[axis] = spans[axis].begin;
    do {
        shl_box box;
        ptrdiff_t offset = -from.offset;
        box.to = read->to;
        box.channel = read->channel;
        box.rank = rank;
        for (int axis = 0; axis < rank; axis++) {
            const shl_axis_piece *p = at[axis];
            const shl_axis_read *a = &read->axes[axis];
            offset += p->first * from.strides[axis];
            box.to += p->place * a->stride;
            box.channel += a->is_channel ? (size_t)p->place : 0;
            box.axes[axis] = (shl_box_axis){(size_t)p->count, p->step * from.strides[axis],
                                            p->direction * a->stride, p->direction * a->is_channel};
        }
        box.from = from.memory + offset;
        if (!shl_convert(&box, conversion))
            return false;
    } while (shl_pieces_next(at, spans, rank));
    return true;
}
/* NOLINTEND(clang-analyzer-core.*) */

shl_status shl_boxes_convert(const shl_array_read *read, const shl_conversion *conversion,
                             const shl_span *spans, shl_held_bytes from, shl_error *error) {
    shl_activity before = shl_input_switch(&read->input, SHL_TRANSFORMING);
    bool fits = convert_pieces(read, conversion, spans, from);
    shl_input_switch(&read->input, before);
    return fits ? SHL_OK
                : SHL_FAIL(error, SHL_ERR_DATA, "it holds a value that %s cannot hold exactly",
                           shl_dtype_name(conversion->to));
}

typedef struct blocking {
    int axis;              /* the one outside those that a block has whole; -1 if there is none */
    ptrdiff_t first, size; /* bytes that those cover, for one index of it */
    bool goes_straight;    /* into the tensor */
    bool is_shared;        /* it has whole records, so that it is the same for each member */
} blocking;

static ptrdiff_t largest_gap(const shl_array_read *read) {
    return shl_input_is_dry(&read->input) ? LARGEST_GAP_AHEAD : LARGEST_GAP;
}

static bool shares_records(const shl_array_read *read) {
    const shl_form *form = read->array->form;
    return read->is_shared && form->element_size <= 2 * (size_t)LARGEST_GAP &&
           form->element_size > shl_dtype_size(shl_form_dtype(form));
}

static bool is_run(const shl_axis_piece *piece, const shl_axis_read *axis, ptrdiff_t size,
                   ptrdiff_t stride) {
    return piece->count == 1 ||
           (piece->step == 1 && piece->direction == 1 && stride == size && axis->stride == size);
}

/* Inner axes count as long as their bytes are one run, both in the file and in the tensor. */
static blocking block_for_copying(const shl_array_read *read, const shl_span *spans,
                                  const ptrdiff_t *strides) {
    blocking b = {read->array->form->rank - 1, 0, (ptrdiff_t)shl_dtype_size(read->conversion.to)};
    for (; b.axis >= 0; b.axis--) {
        const shl_axis_piece *p = spans[b.axis].begin;
        if (p + 1 != spans[b.axis].end || !is_run(p, &read->axes[b.axis], b.size, strides[b.axis]))
            break;
        b.first += p->first * strides[b.axis];
        b.size *= p->count;
    }
    b.goes_straight = b.axis < 0 || b.size >= SHORTEST_RUN;
    return b;
}

static blocking block_for_converting(const shl_array_read *read, const shl_span *spans,
                                     const ptrdiff_t *strides) {
    blocking b = {read->array->form->rank - 1, 0, (ptrdiff_t)shl_dtype_size(read->conversion.from)};
    const shl_form *form = read->array->form;
    if (shares_records(read))
        b = (blocking){form->file_rank - 1, -(ptrdiff_t)form->member_offset,
                       (ptrdiff_t)form->element_size, .is_shared = true};
    for (; b.axis >= 0; b.axis--) {
        int64_t first = spans[b.axis].begin->first, last = first, jump = 0;
        for (const shl_axis_piece *p = spans[b.axis].begin; p < spans[b.axis].end; p++) {
            jump = SHL_MAX(jump, SHL_MAX(p->first - last, p->count > 1 ? p->step : 0));
            last = SHL_MAX(last, shl_piece_last(p));
        }
        ptrdiff_t size = (last - first) * strides[b.axis] + b.size;
        if (jump * strides[b.axis] - b.size > largest_gap(read) || size > SHL_BLOCK_BYTES)
            break;
        b.first += first * strides[b.axis];
        b.size = size;
    }
    return b;
}

/* How many indices of a piece on the blocking's axis one block has. */
static int64_t indices_per_block(const shl_array_read *read, blocking b,
                                 const shl_axis_piece *piece, ptrdiff_t stride) {
    if (b.goes_straight)
        return is_run(piece, &read->axes[b.axis], b.size, stride) ? piece->count : 1;
    stride *= piece->step;
    return stride - b.size > largest_gap(read) ? 1 : (SHL_BLOCK_BYTES - b.size) / stride + 1;
}

static shl_axis_piece part_of(const shl_axis_piece *p, int64_t done, int64_t count) {
    return (shl_axis_piece){p->chunk,
                            p->first + done * p->step,
                            p->step,
                            SHL_MIN(count, p->count - done),
                            p->place + done * p->direction,
                            p->direction};
}

static shl_status borrow_block(const shl_array_read *read, const shl_span *block, shl_range bytes,
                               const ptrdiff_t *strides, shl_error *error) {
    shl_held_bytes held = {NULL, 0, strides};
    SHL_TRY(read->lend(read->context, read->lent, bytes, &held.memory, error));
    return shl_input_is_dry(&read->input)
               ? SHL_OK
               : shl_boxes_convert(read, &read->conversion, block, held, error);
}

static shl_status read_block(shl_array_reader *r, const shl_array_read *read, blocking b,
                             const shl_span *block, uint64_t address, const ptrdiff_t *strides,
                             shl_error *error) {
    ptrdiff_t place = 0;
    for (int axis = 0; axis < read->array->form->rank; axis++) {
        const shl_axis_piece *p = block[axis].begin;
        place += p->place * read->axes[axis].stride;
        if (axis <= b.axis) {
            b.first += p->first * strides[axis];
            b.size += (p->count - 1) * p->step * strides[axis];
        }
    }
    address += (uint64_t)b.first;
    if (read->array->form->route == SHL_ROUTE_SHARDS)
        return borrow_block(read, block, (shl_range){address, address + (uint64_t)b.size}, strides,
                            error);
    if (shl_input_is_dry(&read->input))
        return shl_input_read(&read->input, NULL, (size_t)b.size, address, error);
    const uint8_t *held =
        b.is_shared ? shl_memo_find(&r->memo, read->input.source, address, (size_t)b.size) : NULL;
    if (!held) {
        uint8_t *to = b.is_shared
                          ? shl_memo_add(&r->memo, read->input.source, address, (size_t)b.size)
                          : NULL;
        held = to = to ? to : b.goes_straight ? read->to + place : r->scratch[0].data;
        r->bytes_read += (uint64_t)b.size;
        SHL_TRY(shl_input_read(&read->input, to, (size_t)b.size, address, error));
    }
    if (b.goes_straight)
        return SHL_OK;
    return shl_boxes_convert(read, &read->conversion, block,
                             (shl_held_bytes){held, b.first, strides}, error);
}

/* NOLINTBEGIN(clang-analyzer-core.*): it forgets that a form's rank stays as it is */
shl_status shl_boxes_read(shl_array_reader *r, const shl_array_read *read, const shl_span *spans,
                          uint64_t address, const ptrdiff_t *strides, shl_error *error) {
    blocking b = {0};
    if (shl_conversion_copies(&read->conversion) && !shares_records(read))
        b = block_for_copying(read, spans, strides);
    if (!b.goes_straight || (b.axis >= 0 && b.size < largest_gap(read)))
        b = block_for_converting(read, spans, strides);

    const shl_axis_piece *at[SHL_MAX_RANK];
    int64_t done[SHL_MAX_RANK];
    shl_axis_piece parts[SHL_MAX_RANK];
    shl_span block[SHL_MAX_RANK];
    for (int axis = 0; axis < read->array->form->rank; axis++) {
        at[axis] = spans[axis].begin;
        done[axis] = 0;
        block[axis] = axis <= b.axis ? (shl_span){parts + axis, parts + axis + 1} : spans[axis];
    }
    for (;;) {
        for (int axis = 0; axis <= b.axis; axis++)
            parts[axis] =
                part_of(at[axis], done[axis],
                        axis < b.axis ? 1 : indices_per_block(read, b, at[axis], strides[axis]));
        SHL_TRY(read_block(r, read, b, block, address, strides, error));
        int axis = b.axis;
        for (; axis >= 0 && (done[axis] += parts[axis].count) == at[axis]->count; axis--) {
            done[axis] = 0;
            if (++at[axis] < spans[axis].end)
                break;
            at[axis] = spans[axis].begin;
        }
        if (axis < 0)
            return SHL_OK;
    }
}
/* NOLINTEND(clang-analyzer-core.*) */

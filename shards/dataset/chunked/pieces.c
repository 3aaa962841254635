/* Cutting axes, and sharing a read out between its parts. */
#include "dataset/chunked/pieces.h"

#include <stdlib.h>

#include "base/size.h"

/* The longest piece that starts at `place`, of up to `room` places. */
static shl_axis_piece piece_at(const shl_axis_read *axis, int64_t chunk, int64_t place,
                               int64_t room) {
    const shl_indices *indices = &axis->indices;
    int64_t i = place + axis->shift;
    if (axis->wraps)
        i = (i % indices->count + indices->count) % indices->count;
    if (i < 0 || i >= indices->count)
        return (shl_axis_piece){SHL_PADDING, 0, 1, i < 0 ? SHL_MIN(-i, room) : room, place, 1};

    int64_t index = shl_index_at(indices, i), number = index < chunk ? 0 : index / chunk;
    shl_axis_piece p = {number, index - number * chunk, 1, SHL_MIN(room, indices->count - i), place,
                        1};
    int64_t step = p.count > 1 ? shl_index_at(indices, i + 1) - index : 0;
    int64_t left = step > 0 ? chunk - 1 - p.first : p.first;
    int64_t fitting = step == 0 ? 1 : step == 1 ? left + 1 : left / labs(step) + 1;
    p.count = SHL_MIN(p.count, fitting);
    for (int64_t k = 2; (indices->list || indices->order) && k < p.count; k++)
        if (shl_index_at(indices, i + k) != index + k * step)
            p.count = k;
    if (p.count > 1 && step < 0)
        return (shl_axis_piece){
            number, p.first + (p.count - 1) * step, -step, p.count, place + p.count - 1, -1};
    p.step = p.count > 1 ? step : 1;
    return p;
}

/* The same through the axis's window. */
static shl_axis_piece piece_in_window(const shl_axis_read *axis, int64_t chunk, int64_t place,
                                      int64_t room) {
    const shl_axis_window *w = &axis->window;
    int64_t i = place + axis->shift;
    if (axis->wraps)
        i = (i % w->length + w->length) % w->length;
    if (i < 0 || i >= w->length)
        return (shl_axis_piece){SHL_PADDING, 0, 1, i < 0 ? SHL_MIN(-i, room) : room, place, 1};
    shl_axis_read plain = {axis->indices, w->origin + i - place, .wraps = w->wraps};
    room = SHL_MIN(room, w->length - i);
    if (!w->is_flipped)
        return piece_at(&plain, chunk, place, room);
    /* From the other end, of the indices too. A list of those gives one at a time. */
    shl_indices *indices = &plain.indices;
    plain.shift = w->origin + w->length - 1 - i - place;
    if (indices->list)
        return piece_at(&plain, chunk, place, 1);
    plain.shift = indices->count - w->origin - w->length + i - place;
    indices->first += (indices->count - 1) * indices->step;
    indices->step = -indices->step;
    return piece_at(&plain, chunk, place, room);
}

static int compare(const void *a, const void *b) {
    const shl_axis_piece *x = a, *y = b;
    int64_t difference = x->chunk != y->chunk ? x->chunk - y->chunk : x->first - y->first;
    return (difference > 0) - (difference < 0);
}

static bool cut_axis(const shl_axis_read *axis, int64_t chunk, int64_t begin, int64_t end,
                     shl_bytes *storage) {
    size_t start = storage->size;
    bool is_sorted = true;
    for (int64_t place = begin; place < end;) {
        shl_axis_piece *p = shl_bytes_extend(storage, sizeof *p);
        if (!p)
            return false;
        *p = (axis->window.length ? piece_in_window : piece_at)(axis, chunk, place, end - place);
        is_sorted &= place == begin || compare(p - 1, p) <= 0;
        place += p->count;
    }
    if (!is_sorted)
        qsort(storage->data + start, (storage->size - start) / sizeof(shl_axis_piece),
              sizeof(shl_axis_piece), compare);
    return true;
}

/* The outermost axis with something for each part, or else the one with most. */
static int axis_to_share(const int64_t *counts, int rank, unsigned parts) {
    int best = 0;
    for (int axis = 0; axis < rank && counts[best] < parts; axis++)
        best = counts[axis] > counts[best] ? axis : best;
    return best;
}

static int64_t share_start(const shl_array_read *read, int64_t count, unsigned later) {
    return (int64_t)shl_share_start((uint64_t)count, read->part + later, read->parts);
}

static const shl_axis_piece *after_chunks(shl_span span, int64_t count) {
    for (; count > 0; count--)
        span.begin = shl_span_of_chunk(span.begin, span.end).end;
    return span.begin;
}

/* No two parts inflate the same chunk. */
static void share_chunks(const shl_array_read *read, shl_span *spans, int rank) {
    int64_t counts[SHL_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        for (const shl_axis_piece *p = spans[axis].begin; p < spans[axis].end; p++)
            counts[axis] += p == spans[axis].begin || p->chunk != p[-1].chunk;
    int axis = axis_to_share(counts, rank, read->parts);
    spans[axis] = (shl_span){after_chunks(spans[axis], share_start(read, counts[axis], 0)),
                             after_chunks(spans[axis], share_start(read, counts[axis], 1))};
}

bool shl_pieces_cut(const shl_array_read *read, shl_bytes *storage, shl_span *spans) {
    const shl_form *form = read->array->form;
    bool by_chunks = form->filter_count > 0 && form->route == SHL_ROUTE_DIRECT;
    int64_t lengths[SHL_MAX_RANK] = {0};
    for (int axis = 0; axis < form->rank; axis++)
        lengths[axis] = read->axes[axis].length;
    int shared =
        read->parts > 1 && !by_chunks ? axis_to_share(lengths, form->rank, read->parts) : -1;

    size_t ends[SHL_MAX_RANK];
    storage->size = 0;
    for (int axis = 0; axis < form->rank; axis++) {
        int64_t chunk = form->route == SHL_ROUTE_DIRECT || form->route == SHL_ROUTE_SHARDS
                            ? form->chunk[axis]
                            : form->dims[axis];
        if (!cut_axis(
                &read->axes[axis], chunk, axis == shared ? share_start(read, lengths[axis], 0) : 0,
                axis == shared ? share_start(read, lengths[axis], 1) : lengths[axis], storage))
            return false;
        ends[axis] = storage->size / sizeof(shl_axis_piece);
    }
    const shl_axis_piece *pieces = (const shl_axis_piece *)storage->data;
    for (int axis = 0; axis < form->rank; axis++)
        spans[axis] = pieces ? (shl_span){pieces + (axis ? ends[axis - 1] : 0), pieces + ends[axis]}
                             : (shl_span){0};
    if (read->parts > 1 && by_chunks && form->rank > 0)
        share_chunks(read, spans, form->rank);
    return true;
}

/* Gives a variable, in all its files, the axes and coordinates that it has in the first. */
#include "dataset/described/align.h"

/* Axes that have no partner by name keep their order. */
static shl_status order_axes(shl_aligner *a, const shl_found *first, shl_found *found,
                             shl_error *error) {
    int rank = first->array.form->file_rank, from[SHL_MAX_RANK] = {0};
    unsigned taken = 0;
    for (int axis = 0; axis < rank; axis++) {
        from[axis] = shl_found_find_axis(found, shl_found_axis(first, axis), taken);
        taken |= from[axis] < 0 ? 0 : 1U << from[axis];
    }
    for (int axis = 0; axis < rank; axis++)
        if (from[axis] < 0) {
            from[axis] = __builtin_ctz(~taken);
            taken |= 1U << from[axis];
        }
    return shl_view_transpose(&a->files->catalog, found, from, error);
}

/* Times are each sample's own. Lengths that differ are for "fit" and "ragged" to allow. */
static shl_status order_places(shl_aligner *a, size_t unit, int axis, shl_error *error) {
    shl_found *found = shl_found_in(a->variable, unit);
    const shl_meaning *model = shl_found_axis(shl_found_in(a->variable, 0), axis);
    const shl_meaning *own = shl_found_axis(found, axis);
    shl_coordinate_pair pair;
    if (shl_meaning_is_time(model) && shl_meaning_is_time(own))
        return SHL_OK;
    if (!shl_coordinates_pair(model, own, &pair)) {
        if (!*shl_meaning_name(model) || !*shl_meaning_name(own) || shl_same_dimension(model, own))
            return SHL_OK;
    } else if (shl_coordinates_equal(&pair) || model->length != own->length) {
        return SHL_OK;
    }
    shl_status status = shl_view_reorder(a, found, axis, model, error);
    if (status != SHL_END)
        return status;
    shl_aligner_warn(a, unit, shl_describe_axis(own).text, a->number, 0,
                     shl_describe_axis(model).text);
    return SHL_OK;
}

shl_status shl_align_files(shl_aligner *a, shl_error *error) {
    const shl_found *first = shl_found_in(a->variable, 0);
    int rank = first->array.form->file_rank;
    for (size_t unit = 1; first->distances && unit < shl_found_count(a->variable); unit++) {
        shl_found *found = shl_found_in(a->variable, unit);
        if (!found->distances || found->array.form->file_rank != rank)
            continue;
        SHL_TRY(order_axes(a, first, found, error));
        for (int axis = a->sample_axes; axis < rank; axis++)
            SHL_TRY(order_places(a, unit, axis, error));
    }
    return SHL_OK;
}

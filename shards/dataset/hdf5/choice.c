/* Applies a field's steps, selection, fit, slab and transposition, in that order. Its keys number
 * the axes that lie behind the sample axes, whatever is selected of them. */
#include "dataset/hdf5/choice.h"

#include <inttypes.h>

#include "base/size.h"

shl_form shl_form_of_list(const shl_form *form, uint64_t length) {
    shl_form list = {SHL_ROUTE_DIRECT, .file_rank = form->rank + 1, .rank = form->rank + 1,
                     .dtype = form->dtype, .element_size = shl_dtype_size(form->dtype)};
    for (int axis = 0; axis < list.rank; axis++)
        list.dims[axis] = list.chunk[axis] = 1;
    list.dims[form->rank] = (int64_t)length;
    list.chunk[form->rank] = (int64_t)SHL_MAX(length, 1);
    return list;
}

static int own_rank(const shl_field_spec *spec, const shl_form *form) {
    return form->rank - form->is_complex - spec->sample_axes;
}

/* The length that `fit` asks of one of the field's own axes, or 0. Its entries are the last. */
static int64_t fit_of(const shl_field_spec *spec, const shl_form *form, int own) {
    int entry = own - (own_rank(spec, form) - spec->fit.count);
    return entry >= 0 && entry < spec->fit.count ? spec->fit.values[entry] : 0;
}

bool shl_is_fitted(const shl_field_spec *spec, const shl_form *form, int axis) {
    return fit_of(spec, form, axis - spec->sample_axes) > 0;
}

static shl_status find_axis(const shl_field_spec *spec, const shl_form *form, const char *key,
                            int64_t number, int *axis, shl_error *error) {
    int rank = own_rank(spec, form);
    if (number < -rank || number >= rank)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "\"%s\" names axis %" PRId64 ", but a sample has %d", key, number, rank);
    *axis = spec->sample_axes + (int)(number < 0 ? number + rank : number);
    return SHL_OK;
}

static shl_status select_axis(const shl_field_spec *spec, const shl_form *form, int own,
                              shl_choice *c, shl_error *error) {
    int axis = spec->sample_axes + own;
    const shl_selector *selector = shl_selection_of(&spec->select, own, own_rank(spec, form));
    shl_axis_read *a = &c->axes[axis];
    *a = (shl_axis_read){0};
    if (!shl_selector_resolve(selector, form->dims[axis], &a->indices))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "\"select\" reaches outside axis %d, whose length is %" PRId64, own,
                        form->dims[axis]);
    int64_t fit = fit_of(spec, form, own);
    a->length = fit ? fit : a->indices.count;
    a->shift = (a->indices.count - a->length) / 2;
    if (selector->kind != SHL_SELECT_ONE)
        c->stored[c->ndim++] = axis;
    else if (fit)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "\"fit\" gives a length to axis %d, which \"select\" drops", own);
    return SHL_OK;
}

static int64_t bound_of(const shl_grid_axis *grid, int64_t length, int64_t part) {
    if (grid->bounds)
        return json_integer_value(json_array_get(grid->bounds, (size_t)part));
    return (int64_t)shl_share_start((uint64_t)length, (uint64_t)part, (uint64_t)grid->parts);
}

/* Slabs are numbered through the grid in C order. */
static shl_status cut_slab(const shl_chooser *how, const shl_form *form, shl_choice *c,
                           shl_error *error) {
    const shl_field_spec *spec = how->spec;
    int64_t number = how->slab;
    unsigned taken = 0;
    for (int g = spec->slab.count - 1; g >= 0; g--) {
        const shl_grid_axis *grid = &how->description->grid[g];
        int axis = 0;
        SHL_TRY(find_axis(spec, form, "slab", spec->slab.values[g], &axis, error));
        shl_axis_read *a = &c->axes[axis];
        if (shl_is_fitted(spec, form, axis) || taken >> axis & 1 ||
            a->length < SHL_MAX(grid->parts, 2) || bound_of(grid, a->length, 0) != 0 ||
            bound_of(grid, a->length, grid->parts) != a->length)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "axis %d, of length %" PRId64
                            ", cannot be cut into those slabs, or is also fitted",
                            axis - spec->sample_axes, a->length);
        taken |= 1U << axis;
        if (how->slab < 0)
            continue;
        int64_t part = number % grid->parts, halo = spec->has_halo ? grid->halo : 0;
        number /= grid->parts;
        a->shift = bound_of(grid, a->length, part) - halo;
        a->length = bound_of(grid, a->length, part + 1) + halo - a->shift;
        a->wraps = grid->is_periodic;
    }
    return SHL_OK;
}

static shl_status transpose(const shl_integers *order, shl_choice *c, shl_error *error) {
    int stored[SHL_MAX_RANK];
    unsigned seen = 0;
    for (int i = 0; i < order->count; i++) {
        int64_t from = order->values[i] + (order->values[i] < 0 ? c->ndim : 0);
        bool exists = from >= 0 && from < c->ndim;
        stored[i] = exists ? c->stored[from] : 0;
        seen |= exists ? 1U << from : 0;
    }
    if (order->count && (order->count != c->ndim || seen + 1 != 1U << c->ndim))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "\"transpose\" must list each of the field's %d axes once", c->ndim);
    for (int i = 0; i < order->count; i++)
        c->stored[i] = stored[i];
    return SHL_OK;
}

shl_status shl_choose(const shl_chooser *how, const shl_form *form, shl_choice *c,
                      shl_error *error) {
    const shl_field_spec *spec = how->spec;
    int rank = own_rank(spec, form), last = spec->sample_axes - 1;
    if (rank < 0)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "it has fewer axes than the %d \"sample_axes\"",
                        spec->sample_axes);
    if (!shl_selection_of(&spec->select, 0, rank) || spec->fit.count > rank)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "\"select\" or \"fit\" has more axes than a sample's %d", rank);
    c->ndim = 0;
    for (int axis = 0; axis <= last; axis++) {
        shl_indices indices = axis == last ? spec->offsets : (shl_indices){0, 1, .count = 1};
        c->axes[axis] = (shl_axis_read){indices, 0, indices.count};
    }
    if (spec->steps.count && spec->steps.selectors->kind != SHL_SELECT_ONE)
        c->stored[c->ndim++] = last;
    for (int own = 0; own < rank; own++)
        SHL_TRY(select_axis(spec, form, own, c, error));
    SHL_TRY(cut_slab(how, form, c, error));
    SHL_TRY(transpose(&spec->transpose, c, error));
    c->channel_axis = -1;
    if (spec->has_channel_axis) {
        SHL_TRY(find_axis(spec, form, "channel_axis", spec->channel_axis, &c->channel_axis, error));
        c->axes[c->channel_axis].is_channel = true;
    }
    if (form->is_complex) {
        c->axes[form->rank - 1] = (shl_axis_read){{0, 1, .count = 2}, 0, 2};
        c->stored[c->ndim++] = form->rank - 1;
    }
    c->size = how->value_size;
    for (int i = c->ndim - 1; i >= 0; i--) {
        shl_axis_read *a = &c->axes[c->stored[i]];
        a->stride = (ptrdiff_t)SHL_MIN(c->size, PTRDIFF_MAX);
        c->size = shl_mul_saturated(c->size, (size_t)(c->shape[i] = a->length));
    }
    return SHL_OK;
}

/* Applies a field's steps, stack, selection, fit, patch, slab and transposition, in that order. Its
 * keys number the axes that lie behind the sample axes, whatever is selected of them. */
#include "dataset/described/choice.h"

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

int shl_patched_axis(const shl_field_spec *spec, const shl_form *form, int entry) {
    int number = (int)spec->patch.values[entry];
    return spec->sample_axes + number + (number < 0 ? own_rank(spec, form) : 0);
}

bool shl_is_fitted(const shl_field_spec *spec, const shl_form *form, int axis) {
    for (int entry = 0; entry < spec->patch.count; entry++)
        if (shl_patched_axis(spec, form, entry) == axis)
            return true;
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

int shl_place_of(const shl_choice *c, int axis) {
    int place = 0;
    while (place < c->ndim && c->stored[place] != axis)
        place++;
    return place;
}

/* `shown` has, for each of the array's axes, the one that is delivered in its place. */
static shl_status cut_patch(const shl_chooser *how, const shl_form *form, const shl_patch *patch,
                            shl_choice *c, int *shown, shl_error *error) {
    const shl_field_spec *spec = how->spec;
    const shl_patch_spec *p = &how->description->patch;
    int axes[SHL_MAX_DIMS] = {0}, a = (int)p->turn.values[0], b = (int)p->turn.values[1];
    const unsigned turned[] = {0, 1U << b, 1U << a | 1U << b, 1U << a};
    unsigned taken = 0, flips = patch ? patch->flips ^ turned[patch->turns] : 0;
    for (int i = 0; i < spec->patch.count; i++) {
        SHL_TRY(find_axis(spec, form, "patch", spec->patch.values[i], &axes[i], error));
        int own = axes[i] - spec->sample_axes;
        const char *fault = taken >> axes[i] & 1                  ? " twice"
                            : shl_place_of(c, axes[i]) == c->ndim ? ", but \"select\" drops it"
                            : fit_of(spec, form, own)
                                ? ", which is also fitted; a patch pads by itself"
                                : NULL;
        if (fault)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT, "\"patch\" takes axis %d%s", own, fault);
        taken |= 1U << axes[i];
        shl_axis_read *read = &c->axes[axes[i]];
        if (patch)
            read->window = (shl_axis_window){patch->origin[i] * how->scale[i],
                                             read->length = p->shape.values[i] * how->scale[i],
                                             flips >> i & 1, p->wraps >> i & 1};
    }
    if (patch && spec->patch.count && patch->turns % 2) {
        int places[] = {shl_place_of(c, axes[a]), shl_place_of(c, axes[b])};
        shown[axes[a]] = c->stored[places[0]] = axes[b];
        shown[axes[b]] = c->stored[places[1]] = axes[a];
    }
    return SHL_OK;
}

static int64_t bound_of(const shl_grid_axis *grid, int64_t length, int64_t part) {
    if (grid->bounds)
        return json_integer_value(json_array_get(grid->bounds, (size_t)part));
    return (int64_t)shl_share_start((uint64_t)length, (uint64_t)part, (uint64_t)grid->parts);
}

/* Slabs are numbered through the grid in C order. */
static shl_status cut_slab(const shl_chooser *how, const shl_form *form, const int *shown,
                           shl_choice *c, shl_error *error) {
    const shl_field_spec *spec = how->spec;
    int64_t number = how->slab;
    unsigned taken = 0;
    for (int g = spec->slab.count - 1; g >= 0; g--) {
        const shl_grid_axis *grid = &how->description->grid[g];
        int axis = 0;
        SHL_TRY(find_axis(spec, form, "slab", spec->slab.values[g], &axis, error));
        shl_axis_read *a = &c->axes[shown[axis]];
        int64_t scale = 1;
        for (int i = 0; i < spec->patch.count; i++)
            scale = shl_patched_axis(spec, form, i) == shown[axis] ? how->scale[i] : scale;
        int64_t length = a->length / scale;
        if (fit_of(spec, form, axis - spec->sample_axes) || taken >> axis & 1 ||
            length < SHL_MAX(grid->parts, 2) || bound_of(grid, length, 0) != 0 ||
            bound_of(grid, length, grid->parts) != length)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "axis %d, of length %" PRId64
                            ", cannot be cut into those slabs, or is also fitted",
                            axis - spec->sample_axes, length);
        taken |= 1U << axis;
        if (how->slab < 0)
            continue;
        int64_t part = number % grid->parts, halo = spec->has_halo ? grid->halo : 0;
        number /= grid->parts;
        a->shift = (bound_of(grid, length, part) - halo) * scale;
        a->length = (bound_of(grid, length, part + 1) + halo) * scale - a->shift;
        a->wraps = grid->is_periodic;
    }
    return SHL_OK;
}

static shl_status transpose(const shl_integers *order, shl_choice *c, shl_error *error) {
    int stored[SHL_CHOICE_AXES];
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

/* A stack's layers are its channels, unless it names others. */
static shl_status choose_channels(const shl_field_spec *spec, const shl_form *form, shl_choice *c,
                                  shl_error *error) {
    c->channel_axis = spec->layers ? SHL_STACK_AXIS : -1;
    c->channel_from_end = spec->sample_axes - form->rank - 1;
    c->stored_channels = spec->layers;
    if (!spec->has_channel_axis)
        return SHL_OK;
    SHL_TRY(find_axis(spec, form, "channel_axis", spec->channel_axis, &c->channel_axis, error));
    if (c->axes[c->channel_axis].window.length)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "its \"channel_axis\" is one of the patch's");
    c->axes[c->channel_axis].is_channel = true;
    c->channel_from_end = c->channel_axis - form->rank;
    c->stored_channels = form->dims[c->channel_axis];
    return SHL_OK;
}

shl_status shl_choose(const shl_chooser *how, const shl_form *form, const shl_patch *patch,
                      shl_choice *c, shl_error *error) {
    const shl_field_spec *spec = how->spec;
    int rank = own_rank(spec, form), shown[SHL_MAX_RANK];
    if (rank < 0)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "it has fewer axes than the %d \"sample_axes\"",
                        spec->sample_axes);
    if (!shl_selection_of(&spec->select, 0, rank) || spec->fit.count > rank)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "\"select\" or \"fit\" has more axes than a sample's %d", rank);
    c->ndim = 0;
    for (int axis = 0; axis < SHL_MAX_RANK; axis++)
        shown[axis] = axis;
    for (int axis = 0; axis < spec->sample_axes; axis++)
        c->axes[axis] = (shl_axis_read){{0, 1, .count = 1}, 0, 1};
    c->step_axis = spec->has_time && spec->sample_axes ? spec->sample_axes - 1 : SHL_STEP_AXIS;
    c->axes[c->step_axis] = (shl_axis_read){spec->offsets, 0, spec->offsets.count};
    c->axes[SHL_STACK_AXIS] = (shl_axis_read){{0, 1, .count = spec->layers}, 0, spec->layers};
    if (spec->steps.count && spec->steps.selectors->kind != SHL_SELECT_ONE)
        c->stored[c->ndim++] = c->step_axis;
    if (spec->layers)
        c->stored[c->ndim++] = SHL_STACK_AXIS;
    for (int own = 0; own < rank; own++)
        SHL_TRY(select_axis(spec, form, own, c, error));
    SHL_TRY(cut_patch(how, form, patch, c, shown, error));
    if (patch)
        SHL_TRY(cut_slab(how, form, shown, c, error));
    SHL_TRY(transpose(&spec->transpose, c, error));
    SHL_TRY(choose_channels(spec, form, c, error));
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

/* Making views, and taking each variable through the steps that need them. */
#include <stdlib.h>
#include <string.h>

#include "dataset/described/align.h"

const shl_meaning *shl_found_axis(const shl_found *found, int axis) {
    const shl_view *view = found->view;
    if (axis >= found->array.form->file_rank)
        return NULL;
    if (view && view->models[axis])
        return view->models[axis];
    return shl_found_meaning(found, SHL_OF_AXES + (view ? view->stored[axis] : axis));
}

int shl_found_find_axis(const shl_found *found, const shl_meaning *dimension, unsigned taken) {
    for (int axis = 0; axis < found->array.form->file_rank; axis++)
        if (!(taken >> axis & 1) && shl_same_dimension(shl_found_axis(found, axis), dimension))
            return axis;
    return -1;
}

void *shl_catalog_own(shl_catalog *catalog, void *memory) {
    shl_bytes_put(&catalog->owned, (void *)&memory, sizeof memory);
    if (!catalog->owned.failed)
        return memory;
    free(memory);
    return NULL;
}

shl_view *shl_view_of(shl_catalog *catalog, shl_found *found) {
    if (found->view || !(found->view = shl_catalog_own(catalog, calloc(1, sizeof(shl_view)))))
        return found->view;
    found->view->form = *found->array.form;
    for (int axis = 0; axis < SHL_MAX_RANK; axis++)
        found->view->stored[axis] = axis;
    return found->view;
}

shl_status shl_view_transpose(shl_catalog *catalog, shl_found *found, const int *from,
                              shl_error *error) {
    int rank = found->array.form->file_rank, unmoved = 0;
    while (unmoved < rank && from[unmoved] == unmoved)
        unmoved++;
    if (unmoved == rank)
        return SHL_OK;
    shl_view *view = shl_view_of(catalog, found);
    if (!view)
        return SHL_FAIL_MEMORY(error);
    const shl_view was = *view;
    for (int axis = 0; axis < rank; axis++) {
        view->stored[axis] = was.stored[from[axis]];
        view->form.dims[axis] = was.form.dims[from[axis]];
        view->form.chunk[axis] = was.form.chunk[from[axis]];
    }
    return SHL_OK;
}

shl_status shl_view_reorder(shl_aligner *a, shl_found *found, int axis, const shl_meaning *model,
                            shl_error *error) {
    shl_catalog *catalog = &a->files->catalog;
    const shl_meaning *stored =
        shl_found_meaning(found, SHL_OF_AXES + (found->view ? found->view->stored[axis] : axis));
    struct shl_known_order *known = &a->known[axis];
    if (known->model != model || known->axis != stored) {
        shl_coordinate_pair pair;
        int64_t *order = NULL;
        if (shl_coordinates_pair(model, stored, &pair))
            SHL_TRY(shl_coordinates_order(&pair, &order, error));
        if (order && !shl_catalog_own(catalog, order))
            return SHL_FAIL_MEMORY(error);
        *known = (struct shl_known_order){model, stored, order};
    }
    if (!known->order)
        return SHL_END;
    shl_view *view = shl_view_of(catalog, found);
    if (!view)
        return SHL_FAIL_MEMORY(error);
    view->orders[axis] = known->order;
    view->models[axis] = model;
    return SHL_OK;
}

static shl_status view_flat(shl_catalog *catalog, shl_found *found, shl_error *error) {
    if (!shl_view_of(catalog, found))
        return SHL_FAIL_MEMORY(error);
    shl_form *form = &found->view->form;
    const shl_record *record = found->record;
    memmove(form->dims + 1, form->dims, (size_t)form->rank * sizeof *form->dims);
    memmove(form->chunk + 1, form->chunk, (size_t)form->rank * sizeof *form->chunk);
    int64_t samples = (int64_t)(record->offsets_size / sizeof(uint64_t)) - 1,
            *length = &form->dims[1 + record->flat_axis];
    form->dims[0] = samples;
    form->chunk[0] =
        form->chunk[1 + record->flat_axis] / SHL_MAX(*length / SHL_MAX(samples, 1), 1) + 1;
    *length = (int64_t)record->longest;
    form->ragged_axes = 2U << record->flat_axis;
    form->rank++;
    form->file_rank++;
    for (int axis = 0; axis < SHL_MAX_RANK; axis++)
        found->view->stored[axis] = (axis + SHL_MAX_RANK - 1) % SHL_MAX_RANK;
    return SHL_OK;
}

shl_status shl_files_view_flat_arrays(shl_files *f, shl_error *error) {
    const shl_description *d = &f->description;
    for (const shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++) {
        const shl_variable *variable = &f->catalog.variables[spec->variable];
        for (size_t unit = 0; spec->index == SHL_INDEX_NONE && unit < shl_found_count(variable);
             unit++) {
            shl_found *found = shl_found_in(variable, unit);
            if (found->offsets && (spec->sample_axes != 1 || spec->steps.count ||
                                   spec->patch.count || spec->slab.count))
                return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                                "%s: field %s: with a table of its samples it has one sample axis, "
                                "and no steps, patch or slab",
                                shl_files_name(f, spec->variable, unit).text, spec->name);
            if (found->offsets && !found->view)
                SHL_TRY(view_flat(&f->catalog, found, error));
        }
    }
    return SHL_OK;
}

void shl_aligner_warn(shl_aligner *a, size_t unit, const char *ours, size_t other_variable,
                      size_t other_unit, const char *theirs) {
    if (!a->has_warned)
        shl_dataset_warn(&a->files->dataset,
                         "%s has %s, but %s has %s; they arrive as they are, and if that is meant, "
                         "set \"align\" to false",
                         shl_files_name(a->files, a->number, unit).text, ours,
                         shl_files_name(a->files, other_variable, other_unit).text, theirs);
    a->has_warned = true;
}

static shl_status align_variable(shl_files *f, size_t number, shl_error *error) {
    static shl_status (*const steps[])(shl_aligner *, shl_error *) = {
        shl_align_pairs, shl_align_files, shl_align_values, shl_align_fields};
    const shl_description *d = &f->description;
    shl_aligner a = {f, number, &f->catalog.variables[number]};
    for (const shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++)
        if (shl_reads_variable(spec, number) && spec->sample_axes >= a.sample_axes) {
            a.sample_axes = spec->sample_axes;
            a.axis_of = spec->axis_of;
            a.runs_on |= d->is_continuous && spec->has_time;
        }
    for (size_t i = 0; i < SHL_COUNT(steps); i++) {
        a.has_warned = false;
        SHL_TRY(steps[i](&a, error));
    }
    return SHL_OK;
}

shl_status shl_files_align(shl_files *f, shl_error *error) {
    size_t lead = (size_t)(f->lead - f->catalog.variables);
    if (!f->description.aligns)
        return SHL_OK;
    SHL_TRY(align_variable(f, lead, error));
    for (size_t number = 0; number < f->catalog.variable_count; number++)
        if (number != lead)
            SHL_TRY(align_variable(f, number, error));
    return SHL_OK;
}

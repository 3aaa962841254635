/* Gives a variable the coordinates of the leading one, and of those before it. */
#include "dataset/described/align.h"

static size_t lead_of(const shl_aligner *a) {
    return (size_t)(a->files->lead - a->files->catalog.variables);
}

/* One of the variable's axes, and the one that it should agree with. */
typedef struct match {
    int axis, other_axis;
    size_t other, other_unit; /* its variable */
} match;

static const shl_selector *selector_of(const shl_field_spec *spec, const shl_found *found,
                                       int axis) {
    static const shl_selector all = {0};
    const shl_form *form = found->array.form;
    const shl_selector *selector =
        axis < spec->sample_axes
            ? NULL
            : shl_selection_of(&spec->select, axis - spec->sample_axes,
                               form->rank - form->is_complex - spec->sample_axes);
    return selector ? selector : &all;
}

/* False if every field of the variable takes the axis as it is. Otherwise what one of them takes.
 */
static bool find_selected(const shl_files *f, size_t variable, size_t unit, int axis,
                          shl_indices *indices) {
    const shl_description *d = &f->description;
    const shl_found *found = shl_found_in(&f->catalog.variables[variable], unit);
    int64_t length = shl_found_form(found)->dims[axis];
    for (const shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++)
        if (shl_reads_variable(spec, variable) &&
            shl_selector_resolve(selector_of(spec, found, axis), length, indices) &&
            (indices->list || indices->count != length || indices->step < 0))
            return true;
    *indices = (shl_indices){0, 1, .count = length};
    return false;
}

/* Grids of other sizes are meant to differ, but should run the same way. */
static bool agree_as_selected(const shl_coordinate_pair *pair, const shl_indices *selected) {
    double runs[2];
    for (int side = 0; side < 2; side++) {
        const shl_meaning *axis = pair->axes[side];
        if (selected[side].count == 0 || axis->count != axis->length)
            return selected[0].count != selected[1].count;
        runs[side] = axis->numbers[shl_index_at(&selected[side], selected[side].count - 1)] -
                     axis->numbers[shl_index_at(&selected[side], 0)];
    }
    if (selected[0].count != selected[1].count)
        return pair->axes[0]->is_text || !(runs[0] * runs[1] < 0);
    for (int64_t i = 0; i < selected[0].count; i++)
        if (!shl_coordinates_match(pair, (uint64_t)shl_index_at(&selected[0], i),
                                   (uint64_t)shl_index_at(&selected[1], i)))
            return false;
    return true;
}

/* A selection counts places as they are stored, and may be the user's own cure. */
static shl_status align_axis(shl_aligner *a, size_t unit, match m, shl_error *error) {
    const shl_files *f = a->files;
    shl_found *found = shl_found_in(a->variable, unit);
    const shl_meaning *own = shl_found_axis(found, m.axis);
    const shl_meaning *model =
        shl_found_axis(shl_found_in(&f->catalog.variables[m.other], m.other_unit), m.other_axis);
    shl_coordinate_pair pair;
    shl_indices selected[2];
    if (!shl_coordinates_pair(model, own, &pair) || shl_coordinates_equal(&pair))
        return SHL_OK;
    find_selected(f, m.other, m.other_unit, m.other_axis, &selected[0]);
    bool is_selected = find_selected(f, a->number, unit, m.axis, &selected[1]);
    if (model->length == own->length && !is_selected && !found->array.form->varies &&
        (selected[0].list || selected[0].step > 0)) {
        shl_status status = shl_view_reorder(a, found, m.axis, model, error);
        if (status != SHL_END)
            return status;
    }
    if (!agree_as_selected(&pair, selected))
        shl_aligner_warn(a, unit, shl_describe_axis(own).text, m.other, m.other_unit,
                         shl_describe_axis(model).text);
    return SHL_OK;
}

/* In another file, lat may be latitude and time valid_time. */
static bool is_same_axis(const shl_meaning *a, const shl_meaning *b, bool in_one_file) {
    if (!a || !b || shl_same_dimension(a, b) || in_one_file)
        return shl_same_dimension(a, b);
    return (shl_meaning_is_time(a) && shl_meaning_is_time(b)) ||
           (strncmp(a->units, "degrees_", strlen("degrees_")) == 0 &&
            strcmp(a->units, b->units) == 0);
}

static bool transposes(const shl_description *d, size_t variable) {
    for (const shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++)
        if (shl_reads_variable(spec, variable) && spec->transpose.count)
            return true;
    return false;
}

/* The axes among the bits of `*done` have met their model already. */
static shl_status align_with(shl_aligner *a, size_t other, unsigned *done, shl_error *error) {
    const shl_files *f = a->files;
    const shl_variable *variable = &f->catalog.variables[other];
    const shl_found *own = shl_found_in(a->variable, 0), *model = shl_found_in(variable, 0);
    size_t count = shl_found_count(a->variable);
    int before = -1, first = own->array.form->file_rank;
    for (int axis = 0; axis < own->array.form->file_rank; axis++) {
        match m = {axis, 0, other};
        while (m.other_axis < model->array.form->file_rank &&
               !is_same_axis(shl_found_axis(own, axis), shl_found_axis(model, m.other_axis),
                             own->file == model->file))
            m.other_axis++;
        bool is_own_time = shl_meaning_is_time(shl_found_axis(own, axis)) &&
                           axis >= a->sample_axes && !(shl_follows_lead(a) && variable == f->lead);
        if (m.other_axis == model->array.form->file_rank || *done >> axis & 1 || is_own_time)
            continue;
        *done |= 1U << axis;
        if (m.other_axis < before && !transposes(&f->description, a->number) &&
            !transposes(&f->description, other)) {
            shl_error ours = {0};
            shl_error_append(&ours, "%s before %s", shl_found_axis(own, first)->name,
                             shl_found_axis(own, axis)->name);
            shl_aligner_warn(a, 0, ours.message, other, 0,
                             "them the other way round (\"transpose\" turns either)");
        }
        before = m.other_axis;
        first = axis;
        for (size_t unit = 0; !(a->runs_on && axis + 1 == a->sample_axes) && unit < count; unit++) {
            m.other_unit = shl_found_count(variable) == count ? unit : 0;
            SHL_TRY(align_axis(a, unit, m, error));
        }
    }
    return SHL_OK;
}

/* Equal lengths alone do not make the same samples. */
static void compare_samples(shl_aligner *a, unsigned done) {
    const shl_found *own = shl_found_in(a->variable, 0), *lead = shl_found_in(a->files->lead, 0);
    for (int axis = 0; axis < a->sample_axes - a->runs_on; axis++) {
        const shl_meaning *ours = shl_found_axis(own, axis),
                          *theirs = shl_found_axis(lead, a->axis_of[axis]);
        shl_coordinate_pair pair;
        if (!(done >> axis & 1) && *shl_meaning_name(ours) && *shl_meaning_name(theirs) &&
            !(shl_coordinates_pair(theirs, ours, &pair) && shl_coordinates_equal(&pair)))
            shl_aligner_warn(a, 0, shl_describe_axis(ours).text, lead_of(a), 0,
                             shl_describe_axis(theirs).text);
    }
    for (size_t unit = 0; shl_follows_lead(a) && unit < a->files->unit_count; unit++) {
        const shl_meaning *ours = shl_found_meaning(shl_found_in(a->variable, unit), SHL_OF_TIME);
        const shl_meaning *theirs =
            shl_found_meaning(shl_found_in(a->files->lead, unit), SHL_OF_TIME);
        shl_coordinate_pair pair;
        if (shl_coordinates_pair(theirs, ours, &pair) && !shl_coordinates_equal(&pair))
            shl_aligner_warn(a, unit, shl_describe_axis(ours).text, lead_of(a), unit,
                             shl_describe_axis(theirs).text);
    }
}

shl_status shl_align_fields(shl_aligner *a, shl_error *error) {
    if (a->variable == a->files->lead || !shl_found_in(a->variable, 0)->distances)
        return SHL_OK;
    unsigned done = 0;
    SHL_TRY(align_with(a, lead_of(a), &done, error));
    compare_samples(a, done);
    for (size_t other = 0; other < a->number; other++)
        SHL_TRY(align_with(a, other, &done, error));
    return SHL_OK;
}

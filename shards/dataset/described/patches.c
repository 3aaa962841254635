/* What patches are cut from, and where each lies. A patch counts the points of its coarsest field.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/random.h"
#include "dataset/described/files.h"

/* Of a field in one of its own units, after its selection. */
static shl_status measure(const shl_files *f, const shl_file_field *field, size_t unit,
                          int64_t *lengths, shl_error *error) {
    const shl_field_spec *spec = field->chooser.spec;
    const shl_form *form =
        shl_found_form(shl_found_in(&f->catalog.variables[spec->variable], unit));
    shl_choice choice;
    shl_status status = form->varies || form->is_text
                            ? SHL_FAIL(error, SHL_ERR_ARGUMENT, "lists and texts have no patches")
                            : shl_choose(&field->chooser, form, NULL, &choice, error);
    for (int i = 0; status == SHL_OK && i < spec->patch.count; i++)
        if ((lengths[i] = choice.axes[shl_patched_axis(spec, form, i)].length) == 0)
            status = SHL_FAIL(error, SHL_ERR_DATA, "it is empty");
    return SHL_WITHIN(status, error, "%s: field %s: ", shl_files_name(f, spec->variable, unit).text,
                      spec->name);
}

/* Files whose times run on must have the same grid, which the first gives. */
static size_t own_unit(const shl_files *f, const shl_file_field *field, size_t unit) {
    return f->catalog.variables[field->chooser.spec->variable].starts ? 0 : unit;
}

static shl_status find_extents(const shl_files *f, size_t unit, int64_t *extents,
                               shl_error *error) {
    for (const shl_file_field *field = f->fields; field < f->fields + f->description.field_count;
         field++) {
        int64_t lengths[SHL_MAX_DIMS];
        if (field->chooser.spec->patch.count)
            SHL_TRY(measure(f, field, own_unit(f, field, unit), lengths, error));
        for (int i = 0; i < field->chooser.spec->patch.count; i++)
            extents[i] = extents[i] ? SHL_MIN(extents[i], lengths[i]) : lengths[i];
    }
    return SHL_OK;
}

static shl_status check_scale(shl_files *f, shl_file_field *field, shl_error *error) {
    const shl_field_spec *spec = field->chooser.spec;
    const shl_variable *variable = &f->catalog.variables[spec->variable];
    const shl_integers *turn = &f->description.patch.turn;
    int64_t *scale = field->chooser.scale, lengths[SHL_MAX_DIMS];
    for (size_t unit = 0; unit < (variable->starts ? shl_found_count(variable) : f->unit_count);
         unit++) {
        const int64_t *extents =
            f->extents + (variable->starts ? 0 : unit) * (size_t)spec->patch.count;
        SHL_TRY(measure(f, field, unit, lengths, error));
        for (int i = 0; i < spec->patch.count; i++) {
            scale[i] = unit ? scale[i] : SHL_MIN(lengths[i] / SHL_MAX(extents[i], 1), INT32_MAX);
            if (lengths[i] != scale[i] * extents[i])
                return SHL_FAIL(error, SHL_ERR_DATA,
                                "%s: field %s has %" PRId64
                                " points on axis %d of the patch, where the coarsest has %" PRId64
                                "; it must have a whole multiple, and the same in every file",
                                shl_files_name(f, spec->variable, unit).text, spec->name,
                                lengths[i], i, extents[i]);
        }
    }
    if (turn->count && scale[turn->values[0]] != scale[turn->values[1]])
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "field %s is finer on one of the axes of \"turn\" than on the other",
                        spec->name);
    return SHL_OK;
}

shl_status shl_files_measure_patches(shl_files *f, shl_error *error) {
    size_t rank = (size_t)f->description.patch.shape.count;
    if (rank == 0)
        return SHL_OK;
    if (!(f->extents = calloc(f->unit_count * rank, sizeof *f->extents)))
        return SHL_FAIL_MEMORY(error);
    for (size_t unit = 0; unit < f->unit_count; unit++)
        SHL_TRY(find_extents(f, unit, f->extents + unit * rank, error));
    for (shl_file_field *field = f->fields; field < f->fields + f->description.field_count; field++)
        if (field->chooser.spec->patch.count)
            SHL_TRY(check_scale(f, field, error));
    if (f->description.patch.foreground &&
        !(f->foreground = shl_foreground_make(&f->description.patch, &f->dataset.cache_bytes)))
        return SHL_FAIL_MEMORY(error);
    return SHL_OK;
}

/* Round a periodic axis the last overlaps the first. Otherwise it ends with the volume. */
static int64_t count_along(const shl_patch_spec *p, int axis, int64_t extent) {
    int64_t length = p->shape.values[axis], step = length - p->overlap[axis];
    return p->wraps >> axis & 1 ? (extent + step - 1) / step
                                : (SHL_MAX(extent - length, 0) + step - 1) / step + 1;
}

int64_t shl_files_count_patches(const shl_files *f, size_t unit) {
    const shl_patch_spec *p = &f->description.patch;
    uint64_t count = 1;
    for (int axis = 0; p->is_grid && axis < p->shape.count; axis++)
        count = shl_mul_saturated(
            count, (uint64_t)count_along(p, axis,
                                         f->extents[unit * (size_t)p->shape.count + (size_t)axis]));
    return (int64_t)SHL_MIN(count, INT64_MAX);
}

shl_patch shl_files_place_patch(const shl_files *f, const shl_whereabouts *where, uint64_t key,
                                const int64_t *centre) {
    const shl_patch_spec *p = &f->description.patch;
    shl_random random = {shl_random_at(key, SHL_FOR_PLACE)};
    shl_patch patch = {.flips = (unsigned)shl_random_next(&random) & p->flips};
    patch.turns = (unsigned)shl_random_below(&random, p->turn.count ? 4 : 1);
    int64_t number = where->patch;
    for (int axis = p->shape.count - 1; axis >= 0; axis--) {
        int64_t extent = f->extents[where->unit * (size_t)p->shape.count + (size_t)axis];
        int64_t length = p->shape.values[axis], *origin = &patch.origin[axis];
        bool wraps = p->wraps >> axis & 1;
        int64_t last = wraps ? extent - 1 : extent - length;
        if (p->is_grid) {
            *origin = number % count_along(p, axis, extent) * (length - p->overlap[axis]);
            number /= count_along(p, axis, extent);
        } else {
            *origin = centre ? centre[axis] - length / 2
                             : (int64_t)shl_random_below(&random, (uint64_t)SHL_MAX(last, 0) + 1);
        }
        /* A volume that is too small lies in the middle. */
        *origin = wraps      ? (*origin % extent + extent) % extent
                  : last < 0 ? last / 2
                             : SHL_MIN(SHL_MAX(*origin, 0), last);
    }
    return patch;
}

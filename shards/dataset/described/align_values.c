/* Gives a variable's numbers, in all its files, the meaning that they have in the first: times
 * count from its origin, and names keep their values. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "dataset/described/align.h"

enum {
    FARTHEST_FLOAT = 1 << 12 /* of origins in units, so that a float keeps 11 bits of a fraction */
};

/* A double keeps no nanoseconds, and an integer needs room for the times beyond the origin. */
static bool can_hold(shl_dtype dtype, const shl_recoding *r) {
    if (dtype == SHL_F64 || r->count > 0)
        return dtype < SHL_C64;
    if (dtype == SHL_F32)
        return fabs(r->offset) <= FARTHEST_FLOAT;
    double room = ldexp(1, (int)SHL_MIN(8 * shl_dtype_size(dtype), 52) - 2);
    return dtype <= SHL_I64 && dtype >= SHL_U32 && r->scale == floor(r->scale) && r->scale <= 1e6 &&
           r->offset == floor(r->offset) && r->offset <= room &&
           r->offset >= (dtype % 2 ? -room : 0);
}

/* Marks and packed numbers are no times, until they are unpacked. */
static bool can_recode(const shl_aligner *a, const shl_form *form, const shl_recoding *r) {
    const shl_description *d = &a->files->description;
    for (const shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++)
        if (shl_reads_variable(spec, a->number) &&
            (!can_hold(shl_delivered_dtype(spec, form), r) ||
             (!spec->unpacks && (form->is_packed || (form->marks_missing && r->count == 0)))))
            return false;
    return true;
}

/* `known` has the names of the files so far. It gains those whose values are still free. */
static bool match_codes(shl_bytes *known, const shl_meaning *own, shl_recoding *r) {
    bool are_apart = true;
    for (const double *code = own->numbers; code < own->numbers + own->count; code += 2) {
        const double *list = (const double *)known->data, *named = NULL;
        bool is_taken = false;
        for (size_t i = 0; i < known->size / sizeof *list; i += 2) {
            is_taken |= list[i] == code[0];
            named = list[i + 1] == code[1] && !(named && *named == code[0]) ? list + i : named;
        }
        if (named && *named != code[0])
            r->codes[r->count++] = (struct shl_code){code[0], *named};
        else if (!named && !is_taken)
            shl_bytes_put(known, code, 2 * sizeof *code);
        are_apart &= named || !is_taken;
    }
    return are_apart;
}

static void warn_of_units(shl_aligner *a, size_t unit, const shl_meaning *own,
                          const shl_meaning *model, bool are_times) {
    char ours[200], theirs[300];
    snprintf(ours, sizeof ours, "units of \"%s\"%s%s", own->units,
             *own->calendar ? " in the calendar " : "", own->calendar);
    snprintf(theirs, sizeof theirs, "\"%s\"%s%s%s", model->units,
             *model->calendar ? " in the calendar " : "", model->calendar,
             are_times ? " (\"unpack\" and a \"dtype\" of f64 put them on one origin)" : "");
    shl_aligner_warn(a, unit, ours, a->number, 0, theirs);
}

static shl_status recode(shl_aligner *a, size_t unit, const shl_meaning *model, shl_bytes *known,
                         shl_recoding *r, shl_error *error) {
    shl_found *found = shl_found_in(a->variable, unit);
    const shl_meaning *own = shl_found_meaning(found, SHL_OF_VALUES);
    const shl_form *form = found->array.form;
    if (!match_codes(known, own, r) || (r->count && !can_recode(a, form, r))) {
        shl_aligner_warn(a, unit, "names for its values", a->number, 0,
                         "other names for the same values");
        return SHL_OK;
    }
    if (!shl_same_units(model, own)) {
        bool are_times = shl_convert_times(own, model, &r->scale, &r->offset);
        if (!are_times || !can_recode(a, form, r)) {
            warn_of_units(a, unit, own, model, are_times);
            return SHL_OK;
        }
    } else if (r->count == 0) {
        return SHL_OK;
    }
    size_t size = sizeof *r + r->count * sizeof *r->codes;
    shl_view *view = shl_view_of(&a->files->catalog, found);
    shl_recoding *kept = shl_catalog_own(&a->files->catalog, malloc(size));
    if (!view || !kept)
        return SHL_FAIL_MEMORY(error);
    view->recoding = memcpy(kept, r, size);
    return SHL_OK;
}

/* The user has named the units. */
static shl_status recode_times(shl_aligner *a, const char *units, shl_error *error) {
    for (size_t unit = 0; unit < shl_found_count(a->variable); unit++) {
        shl_found *found = shl_found_in(a->variable, unit);
        const shl_meaning *own = shl_found_meaning(found, SHL_OF_VALUES);
        shl_meaning wanted = own ? *own : (shl_meaning){0};
        snprintf(wanted.units, sizeof wanted.units, "%s", units);
        shl_view *view = shl_view_of(&a->files->catalog, found);
        shl_recoding *r = shl_catalog_own(&a->files->catalog, calloc(1, sizeof *r));
        if (!view || !r)
            return SHL_FAIL_MEMORY(error);
        view->recoding = r;
        if (!shl_convert_times(own, &wanted, &r->scale, &r->offset))
            return SHL_FAIL(error, SHL_ERR_DATA,
                            "%s: \"units\" needs times, but its own units are \"%s\"",
                            shl_files_name(a->files, a->number, unit).text, own ? own->units : "");
    }
    return SHL_OK;
}

shl_status shl_align_values(shl_aligner *a, shl_error *error) {
    if (a->files->description.variables[a->number].units)
        return recode_times(a, a->files->description.variables[a->number].units, error);
    const shl_meaning *model = shl_found_meaning(shl_found_in(a->variable, 0), SHL_OF_VALUES);
    if (!model)
        return SHL_OK;
    shl_bytes known = {0}, room = {0};
    shl_bytes_put(&known, model->numbers, model->count * sizeof(double));
    shl_status status = SHL_OK;
    for (size_t unit = 1; status == SHL_OK && unit < shl_found_count(a->variable); unit++) {
        const shl_meaning *own = shl_found_meaning(shl_found_in(a->variable, unit), SHL_OF_VALUES);
        if (!own || own == model)
            continue;
        shl_recoding *r = shl_bytes_resize(&room, sizeof *r + own->count * sizeof(double));
        if (r)
            *r = (shl_recoding){.scale = 1};
        status = r ? recode(a, unit, model, &known, r, error) : SHL_FAIL_MEMORY(error);
    }
    status = known.failed ? SHL_FAIL_MEMORY(error) : status;
    shl_bytes_free(&known);
    shl_bytes_free(&room);
    return status;
}

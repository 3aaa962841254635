/* Gives a variable the files and the sample axes that go with the leading one's. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "dataset/described/align.h"

static const shl_meaning *time_of(const shl_aligner *a, const shl_found *found) {
    for (int axis = 0; axis < found->array.form->file_rank; axis++)
        if (shl_meaning_is_time(shl_found_axis(found, axis)))
            return shl_found_axis(found, axis);
    const shl_meaning *time = shl_found_meaning(found, SHL_OF_TIME);
    return time || a->sample_axes == 0 ? time : shl_found_axis(found, a->sample_axes - 1);
}

typedef struct dated {
    double start, tolerance;
    size_t unit;
} dated;

static int by_start(const void *first, const void *second) {
    const dated *a = first, *b = second;
    return a->start != b->start ? (a->start < b->start ? -1 : 1)
                                : (a->unit > b->unit) - (a->unit < b->unit);
}

static bool sort_by_time(const shl_aligner *a, const shl_variable *variable, dated *list) {
    const shl_meaning *model = time_of(a, shl_found_in(a->files->lead, 0));
    for (size_t unit = 0; unit < shl_found_count(variable); unit++) {
        shl_coordinate_pair pair;
        if (!shl_coordinates_pair(model, time_of(a, shl_found_in(variable, unit)), &pair))
            return false;
        list[unit] = (dated){INFINITY, pair.tolerance, unit};
        for (uint64_t i = 0; i < pair.axes[1]->count; i++)
            list[unit].start = fmin(list[unit].start, shl_coordinate_at(&pair, 1, i));
    }
    qsort(list, shl_found_count(variable), sizeof *list, by_start);
    return true;
}

static bool lie_together(const shl_variable *a, const shl_variable *b) {
    bool are_together = a->found.size == b->found.size;
    for (size_t unit = 0; are_together && unit < shl_found_count(a); unit++)
        are_together = shl_found_in(a, unit)->file == shl_found_in(b, unit)->file;
    return are_together;
}

static void move_files(shl_variable *variable, const dated *to, const dated *from,
                       shl_found *room) {
    for (size_t i = 0; i < shl_found_count(variable); i++)
        room[to[i].unit] = *shl_found_in(variable, from[i].unit);
    memcpy(variable->found.data, room, variable->found.size);
}

static uint64_t hash_digits(const shl_aligner *a, const shl_variable *variable, size_t unit) {
    const char *path =
        shl_catalog_file(&a->files->catalog, shl_found_in(variable, unit)->file)->path;
    uint64_t hash = 0;
    for (; *path; path++)
        hash = isdigit((unsigned char)*path) ? shl_hash_more(hash, path, 1) : hash;
    return hash;
}

/* Where pairs of files have the same numbers, one that has not shows that each side lacks a file.
 */
static void compare_numbers(shl_aligner *a) {
    const shl_files *f = a->files;
    size_t agreeing = 0, odd = SIZE_MAX;
    for (size_t unit = 0; unit < f->unit_count; unit++)
        if (hash_digits(a, a->variable, unit) == hash_digits(a, f->lead, unit))
            agreeing += hash_digits(a, f->lead, unit) != 0;
        else
            odd = SHL_MIN(odd, unit);
    if (agreeing && odd != SIZE_MAX)
        shl_dataset_warn(&a->files->dataset,
                         "%s goes with %s, though other pairs of files have the same numbers; if "
                         "that is meant, set \"align\" to false",
                         shl_files_name(f, a->number, odd).text,
                         shl_files_name(f, (size_t)(f->lead - f->catalog.variables), odd).text);
}

/* Files whose names sort otherwise than the lead's go with those of their times. Where time
 * is continuous, they come in its order. */
static shl_status pair_files(shl_aligner *a, shl_error *error) {
    shl_catalog *c = &a->files->catalog;
    size_t count = shl_found_count(a->variable);
    dated *leads = calloc(2 * count, sizeof *leads);
    shl_found *room = calloc(count, sizeof *room);
    shl_status status = leads && room ? SHL_OK : SHL_FAIL_MEMORY(error);
    bool matches = status == SHL_OK && sort_by_time(a, a->variable, leads + count) &&
                   (a->runs_on ? shl_meaning_is_time(time_of(a, shl_found_in(a->variable, 0)))
                               : sort_by_time(a, a->files->lead, leads));
    for (size_t i = 0; matches && i < count; i++) {
        leads[i].unit = a->runs_on ? i : leads[i].unit;
        matches = a->runs_on || fabs(leads[i].start - leads[count + i].start) <= leads[i].tolerance;
    }
    for (shl_variable *v = c->variables; matches && v < c->variables + c->variable_count; v++)
        if (v != a->variable && lie_together(v, a->variable))
            move_files(v, leads, leads + count, room);
    if (matches)
        move_files(a->variable, leads, leads + count, room);
    else if (status == SHL_OK && count == a->files->unit_count)
        compare_numbers(a);
    free(leads);
    free(room);
    return status;
}

/* Its first array gets the lead's sample dimensions in front; shl_align_files does the others. */
shl_status shl_align_pairs(shl_aligner *a, shl_error *error) {
    const shl_description *d = &a->files->description;
    if (a->runs_on ||
        (shl_follows_lead(a) && !d->groups && !lie_together(a->variable, a->files->lead)))
        SHL_TRY(pair_files(a, error));
    for (const shl_field_spec *spec = d->fields; spec < d->fields + d->field_count; spec++)
        if (shl_reads_variable(spec, a->number) && spec->sample_axes != a->sample_axes)
            return SHL_OK;
    shl_found *first = shl_found_in(a->variable, 0);
    int from[SHL_MAX_RANK] = {0};
    unsigned taken = 0;
    for (int axis = 0; axis < first->array.form->file_rank; axis++) {
        from[axis] =
            axis < a->sample_axes
                ? shl_found_find_axis(
                      first, shl_found_axis(shl_found_in(a->files->lead, 0), a->axis_of[axis]),
                      taken)
                : __builtin_ctz(~taken);
        if (from[axis] < 0)
            return SHL_OK;
        taken |= 1U << from[axis];
    }
    return shl_view_transpose(&a->files->catalog, first, from, error);
}

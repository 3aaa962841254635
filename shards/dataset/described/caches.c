/* Decides which variables keep chunks in memory, and how many. */
#include <stdlib.h>

#include "dataset/described/files.h"

enum {
    TINY_SAMPLE = 64,         /* such as a label: a chunk of them saves a read for each */
    LARGEST_PLAIN = 32 << 20, /* of those chunks */
    WASTEFUL = 4, /* a chunk that is this many times what a sample uses of its variable */
    PACKING_BYTES = 96 << 20 /* of chunks that are at hand at a time, within the default cache */
};

typedef struct demand {
    size_t variable;
    size_t chunk_size, used; /* the largest, and the bytes that one sample takes of all */
    uint64_t chunks, neighbours;
    size_t unit; /* with that chunk */
    bool inflates, is_reused;
} demand;

static size_t need_of(const demand *d) {
    return shl_mul_saturated(d->chunks, d->chunk_size);
}

static void add_field(demand *d, const shl_files *f, const shl_file_field *field) {
    const shl_field_spec *spec = field->chooser.spec;
    const shl_form *form =
        shl_found_form(shl_found_in(&f->catalog.variables[spec->variable], d->unit));
    size_t used = form->varies ? SHL_REFERENCE_SIZE
                               : field->choice.size / field->chooser.value_size /
                                     (size_t)SHL_MAX(spec->layers, 1) * shl_dtype_size(form->dtype);
    const shl_found *first = shl_found_in(&f->catalog.variables[spec->variable], 0);
    if (first->offsets) /* its choice is of the longest */
        used = SHL_MIN(used, f->dataset.traits[spec->column].mean_size);
    uint64_t neighbours = 1;
    for (int axis = spec->sample_axes - 1, last = axis; axis >= 0; axis--) {
        int64_t times = SHL_MAX(f->units[SHL_MIN(d->unit, f->unit_count - 1)].times, 1);
        if (form->chunk[axis] > 1)
            neighbours = axis == last ? shl_divide_up((uint64_t)form->chunk[axis],
                                                      (uint64_t)f->description.stride)
                                      : (uint64_t)(form->chunk[axis] * times);
    }
    d->is_reused |= d->used > 0 || neighbours > 1 || spec->offsets.count > 1 ||
                    spec->patch.count > 0 || spec->sample_axes < f->description.sample_axes ||
                    shl_found_count(&f->catalog.variables[d->variable]) < f->unit_count;
    d->used += used;
    d->neighbours = SHL_MAX(d->neighbours, neighbours);
}

/* Members of one dataset have the same chunks. */
static bool have_same_chunks(const shl_files *f, size_t first, size_t second) {
    const shl_variable *a = &f->catalog.variables[first], *b = &f->catalog.variables[second];
    bool are_same =
        a->found.size == b->found.size &&
        strcmp(f->description.variables[first].path, f->description.variables[second].path) == 0;
    for (size_t unit = 0; are_same && unit < shl_found_count(a); unit++) {
        const shl_found *x = shl_found_in(a, unit), *y = shl_found_in(b, unit);
        are_same = (x->array.form->has_chunk_files ? x->file == y->file : x->holder == y->holder) &&
                   strcmp(x->group, y->group) == 0 && x->array.form->route == SHL_ROUTE_DIRECT &&
                   y->array.form->route == SHL_ROUTE_DIRECT;
    }
    return are_same;
}

static void find_members(shl_files *f) {
    shl_variable *variables = f->catalog.variables;
    for (size_t v = 0; v < f->catalog.variable_count; v++)
        while (variables[v].first_member < v && !have_same_chunks(f, variables[v].first_member, v))
            variables[v].first_member++;
}

static demand measure(shl_files *f, size_t number) {
    demand d = {number};
    shl_variable *variable = &f->catalog.variables[number];
    for (size_t unit = 0; unit < shl_found_count(variable); unit++) {
        shl_array *array = &shl_found_in(variable, unit)->array;
        if (array->form->route != SHL_ROUTE_DIRECT)
            continue;
        array->first_chunk = d.chunks;
        d.chunks += shl_form_chunk_count(array->form);
        bool inflates = array->form->filter_count > 0;
        size_t size = shl_form_chunk_size(array->form);
        if (inflates > d.inflates || (inflates == d.inflates && size > d.chunk_size))
            d = (demand){number, size, .chunks = d.chunks, .unit = unit, .inflates = inflates};
    }
    size_t fields = 0;
    for (size_t i = 0; i < f->description.field_count; i++)
        if (f->description.fields[i].index == SHL_INDEX_NONE &&
            f->catalog.variables[f->description.fields[i].variable].first_member == number) {
            add_field(&d, f, &f->fields[i]);
            fields++;
        }
    variable->is_shared = fields > 1;
    return d;
}

static int by_need(const void *a, const void *b) {
    return shl_compare_u64(&(uint64_t){need_of(a)}, &(uint64_t){need_of(b)});
}

/* It depends on the files alone, since the ids that `pack` gives depend on it. */
static void note_locality(shl_dataset *dataset, const demand *d) {
    if (!d->inflates || d->neighbours <= dataset->locality.run || need_of(d) <= PACKING_BYTES)
        return;
    double run_bytes = (double)need_of(d) * (double)d->neighbours / (double)dataset->info.samples;
    dataset->locality =
        (shl_locality){d->neighbours, (uint64_t)SHL_MAX(PACKING_BYTES / run_bytes, 1)};
}

static shl_status give(shl_files *f, const demand *d, size_t share, size_t *given,
                       shl_error *error) {
    bool is_tiny = d->used <= TINY_SAMPLE && d->chunk_size <= LARGEST_PLAIN && need_of(d) <= share;
    if (d->chunks == 0 || !d->is_reused || (!d->inflates && !is_tiny))
        return SHL_OK;
    size_t places = SHL_MIN(SHL_MIN(share / d->chunk_size, d->chunks), UINT32_MAX - 1);
    if (places < d->chunks && d->chunk_size / WASTEFUL >= d->used)
        shl_dataset_warn(
            &f->dataset,
            "%s has compressed chunks of %zu bytes, of which a sample takes %zu, so a shuffle "
            "inflates them again and again; use `shardline pack`, or a --chunk-cache above %zuM",
            shl_files_name(f, d->variable, d->unit).text, d->chunk_size, d->used, need_of(d) >> 20);
    if (places == 0)
        return SHL_OK;
    *given = places * d->chunk_size;
    f->dataset.cache_bytes += *given;
    shl_variable *variable = &f->catalog.variables[d->variable];
    variable->cache = shl_chunk_cache_make(d->chunks, places, d->chunk_size);
    variable->caches_plain = !d->inflates;
    return variable->cache ? SHL_OK : SHL_FAIL_MEMORY(error);
}

/* The modest come first, and leave the rest of their share to the others. */
shl_status shl_files_make_caches(shl_files *f, size_t budget, shl_error *error) {
    size_t count = f->catalog.variable_count, waiting = 0;
    demand *demands = calloc(count, sizeof *demands);
    if (!demands)
        return SHL_FAIL_MEMORY(error);
    find_members(f);
    size_t remembered = 0;
    for (size_t s = 0; s < count; s++) {
        demands[s] = measure(f, s);
        if (f->catalog.variables[s].is_shared)
            remembered = shl_add_saturated(
                remembered, SHL_MAX(demands[s].used, demands[s].inflates * demands[s].chunk_size));
        waiting += demands[s].inflates && demands[s].is_reused;
        note_locality(&f->dataset, &demands[s]);
        if (demands[s].inflates)
            f->dataset.reader_bytes = SHL_MAX(f->dataset.reader_bytes, 2 * demands[s].chunk_size);
    }
    f->dataset.reader_bytes += SHL_MIN(remembered, SHL_MEMO_BYTES);
    qsort(demands, count, sizeof *demands, by_need);
    shl_status status = SHL_OK;
    for (const demand *d = demands; d < demands + count && status == SHL_OK; d++) {
        size_t given = 0;
        waiting -= d->inflates && d->is_reused;
        status = give(f, d, budget / (waiting + 1), &given, error);
        budget -= given;
    }
    free(demands);
    return status;
}

/* From a field's choice to reads of arrays. */
#include "dataset/described/gather.h"

#include <inttypes.h>
#include <stdio.h>

#include "dataset/chunked/heap.h"

shl_index_words shl_spell_indices(const int64_t *indices, int count) {
    shl_index_words words = {""};
    for (int axis = 0, length = 0; axis < count; axis++)
        length +=
            snprintf(words.text + length, sizeof words.text - (size_t)length, "%s%" PRId64 "%s",
                     axis ? ", " : "[", indices[axis], axis + 1 == count ? "]" : "");
    return words;
}

size_t shl_find_step(const shl_files *f, const shl_field_spec *spec, const shl_whereabouts *where,
                     int64_t offset, int64_t *indices) {
    const shl_variable *variable = &f->catalog.variables[spec->variable];
    size_t unit = where->unit;
    int64_t time = where->time + offset;
    if (variable->starts) {
        unit = 0;
        for (size_t end = shl_found_count(variable); unit + 1 < end;)
            *(variable->starts[(unit + end) / 2] <= time ? &unit : &end) = (unit + end) / 2;
        time -= variable->starts[unit];
    }
    for (int axis = 0; axis < spec->sample_axes; axis++)
        indices[axis] = spec->has_time && axis + 1 == spec->sample_axes
                            ? time
                            : where->indices[spec->axis_of[axis]];
    return unit;
}

/* Steps that lie evenly in one array. Without any, all lie there as the choice has them. */
typedef struct run {
    size_t unit;
    int64_t indices[SHL_MAX_SAMPLE_AXES]; /* of the first */
    int64_t place, count, step;
} run;

/* One layer, on its way. */
typedef struct job {
    shl_files_reader *reader;
    const shl_load *load;
    const shl_file_field *field;
    const shl_choice *choice;
    const shl_found *found;
    shl_array_read read;
    shl_fallback_target target;
    shl_packed_target packed;
    size_t size;
} job;

/* Its size, and its shape if that comes first, must be those of the steps and layers before. */
static shl_status begin_value(job *j, const shl_choice *choice, shl_error *error) {
    size_t head = j->field->head_size, size = choice->size + head;
    if (j->size != SIZE_MAX &&
        (j->size != size || (j->load->buffer && memcmp(j->load->buffer, choice->shape, head) != 0)))
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "it has another length than the field's other steps or entries");
    SHL_TRY(shl_load_check_room(j->load, j->size = size, error));
    if (j->load->buffer && head)
        memcpy(j->load->buffer, choice->shape, head);
    return SHL_OK;
}

/* Moves the read from a sample of its own to that sample's place, and to what is needed of it. */
static void enter_flat(job *j, uint64_t start) {
    shl_axis_read *read = &j->read.axes[j->found->record->flat_axis];
    shl_range needed = j->load->needed;
    read->indices.first += (int64_t)start;
    if (!j->field->is_plain_flat || needed.begin == needed.end)
        return;
    size_t item = (size_t)read->stride, first = needed.begin / item;
    read->indices.first += (int64_t)first;
    read->indices.count = read->length =
        (int64_t)(SHL_MIN(shl_divide_up(needed.end, item), (uint64_t)read->length) - first);
    j->read.to += j->read.to ? first * item : 0;
}

/* A list has no view of its own: that of its array has led to it. */
static shl_status gather(job *j, const run *r, shl_error *error) {
    const shl_field_spec *spec = j->field->chooser.spec;
    const shl_view *view = j->found->array.form->varies ? NULL : j->found->view;
    const shl_form *form = view ? &view->form : j->read.array->form;
    const uint64_t *offsets = j->found->offsets ? j->found->offsets + r->indices[0] : NULL;
    shl_form of_sample;
    if (offsets) {
        of_sample = *form;
        of_sample.dims[1 + j->found->record->flat_axis] = (int64_t)(offsets[1] - offsets[0]);
        form = &of_sample;
    }
    shl_choice own;
    const shl_choice *choice = j->choice ? j->choice : j->field->changes ? &own : &j->field->choice;
    if (choice == &own)
        SHL_TRY(shl_choose(&j->field->chooser, form, &j->reader->drawn.patch, &own, error));
    SHL_TRY(begin_value(j, choice, error));
    if (j->load->wants_size)
        return SHL_OK;
    for (int axis = 0; axis < form->rank; axis++) {
        shl_axis_read *read = &j->read.axes[view ? view->stored[axis] : axis];
        *read = choice->axes[axis];
        if (r->count && axis == choice->step_axis)
            *read = (shl_axis_read){{0, r->step, .count = r->count}, 0, r->count, read->stride};
        read->indices.first += axis < spec->sample_axes ? r->indices[axis] : 0;
        read->indices.order = view ? view->orders[axis] : NULL;
    }
    j->read.to = j->load->buffer;
    if (j->read.to)
        j->read.to += r->place * choice->axes[choice->step_axis].stride +
                      spec->layer * choice->axes[SHL_STACK_AXIS].stride +
                      (ptrdiff_t)j->field->head_size;
    if (offsets)
        enter_flat(j, *offsets);
    j->read.channel = choice->channel_axis == SHL_STACK_AXIS ? (size_t)spec->layer : 0;
    return shl_array_gather(&j->reader->arrays, &j->read, error);
}

/* Only reading tells where the values lie, so a dry run does that too. */
static shl_status follow_reference(job *j, const shl_hyperslab *element, shl_reference *reference,
                                   uint64_t *address, shl_error *error) {
    shl_io *io = j->read.input.io;
    bool is_dry = io->mode.is_dry;
    io->mode.is_dry = false;
    shl_status status =
        shl_references_read(&j->reader->arrays, &j->read, element, reference, error);
    if (status == SHL_OK && reference->count)
        status = shl_heap_find(&j->reader->arrays, &j->read.input, j->found->array.form, *reference,
                               address, error);
    io->mode.is_dry = is_dry;
    return status;
}

/* The element's values become an array of their own, of this one sample. */
static shl_status gather_list(job *j, const run *r, shl_error *error) {
    const shl_form *form = j->found->array.form;
    shl_hyperslab element;
    for (int axis = 0; axis < form->rank; axis++) {
        element.start[j->found->view ? j->found->view->stored[axis] : axis] = r->indices[axis];
        element.step[axis] = element.count[axis] = 1;
    }
    shl_reference reference = {0};
    shl_chunk values = {0};
    if (form->route == SHL_ROUTE_SHARDS) {
        SHL_TRY(shl_packed_load_whole(&j->packed,
                                      shl_array_chunk(&j->found->array, (uint64_t)r->indices[0]),
                                      &j->reader->list, error));
        if (j->read.input.io->mode.is_dry)
            return SHL_OK;
        reference.count = (uint32_t)j->reader->list.size;
    } else if (form->route == SHL_ROUTE_LIBRARY) {
        SHL_TRY(shl_fallback_fetch_list(&j->target, &element, &j->reader->list, error));
        j->reader->arrays.bytes_read += j->reader->list.size;
        reference.count = (uint32_t)(j->reader->list.size / shl_dtype_size(form->dtype));
    } else {
        SHL_TRY(follow_reference(j, &element, &reference, &values.address, error));
    }
    if (reference.count > j->found->record->longest)
        return SHL_FAIL(error, SHL_ERR_DATA, "its length is damaged");
    shl_form list = shl_form_of_list(form, reference.count);
    list.route = form->route == SHL_ROUTE_DIRECT ? SHL_ROUTE_DIRECT : SHL_ROUTE_MEMORY;
    shl_array array = {&list, j->reader->list.data, &values};
    j->read.array = &array;
    j->read.cache = NULL;
    shl_status status = gather(j, &(run){.count = 1, .step = 1}, error);
    j->read.array = NULL;
    return status;
}

static shl_status read_run(const shl_files *f, job *j, const run *r, shl_error *error) {
    const shl_field_spec *spec = j->field->chooser.spec;
    const shl_variable *variable = &f->catalog.variables[spec->variable];
    const shl_variable *owner = &f->catalog.variables[variable->first_member];
    j->found = shl_found_in(variable, r->unit);
    const shl_form *form = j->found->array.form;
    shl_array_read *read = &j->read;
    read->array = &j->found->array;
    read->conversion = j->field->conversion;
    read->conversion.from = form->dtype;
    read->conversion.swaps = form->swaps;
    read->conversion.recoding = j->found->view ? j->found->view->recoding : NULL;
    read->conversion.packing = spec->unpacks ? &form->packing : NULL;
    read->padding = &j->field->padding;
    read->part = j->load->part;
    read->parts = j->load->parts;
    read->cache = form->filter_count > 0 || owner->caches_plain ? owner->cache : NULL;
    read->is_shared = owner->is_shared && !form->varies && !j->choice;
    read->files = f->dataset.storage.sources + shl_found_in(owner, r->unit)->holder;
    read->input = (shl_input){form->has_chunk_files ? NULL : *read->files, j->reader->common.io};
    if (form->route == SHL_ROUTE_SHARDS) {
        j->packed =
            (shl_packed_target){&j->reader->packed, j->found->file, spec->variable, read->input.io};
        read->lend = shl_packed_lend;
        read->context = &j->packed;
    } else if (form->route != SHL_ROUTE_DIRECT && read->input.io->mode.is_dry &&
               !j->load->wants_size) {
        return SHL_OK;
    }
    if (form->route == SHL_ROUTE_LIBRARY) {
        const shl_variable_spec *wanted = &f->description.variables[spec->variable];
        const char *address = shl_storage_origin(&f->dataset.storage, j->found->file)->address;
        j->target = (shl_fallback_target){f->fallback,     read->array,  address,
                                          j->found->group, wanted->path, wanted->member};
        read->fetch = shl_fallback_fetch;
        read->context = &j->target;
    }
    return (form->varies ? gather_list : gather)(j, r, error);
}

/* The longest one from this place among the steps on. */
static run find_run(const shl_files *f, const shl_field_spec *spec, const shl_drawn *d,
                    int64_t place) {
    run r = {.place = place, .count = 1, .step = 1};
    int64_t first = shl_index_at(&spec->offsets, place) * d->step_size,
            indices[SHL_MAX_SAMPLE_AXES];
    r.unit = shl_find_step(f, spec, &d->where, first, r.indices);
    for (; spec->has_time && spec->sample_axes && place + r.count < spec->offsets.count;
         r.count++) {
        int64_t offset = shl_index_at(&spec->offsets, place + r.count) * d->step_size;
        if (shl_find_step(f, spec, &d->where, offset, indices) != r.unit ||
            (r.count > 1 && offset != first + r.count * r.step))
            break;
        r.step = (offset - first) / r.count;
    }
    return r;
}

shl_status shl_gather_layer(shl_files_reader *reader, const shl_file_field *field,
                            const shl_choice *choice, const shl_load *load, size_t *size,
                            shl_error *error) {
    const shl_files *f = (const shl_files *)reader->common.dataset;
    const shl_field_spec *spec = field->chooser.spec;
    const shl_drawn *d = &reader->drawn;
    job j; /* most of it is set only where it is needed, since this runs for every value */
    j.reader = reader;
    j.load = load;
    j.field = field;
    j.choice = choice;
    j.size = *size;
    /* A list of steps in one array is read at once, so that no chunk is inflated twice. */
    bool is_one_read = spec->offsets.count > 1 && spec->has_time && !f->description.is_continuous &&
                       d->step_size == 1;
    for (int64_t place = 0; place < spec->offsets.count;) {
        run r = is_one_read ? (run){0} : find_run(f, spec, d, place);
        if (is_one_read)
            r.unit = shl_find_step(f, spec, &d->where, 0, r.indices);
        shl_status status = read_run(f, &j, &r, error);
        *size = j.size;
        SHL_TRY(SHL_WITHIN(
            status, error,
            "%s%s: sample %" PRIu64 ": field %s: ", shl_files_name(f, spec->variable, r.unit).text,
            shl_spell_indices(r.indices, spec->sample_axes).text, d->id, spec->name));
        place += is_one_read ? spec->offsets.count : r.count;
    }
    return SHL_OK;
}

/* Reads one field of one sample. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/chunked/heap.h"
#include "dataset/hdf5/files.h"

typedef struct reader {
    shl_reader common; /* first */
    shl_array_reader arrays;
    shl_bytes list; /* the values of a variable-length element, from the library */
} reader;

shl_status shl_files_open_reader(shl_dataset *dataset, bool for_loading, shl_reader **out,
                                 shl_error *error) {
    reader *r = calloc(1, sizeof *r);
    if (!r)
        return SHL_FAIL_MEMORY(error);
    *out = &r->common;
    const shl_catalog *catalog = &((shl_files *)dataset)->catalog;
    for (size_t s = 0; for_loading && s < catalog->variable_count; s++)
        SHL_TRY(shl_array_reader_reserve(
            &r->arrays, shl_found_in(&catalog->variables[s], 0)->array.form, error));
    return SHL_OK;
}

void shl_files_close_reader(shl_reader *common) {
    reader *r = (reader *)common;
    shl_array_reader_free(&r->arrays);
    shl_bytes_free(&r->list);
    free(r);
}

/* Such as "[3, 17]". */
static void write_indices(char *text, size_t capacity, const int64_t *indices, int count) {
    size_t length = 0;
    *text = '\0';
    for (int axis = 0; axis < count; axis++)
        length += (size_t)snprintf(text + length, capacity - length, "%s%" PRId64 "%s",
                                   axis ? ", " : "[", indices[axis], axis + 1 == count ? "]" : "");
}

typedef struct sample_name {
    char text[SHL_LONGEST_NAME + 1];
} sample_name;

static size_t name_sample(const shl_files *f, const shl_whereabouts *w, sample_name *name) {
    const shl_found *found = shl_found_in(f->lead, w->unit);
    char indices[24 * SHL_MAX_SAMPLE_AXES];
    write_indices(indices, sizeof indices, w->indices, f->description.sample_axes);
    snprintf(name->text, sizeof name->text, "%.3000s%s%.900s%s",
             shl_catalog_file(&f->catalog, found->file)->path, *found->group ? ":" : "",
             found->group, indices);
    return strlen(name->text);
}

void shl_files_blame(shl_dataset *dataset, uint64_t id, shl_error *error) {
    shl_whereabouts w = shl_files_find((shl_files *)dataset, id);
    sample_name name;
    name_sample((shl_files *)dataset, &w, &name);
    shl_error_prepend(error, "%.400s: sample %" PRIu64 ": ", name.text, id);
}

/* One load, on its way. */
typedef struct job {
    reader *reader;
    const shl_load *load;
    const shl_file_field *field;
    const shl_found *found;
    shl_whereabouts where;
    shl_array_read read;
    shl_fallback_target target;
    size_t size;
} job;

/* A list has no view of its own: that of its array has led to it. */
static shl_status gather(job *j, const int64_t *indices, shl_error *error) {
    const shl_view *view = j->found->array.form->varies ? NULL : j->found->view;
    const shl_form *form = view ? &view->form : j->read.array->form;
    shl_choice own;
    const shl_choice *choice = j->field->changes ? &own : &j->field->choice;
    if (j->field->changes)
        SHL_TRY(shl_choose(&j->field->chooser, form, &own, error));
    SHL_TRY(shl_load_check_room(j->load, j->size = choice->size, error));
    for (int axis = 0; axis < form->rank; axis++) {
        shl_axis_read *read = &j->read.axes[view ? view->stored[axis] : axis];
        *read = choice->axes[axis];
        read->indices.first += axis < j->field->chooser.spec->sample_axes ? indices[axis] : 0;
        read->indices.order = view ? view->orders[axis] : NULL;
    }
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
static shl_status gather_list(job *j, shl_error *error) {
    const shl_form *form = j->found->array.form;
    int64_t back[SHL_MAX_SAMPLE_AXES] = {0};
    shl_hyperslab element;
    for (int axis = 0; axis < form->rank; axis++) {
        back[axis] = -shl_index_at(&j->field->choice.axes[axis].indices, 0);
        element.start[j->found->view ? j->found->view->stored[axis] : axis] =
            j->where.indices[axis] - back[axis];
        element.step[axis] = element.count[axis] = 1;
    }
    shl_reference reference = {0};
    shl_chunk values = {0};
    if (form->route == SHL_ROUTE_LIBRARY) {
        SHL_TRY(shl_fallback_fetch_list(&j->target, &element, &j->reader->list, error));
        j->reader->arrays.bytes_read += j->reader->list.size;
        reference.count = (uint32_t)(j->reader->list.size / shl_dtype_size(form->dtype));
    } else {
        SHL_TRY(follow_reference(j, &element, &reference, &values.address, error));
    }
    if (reference.count > j->found->record->longest)
        return SHL_FAIL(error, SHL_ERR_DATA, "its length is damaged");
    shl_form list = shl_form_of_list(form, reference.count);
    list.route = form->route == SHL_ROUTE_LIBRARY ? SHL_ROUTE_MEMORY : SHL_ROUTE_DIRECT;
    shl_array array = {&list, j->reader->list.data, &values};
    j->read.array = &array;
    j->read.cache = NULL;
    shl_status status = gather(j, back, error);
    j->read.array = NULL;
    return status;
}

static shl_status gather_any(job *j, shl_error *error) {
    return j->found->array.form->varies ? gather_list(j, error)
                                        : gather(j, j->where.indices, error);
}

static shl_status read_field(shl_files *f, job *j, shl_error *error) {
    const shl_field_spec *spec = j->field->chooser.spec;
    const shl_variable *variable = &f->catalog.variables[spec->variable];
    j->found = shl_found_in(variable, j->where.unit);
    const shl_form *form = j->found->array.form;
    shl_array_read *read = &j->read;
    read->array = &j->found->array;
    read->conversion = j->field->conversion;
    read->conversion.from = form->dtype;
    read->conversion.swaps = form->swaps;
    read->conversion.recoding = j->found->view ? j->found->view->recoding : NULL;
    read->conversion.packing = spec->unpacks ? &form->packing : NULL;
    read->padding = &j->field->padding;
    read->to = j->load->buffer;
    read->part = j->load->part;
    read->parts = j->load->parts;
    read->cache = form->filter_count > 0 || variable->caches_plain ? variable->cache : NULL;
    read->input = (shl_input){f->dataset.storage.sources[j->found->holder], j->reader->common.io};
    if (form->route != SHL_ROUTE_DIRECT && read->input.io->mode.is_dry)
        return SHL_OK;
    if (form->route == SHL_ROUTE_LIBRARY) {
        const shl_variable_spec *wanted = &f->description.variables[spec->variable];
        const char *address = shl_storage_origin(&f->dataset.storage, j->found->file)->address;
        j->target = (shl_fallback_target){f->fallback,     read->array,  address,
                                          j->found->group, wanted->path, wanted->member};
        read->fetch = shl_fallback_fetch;
        read->context = &j->target;
    }
    return gather_any(j, error);
}

static shl_status deliver(const shl_load *load, const void *value, size_t size, size_t *given,
                          shl_error *error) {
    SHL_TRY(shl_load_check_room(load, *given = size, error));
    if (load->buffer)
        memcpy(load->buffer, value, size);
    return SHL_OK;
}

static int64_t index_of(const shl_files *f, shl_index_kind kind, const shl_whereabouts *w) {
    switch (kind) {
    case SHL_INDEX_FILE:
        return f->units[w->unit].file;
    case SHL_INDEX_GROUP:
        return (int64_t)w->unit;
    default:
        return w->indices[kind == SHL_INDEX_ROW ? 0 : f->description.sample_axes - 1];
    }
}

shl_status shl_files_load(shl_reader *common, const shl_load *load, size_t *size,
                          shl_error *error) {
    shl_files *f = (shl_files *)common->dataset;
    job j; /* most of it is set only where it is needed, since this runs for every value */
    j.where = shl_files_find(f, load->id);
    if (load->column == f->description.field_count) {
        sample_name name;
        return deliver(load, name.text, name_sample(f, &j.where, &name), size, error);
    }
    const shl_field_spec *spec = &f->description.fields[load->column];
    if (spec->index != SHL_INDEX_NONE)
        return deliver(load, &(int64_t){index_of(f, spec->index, &j.where)}, sizeof(int64_t), size,
                       error);

    j.reader = (reader *)common;
    j.load = load;
    j.field = &f->fields[load->column];
    j.size = j.reader->arrays.bytes_read = 0;
    shl_status status = read_field(f, &j, error);
    common->bytes_read += j.reader->arrays.bytes_read;
    *size = j.size;
    if (status == SHL_OK)
        return SHL_OK;
    char indices[24 * SHL_MAX_SAMPLE_AXES];
    write_indices(indices, sizeof indices, j.where.indices, spec->sample_axes);
    return SHL_WITHIN(status, error, "%s%s: sample %" PRIu64 ": field %s: ",
                      shl_files_name(f, spec->variable, j.where.unit).text, indices, load->id,
                      spec->name);
}

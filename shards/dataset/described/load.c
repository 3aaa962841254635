/* Reads one field of one sample. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/described/gather.h"

shl_status shl_files_open_reader(shl_dataset *dataset, bool for_loading, shl_reader **out,
                                 shl_error *error) {
    shl_files_reader *r = calloc(1, sizeof *r);
    if (!r)
        return SHL_FAIL_MEMORY(error);
    *out = &r->common;
    r->packed.files = (shl_files *)dataset;
    const shl_catalog *catalog = &((shl_files *)dataset)->catalog;
    for (size_t s = 0; for_loading && s < catalog->variable_count; s++)
        SHL_TRY(shl_array_reader_reserve(
            &r->arrays, shl_found_in(&catalog->variables[s], 0)->array.form, error));
    return SHL_OK;
}

void shl_files_close_reader(shl_reader *common) {
    shl_files_reader *r = (shl_files_reader *)common;
    shl_array_reader_free(&r->arrays);
    shl_packed_reader_free(&r->packed);
    shl_bytes_free(&r->list);
    shl_bytes_free(&r->labels);
    free(r);
}

typedef struct sample_name {
    char text[SHL_LONGEST_NAME + 1];
} sample_name;

static size_t name_sample(const shl_files *f, const shl_whereabouts *w, sample_name *name) {
    const shl_found *found = shl_found_in(f->lead, w->unit);
    char patch[32] = "";
    if (f->description.patch.is_grid)
        snprintf(patch, sizeof patch, " patch %" PRId64, w->patch);
    snprintf(name->text, sizeof name->text, "%.3000s%s%.900s%s%s",
             shl_catalog_file(&f->catalog, found->file)->path, *found->group ? ":" : "",
             found->group, shl_spell_indices(w->indices, f->description.sample_axes).text, patch);
    return strlen(name->text);
}

void shl_files_blame(shl_dataset *dataset, uint64_t id, shl_error *error) {
    shl_whereabouts w = shl_files_find((shl_files *)dataset, id);
    sample_name name;
    name_sample((shl_files *)dataset, &w, &name);
    shl_error_prepend(error, "%.400s: sample %" PRIu64 ": ", name.text, id);
}

static shl_status deliver(const shl_load *load, const void *value, size_t size, size_t *given,
                          shl_error *error) {
    SHL_TRY(shl_load_check_room(load, *given = size, error));
    if (load->buffer && size)
        memcpy(load->buffer, value, size);
    return SHL_OK;
}

/* Its value along this axis of the patch, if it has several. */
static int64_t index_of(const shl_files *f, shl_index_kind kind, const shl_drawn *d, size_t axis) {
    int64_t earlier = f->units[d->where.unit].earlier;
    switch (kind) {
    case SHL_INDEX_FILE:
        return f->units[d->where.unit].file;
    case SHL_INDEX_GROUP:
        return (int64_t)d->where.unit;
    case SHL_INDEX_STEP_SIZE:
        return d->step_size;
    case SHL_INDEX_ORIGIN:
        return d->patch.origin[axis];
    case SHL_INDEX_FLIPS:
        return d->patch.flips >> axis & 1;
    case SHL_INDEX_TURNS:
        return d->patch.turns;
    default:
        if (f->description.sample_axes > 1)
            return kind == SHL_INDEX_ROW ? d->where.indices[0] + earlier : d->where.time;
        return d->where.time + (f->description.is_continuous ? 0 : earlier);
    }
}

/* A row's fields come one after the other, and share what the first has drawn and read. */
static void draw(const shl_files *f, shl_files_reader *r, const shl_load *load) {
    shl_drawn *d = &r->drawn;
    uint64_t key = load->key ? load->key : load->id;
    bool is_same = r->has_drawn && d->id == load->id && d->key == key;
    if (!is_same || r->part != load->part || r->common.io->mode.bypasses_caches) {
        shl_memo_clear(&r->arrays.memo);
        shl_packed_reader_forget(&r->packed);
    }
    r->arrays.memo.next = 0;
    r->part = load->part;
    if (is_same)
        return;
    const shl_indices *sizes = &f->description.step_sizes;
    uint64_t choice = sizes->count > 1 ? shl_scale_below(shl_random_at(key, SHL_FOR_STEP_SIZE),
                                                         (uint64_t)sizes->count)
                                       : 0;
    d->id = load->id;
    d->key = key;
    d->where = shl_files_find(f, load->id);
    d->step_size = shl_index_at(sizes, (int64_t)choice);
    d->has_patch = false;
    r->has_drawn = true;
}

static shl_status load_field(const shl_files *f, shl_files_reader *r, const shl_load *load,
                             size_t *size, shl_error *error) {
    const shl_file_field *field = &f->fields[f->description.firsts[load->column]];
    const shl_field_spec *spec = field->chooser.spec;
    if (shl_needs_patch(spec) && !r->drawn.has_patch) {
        if (r->common.io->mode.is_dry && f->foreground &&
            f->dataset.traits[load->column].needs_caller)
            return SHL_OK;
        SHL_TRY(shl_draw_patch(r, error));
    }
    if (spec->index != SHL_INDEX_NONE) {
        int64_t values[SHL_MAX_DIMS];
        size_t bytes = f->dataset.columns[load->column].value_size;
        for (size_t axis = 0; axis < bytes / sizeof *values; axis++)
            values[axis] = index_of(f, spec->index, &r->drawn, axis);
        return deliver(load, values, bytes, size, error);
    }
    if (load->wants_size && field->is_plain_flat) {
        int64_t indices[SHL_MAX_SAMPLE_AXES];
        size_t unit = shl_find_step(f, spec, &r->drawn.where, 0, indices);
        const uint64_t *offsets =
            shl_found_in(&f->catalog.variables[spec->variable], unit)->offsets + *indices;
        *size = (offsets[1] - offsets[0]) * (size_t)field->choice.axes[1].stride;
        return SHL_OK;
    }
    size_t own = SIZE_MAX;
    shl_status status = SHL_OK;
    for (int64_t layer = 0; status == SHL_OK && layer < SHL_MAX(spec->layers, 1); layer++)
        status = shl_gather_layer(r, field + layer, NULL, load, &own, error);
    *size = own == SIZE_MAX ? 0 : own;
    return status;
}

/* A sample that is one of those in shards keeps its name. */
static shl_status load_name(const shl_files *f, shl_files_reader *r, const shl_load *load,
                            size_t *size, shl_error *error) {
    const shl_whereabouts *w = &r->drawn.where;
    const shl_found *found = shl_found_in(f->lead, w->unit);
    sample_name name;
    if (found->array.form->route != SHL_ROUTE_SHARDS || f->description.sample_axes != 1 ||
        f->description.patch.is_grid)
        return deliver(load, name.text, name_sample(f, w, &name), size, error);
    shl_chunk value = shl_array_chunk(&found->array, (uint64_t)w->indices[0]);
    value.column = (uint32_t)f->packed[found->file]->info.field_count;
    SHL_TRY(shl_packed_load_whole(&(shl_packed_target){&r->packed, found->file, .io = r->common.io},
                                  value, &r->list, error));
    return deliver(load, r->list.data, r->list.size, size, error);
}

shl_status shl_files_load(shl_reader *common, const shl_load *load, size_t *size,
                          shl_error *error) {
    const shl_files *f = (shl_files *)common->dataset;
    shl_files_reader *r = (shl_files_reader *)common;
    draw(f, r, load);
    r->arrays.bytes_read = r->packed.bytes_read = 0;
    shl_status status = (load->column < f->description.column_count ? load_field : load_name)(
        f, r, load, size, error);
    common->bytes_read += r->arrays.bytes_read + r->packed.bytes_read;
    return status;
}

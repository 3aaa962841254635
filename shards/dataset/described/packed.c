/* A value is loaded in the blocks that have checksums, each once for a sample. */
#include "dataset/described/packed.h"

#include <stdlib.h>

#include "dataset/packed/manifest.h"

enum {
    COMPARED_NAMES = 64
};

typedef struct shl_held_value {
    shl_bytes bytes, has_block;
    size_t file;
    uint64_t id;
    bool is_dry;
} shl_held_value;

static bool has_windows(const shl_files *f, size_t file) {
    const shl_description *d = &f->description;
    for (const shl_field_spec *spec = d->fields; d->aligns && spec < d->fields + d->field_count;
         spec++)
        if (spec->steps.count && spec->sample_axes == 1 && spec->has_time &&
            shl_may_hold(shl_catalog_file(&f->catalog, file), d, spec->variable))
            return true;
    return false;
}

/* Only their names tell whether samples are in the order that they had. */
static shl_status check_order(shl_dataset *packed, shl_error *error) {
    char names[2][SHL_LONGEST_NAME + 1] = {"", ""};
    for (uint64_t id = 0; id < SHL_MIN(packed->info.samples, COMPARED_NAMES); id++) {
        size_t size;
        SHL_TRY(shl_dataset_read(packed, id, NULL, names[id % 2], SHL_LONGEST_NAME, &size, error));
        names[id % 2][size] = '\0';
        if (strverscmp(names[id % 2], names[(id + 1) % 2]) < 0)
            return SHL_FAIL(
                error, SHL_ERR_DATA,
                "%s: \"steps\" would take neighbouring samples, but %.200s comes after %.200s; "
                "pack them with --no-shuffle, or if that is meant, set \"align\" to false",
                packed->name, names[id % 2], names[(id + 1) % 2]);
    }
    return SHL_OK;
}

static shl_status open_folder(shl_files *f, size_t file, shl_error *error) {
    const shl_listed *listed = shl_catalog_file(&f->catalog, file);
    const shl_file_head *head = (const shl_file_head *)listed->stamp;
    if (head->manifest_size == 0)
        return SHL_OK;
    if (!f->packed && !(f->packed = calloc(f->catalog.listed, sizeof(shl_dataset *))))
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_dataset_open_manifest(listed->path, head + 1, head->manifest_size, &f->packed[file],
                                      error));
    const shl_dataset *packed = f->packed[file];
    shl_dataset *d = &f->dataset;
    d->info.shards += packed->info.shards - 1;
    d->info.bytes += packed->info.bytes;
    shl_read_depth_widen(&d->depth, packed->depth);
    if (f->catalog.listed == 1) {
        d->info.classes = packed->info.classes;
        d->info.class_count = packed->info.class_count;
    }
    return has_windows(f, file) ? check_order(f->packed[file], error) : SHL_OK;
}

shl_status shl_files_open_packed(shl_files *f, shl_error *error) {
    for (size_t file = 0; file < f->catalog.listed; file++)
        SHL_TRY(open_folder(f, file, error));
    for (size_t v = 0; f->packed && v < f->catalog.variable_count; v++) {
        const shl_found *first = shl_found_in(&f->catalog.variables[v], 0);
        if (first->array.form->route == SHL_ROUTE_SHARDS)
            f->dataset.reader_bytes += first->record->longest;
    }
    return SHL_OK;
}

void shl_packed_reader_forget(shl_packed_reader *r) {
    for (size_t v = 0; r->values && v < r->files->catalog.variable_count; v++)
        r->values[v].has_block.size = 0;
}

void shl_packed_reader_free(shl_packed_reader *r) {
    for (size_t file = 0; r->readers && file < r->files->catalog.listed; file++)
        shl_reader_close(r->readers[file]);
    for (size_t v = 0; r->values && v < r->files->catalog.variable_count; v++) {
        shl_bytes_free(&r->values[v].bytes);
        shl_bytes_free(&r->values[v].has_block);
    }
    free((void *)r->readers);
    free(r->values);
}

static const shl_column *column_of(const shl_packed_target *t, shl_chunk value) {
    return &t->reader->files->packed[t->file]->columns[value.column];
}

static shl_status load(const shl_packed_target *t, shl_chunk value, shl_range needed, shl_bytes *to,
                       shl_error *error) {
    shl_packed_reader *r = t->reader;
    if (!r->readers && !(r->readers = calloc(r->files->catalog.listed, sizeof(shl_reader *))))
        return SHL_FAIL_MEMORY(error);
    shl_reader **inner = &r->readers[t->file];
    shl_status status = *inner ? SHL_OK : shl_reader_open(r->files->packed[t->file], inner, error);
    if (status != SHL_OK) {
        shl_reader_close(*inner);
        *inner = NULL;
        return status;
    }
    size_t room = column_of(t, value)->max_size, size = 0;
    if (!t->io->mode.is_dry && !shl_bytes_resize(to, room))
        return SHL_FAIL_MEMORY(error);
    (*inner)->io = t->io;
    (*inner)->bytes_read = 0;
    status =
        shl_reader_load(*inner,
                        (shl_load){value.address, value.column,
                                   t->io->mode.is_dry ? NULL : to->data, room, .needed = needed},
                        &size, error);
    r->bytes_read += (*inner)->bytes_read;
    to->size = t->io->mode.is_dry ? to->size : SHL_MIN(size, room);
    return status;
}

shl_status shl_packed_load_whole(const shl_packed_target *t, shl_chunk value, shl_bytes *to,
                                 shl_error *error) {
    return load(t, value, (shl_range){0}, to, error);
}

shl_status shl_packed_lend(void *context, shl_chunk value, shl_range bytes, const uint8_t **memory,
                           shl_error *error) {
    const shl_packed_target *t = context;
    shl_packed_reader *r = t->reader;
    if (!r->values && !(r->values = calloc(r->files->catalog.variable_count, sizeof *r->values)))
        return SHL_FAIL_MEMORY(error);
    shl_held_value *held = &r->values[t->variable];
    const shl_column *column = column_of(t, value);
    uint64_t block = column->is_compressed ? column->max_size : SHL_BLOCK_SIZE;
    if (!held->has_block.size || held->file != t->file || held->id != value.address ||
        held->is_dry != t->io->mode.is_dry) {
        *held = (shl_held_value){held->bytes, held->has_block, t->file, value.address,
                                 t->io->mode.is_dry};
        if (!shl_bytes_resize(&held->has_block, shl_divide_up(column->max_size, block)))
            return SHL_FAIL_MEMORY(error);
        memset(held->has_block.data, 0, held->has_block.size);
    }
    for (uint64_t i = bytes.begin / block; i * block < bytes.end; i++) {
        if (!held->has_block.data[i])
            SHL_TRY(load(t, value, (shl_range){i * block, i * block + 1}, &held->bytes, error));
        held->has_block.data[i] = true;
    }
    *memory = held->bytes.data;
    return SHL_OK;
}

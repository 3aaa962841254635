/* The packing pipeline. */
#include "write/pack.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/pipeline.h"
#include "base/random.h"
#include "sampler/permutation.h"
#include "write/writer.h"

#define LARGEST_PICTURE ((size_t)1 << 30)

enum {
    CELLS_PER_THREAD = 8
};

const shl_field shl_pack_fields[2] = {
    {.struct_size = sizeof(shl_field), .name = "image", .kind = SHL_FIELD_IMAGE},
    {.struct_size = sizeof(shl_field), .name = "label", .dtype = SHL_I64},
};

/* One picture on its way from a thread to the writer. */
typedef struct cell {
    const char *name;
    int64_t label;
    shl_bytes file;
    shl_stored_picture picture;
    shl_error failure;
} cell;

typedef struct job {
    shl_pack *pack;
    shl_permutation shuffle;
    uint64_t begin, window;
    cell *cells;
} job;

static shl_status load_picture(const shl_pack *pack, cell *c, shl_error *error) {
    shl_path path;
    SHL_TRY(shl_path_format(&path, error, "%s/%s", pack->folder, c->name));
    shl_status status = shl_file_read(path.text, LARGEST_PICTURE, &c->file, error);
    if (status == SHL_ERR_IO && access(path.text, R_OK) != 0 &&
        (errno == ENOENT || errno == EACCES || errno == ELOOP))
        return SHL_ERR_DATA; /* this file's own fault */
    SHL_TRY(status);
    status = shl_store_picture(&c->picture, shl_writer_storage(pack->writer),
                               (shl_value){c->file.data, c->file.size}, error);
    if (status != SHL_OK)
        shl_error_prepend(error, "%s: ", path.text);
    return status;
}

static void prepare(void *context, uint64_t number, int thread) {
    job *j = context;
    const shl_source *source = j->pack->source;
    const shl_source_item *items = (const shl_source_item *)source->items.data;
    shl_source_item item = items[shl_permutation_at(&j->shuffle, j->begin + number)];
    cell *c = &j->cells[number % j->window];
    c->name = (const char *)source->names.data + item.name;
    c->label = item.label;
    c->failure.status = load_picture(j->pack, c, &c->failure);
}

static shl_status consume(void *context, uint64_t number, shl_error *error) {
    job *j = context;
    shl_pack *pack = j->pack;
    cell *c = &j->cells[number % j->window];
    if (pack->on_picture)
        pack->on_picture(pack->context);
    if (c->failure.status == SHL_OK) {
        const shl_value values[] = {c->picture.value, {&c->label, sizeof c->label}};
        const shl_extent extents[] = {c->picture.extent, {0, 0}};
        pack->untiled += !c->picture.is_tiled;
        pack->source_bytes += c->file.size;
        return shl_writer_append_checked(pack->writer, c->name, values, extents, error);
    }
    /* These are not the picture's fault. Skipping would lose all that a failing disk still holds.
     */
    if (c->failure.status == SHL_ERR_MEMORY || c->failure.status == SHL_ERR_IO)
        return shl_error_copy(error, &c->failure);
    if (!pack->skip_bad) {
        shl_error_append(&c->failure, "; --on-bad skip leaves such files out");
        return shl_error_copy(error, &c->failure);
    }
    shl_bytes_put_text(&pack->skipped, c->failure.message);
    return pack->skipped.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

shl_status shl_pack_range(shl_pack *pack, uint64_t begin, uint64_t end, shl_error *error) {
    uint64_t key = shl_epoch_key(pack->seed, SHL_FOR_PACKING, 0);
    job j = {
        .pack = pack,
        .shuffle = shl_permutation_make(shl_source_count(pack->source), key),
        .begin = begin,
        .window = (uint64_t)pack->threads * CELLS_PER_THREAD,
    };
    j.cells = calloc(j.window, sizeof *j.cells);
    if (!j.cells)
        return SHL_FAIL_MEMORY(error);
    shl_pipeline pipeline = {end - begin, pack->threads, (int)j.window, &j, prepare, consume};
    shl_status status = shl_pipeline_run(&pipeline, error);
    for (uint64_t i = 0; i < j.window; i++) {
        shl_bytes_free(&j.cells[i].file);
        shl_stored_picture_free(&j.cells[i].picture);
    }
    free(j.cells);
    return status;
}

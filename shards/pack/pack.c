/* The packing pipeline. */
#include "pack/pack.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array/field.h"
#include "base/pipeline.h"
#include "base/random.h"
#include "pack/values.h"
#include "sampler/permutation.h"
#include "write/writer.h"

enum {
    CELLS_PER_THREAD = 8,
    BYTES_PER_THREAD = 64 << 20 /* beyond which it has only one cell */
};

/* One sample on its way from a thread to the writer. */
typedef struct cell {
    shl_bytes *loaded; /* per field, then the name */
    shl_value *values;
    uint64_t source_bytes;
    shl_prepared prepared;
    shl_error failure;
} cell;

typedef struct reader {
    shl_reader *of_dataset; /* opened by its thread */
    shl_value_reader of_sample_list;
} reader;

typedef struct job {
    shl_pack *pack;
    const shl_preparation *how;
    uint64_t begin, window;
    cell *cells;
    reader *readers; /* per thread */
} job;

uint64_t shl_pack_count(const shl_pack *pack) {
    return pack->dataset ? pack->dataset->info.samples : pack->sample_list->head.count;
}

static uint64_t permuted(uint64_t count, uint64_t key, uint64_t position) {
    shl_permutation shuffle = shl_permutation_make(count, key);
    return shl_permutation_at(&shuffle, position);
}

/* Where neighbours share compressed chunks, their runs are shuffled, and then the samples within
 * each window of runs. */
static uint64_t source_at(const shl_pack *pack, uint64_t position) {
    uint64_t count = shl_pack_count(pack), key = shl_epoch_key(pack->seed, SHL_FOR_PACKING, 0);
    shl_locality near = pack->dataset ? pack->dataset->locality : (shl_locality){0};
    if (pack->keeps_order || near.run <= 1)
        return pack->keeps_order ? position : permuted(count, key, position);
    uint64_t window = near.run * near.runs, first = position - position % window;
    position = first + permuted(SHL_MIN(window, count - first), shl_random_at(key, first),
                                position - first);
    uint64_t runs = count / near.run, run = position / near.run;
    return run < runs ? permuted(runs, key, run) * near.run + position % near.run : position;
}

/* Puts where a field's value lies before a message. */
static void blame(const shl_sample_list *sample_list, uint64_t index, size_t field,
                  const char *name, shl_error *error) {
    const shl_listed_field *f = shl_sample_list_field_at(sample_list, field);
    if (f->origin == SHL_FROM_ROWS) {
        shl_error_prepend(error, "%s: row %" PRIu64 ": ",
                          shl_location_name(sample_list, f->row).text, index);
        return;
    }
    shl_listed_sample *sample = shl_sample_list_sample_at(sample_list, index);
    shl_location l = *shl_sample_list_location(
        sample, f->origin > SHL_FROM_TEXT ? f : shl_sample_list_field_at(sample_list, 0));
    if (l.size != SHL_OWN_FILE)
        shl_error_prepend(error, "%.300s: ", name);
    if (l.size != SHL_OWN_FILE || *name)
        shl_error_prepend(error, "%.400s: ", shl_location_name(sample_list, l).text);
    if (sample->line)
        shl_error_prepend(error, "%s: line %" PRIu64 ": ",
                          shl_sample_list_text(sample_list, sample_list->head.source),
                          sample->line);
}

static shl_status name_sample(const shl_sample_list *sample_list, uint64_t index, shl_bytes *name,
                              shl_error *error) {
    char row[32] = "";
    const shl_listed_sample *sample =
        sample_list->samples.size ? shl_sample_list_sample_at(sample_list, index) : NULL;
    const char *text =
        shl_sample_list_text(sample_list, sample ? sample->name : sample_list->head.source);
    if (!sample)
        snprintf(row, sizeof row, "[%" PRIu64 "]", index);
    shl_bytes_put(name, text, strlen(text));
    shl_bytes_put_text(name, row);
    if (name->failed)
        return SHL_FAIL_MEMORY(error);
    if (sample && sample->fault)
        return SHL_FAIL(error, SHL_ERR_DATA, "%s",
                        shl_sample_list_text(sample_list, sample->fault));
    return SHL_OK;
}

static shl_status prepare_listed(const job *j, uint64_t index, reader *r, cell *c,
                                 shl_error *error) {
    const shl_sample_list *sample_list = j->pack->sample_list;
    size_t fields = j->how->field_count, field = 0;
    shl_status status = name_sample(sample_list, index, &c->loaded[fields], error);
    if (status == SHL_ERR_MEMORY)
        return status;
    const char *name = (const char *)c->loaded[fields].data;
    for (size_t f = 0; status == SHL_OK && f < fields; f++) {
        status =
            shl_value_read(&r->of_sample_list, sample_list, index, field = f, &c->loaded[f], error);
        c->values[f] = (shl_value){c->loaded[f].data, c->loaded[f].size};
        c->source_bytes += c->loaded[f].size;
        if (status != SHL_OK && f > 0)
            shl_error_prepend(error, "field %s: ", j->how->columns[f].field.name);
    }
    if (status == SHL_OK &&
        (status = shl_prepare(&c->prepared, j->how, name, c->values, error)) != SHL_OK)
        field = c->prepared.field_at_fault;
    if (status != SHL_OK)
        blame(sample_list, index, field, name, error);
    return status;
}

static shl_status prepare_stored(const job *j, uint64_t id, reader *r, cell *c, shl_error *error) {
    if (!r->of_dataset)
        SHL_TRY(shl_reader_open(j->pack->dataset, &r->of_dataset, error));
    size_t fields = j->how->field_count;
    SHL_TRY(shl_reader_load_whole(r->of_dataset, id, fields, &c->loaded[fields], error));
    shl_bytes_put_text(&c->loaded[fields], "");
    if (c->loaded[fields].failed)
        return SHL_FAIL_MEMORY(error);
    for (size_t f = 0; f < fields; f++) {
        SHL_TRY(shl_reader_load_whole(r->of_dataset, id, f, &c->loaded[f], error));
        c->values[f] = (shl_value){c->loaded[f].data, c->loaded[f].size};
        c->source_bytes += c->loaded[f].size;
    }
    shl_status status =
        shl_prepare(&c->prepared, j->how, (const char *)c->loaded[fields].data, c->values, error);
    if (status != SHL_OK)
        shl_dataset_blame(j->pack->dataset, id, error);
    return status;
}

static void prepare(void *context, uint64_t number, int thread) {
    job *j = context;
    cell *c = &j->cells[number % j->window];
    c->source_bytes = c->loaded[j->how->field_count].size = 0;
    c->failure.status = (j->pack->dataset ? prepare_stored : prepare_listed)(
        j, source_at(j->pack, j->begin + number), &j->readers[thread], c, &c->failure);
}

static shl_status consume(void *context, uint64_t number, shl_error *error) {
    job *j = context;
    shl_pack *pack = j->pack;
    cell *c = &j->cells[number % j->window];
    if (pack->on_sample)
        pack->on_sample(pack->context);
    if (c->failure.status == SHL_OK) {
        for (size_t f = 0; f < j->how->field_count; f++) {
            pack->untiled += c->prepared.values[f].of_kind.is_slow;
            pack->dim += c->prepared.values[f].of_kind.is_dim;
        }
        pack->source_bytes += c->source_bytes;
        return shl_writer_append_prepared(pack->writer, &c->prepared, error);
    }
    /* Others are not the sample's fault: skipping them would lose all on a failing disk. */
    if (c->failure.status != SHL_ERR_DATA && c->failure.status != SHL_ERR_UNSUPPORTED)
        return shl_error_copy(error, &c->failure);
    if (!pack->skip_bad) {
        shl_error_append(&c->failure, "; --on-bad skip leaves such samples out");
        return shl_error_copy(error, &c->failure);
    }
    const shl_bytes *name = &c->loaded[j->how->field_count];
    shl_bytes_put(&pack->skipped, name->data,
                  name->size ? strnlen((const char *)name->data, name->size) : 0);
    shl_bytes_put_text(&pack->skipped, "");
    shl_bytes_put_text(&pack->skipped, c->failure.message);
    return pack->skipped.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static uint64_t choose_window(const shl_pack *pack, const shl_preparation *how) {
    uint64_t size = 1;
    for (size_t f = 0; f < how->field_count; f++)
        size += shl_field_size(&how->columns[f].field);
    return (uint64_t)pack->threads * SHL_MIN(BYTES_PER_THREAD / size + 1, CELLS_PER_THREAD) + 1;
}

static shl_status run(job *j, uint64_t count, shl_error *error) {
    shl_pack *pack = j->pack;
    bool is_complete = j->cells && j->readers;
    for (uint64_t i = 0; is_complete && i < j->window; i++) {
        j->cells[i].loaded = calloc(j->how->field_count + 1, sizeof(shl_bytes));
        j->cells[i].values = calloc(j->how->field_count + 1, sizeof(shl_value));
        is_complete = j->cells[i].loaded && j->cells[i].values;
    }
    if (!is_complete)
        return SHL_FAIL_MEMORY(error);
    int threads = pack->dataset && shl_dataset_needs_caller(pack->dataset) ? 0 : pack->threads;
    return shl_pipeline_run(&(shl_pipeline){count, threads, (int)j->window, j, prepare, consume},
                            error);
}

shl_status shl_pack_range(shl_pack *pack, uint64_t begin, uint64_t end, shl_error *error) {
    job j = {pack, shl_writer_preparation(pack->writer), begin};
    j.window = choose_window(pack, j.how);
    j.cells = calloc(j.window, sizeof *j.cells);
    j.readers = calloc((size_t)pack->threads, sizeof *j.readers);
    shl_status status = run(&j, end - begin, error);
    for (cell *c = j.cells; c && c < j.cells + j.window; c++) {
        for (size_t f = 0; c->loaded && f <= j.how->field_count; f++)
            shl_bytes_free(&c->loaded[f]);
        free(c->loaded);
        free(c->values);
        shl_prepared_free(&c->prepared);
    }
    for (int i = 0; j.readers && i < pack->threads; i++) {
        shl_reader_close(j.readers[i].of_dataset);
        shl_value_reader_free(&j.readers[i].of_sample_list);
    }
    free(j.readers);
    free(j.cells);
    return status;
}

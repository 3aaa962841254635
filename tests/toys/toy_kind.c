/* A toy kind of field, as it would stand in shards/fields: a tensor of bytes named "signal" is
 * stored with each one more, and arrives as a random window. */
#include <stdlib.h>
#include <string.h>

#include "array/field.h"
#include "base/random.h"
#include "fields/row.h"

enum {
    WINDOW = 1000
};

static bool stores(const shl_field *field) {
    return strcmp(field->name, "signal") == 0 && field->dtype == SHL_U8 &&
           shl_field_size(field) >= WINDOW;
}

static shl_status prepare(const shl_field *field, const shl_writer_options *options,
                          shl_stored_value *v, shl_error *error) {
    if (v->value.size != shl_field_size(field))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "it has another size than its field");
    uint8_t *stored = shl_bytes_resize(&v->scratch[0], v->value.size);
    if (!stored)
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; i < v->value.size; i++)
        stored[i] = (uint8_t)(((const uint8_t *)v->value.data)[i] + 1);
    v->value.data = stored;
    return SHL_OK;
}

static shl_status open_toy(shl_output *output, shl_error *error) {
    output->row.ndim = 1;
    output->row.shape[0] = WINDOW;
    output->is_random = true;
    output->scratch_size = output->stored->max_size;
    return SHL_OK;
}

static shl_status start(shl_output *output, const shl_output_setup *setup, shl_error *error) {
    uint8_t **scratch = output->state;
    *scratch = calloc((size_t)setup->workers, output->scratch_size);
    return *scratch ? SHL_OK : SHL_FAIL_MEMORY(error);
}

static void close_toy(shl_output *output) {
    free(*(uint8_t **)output->state);
}

static void draw(const shl_output *output, const shl_draw *d) {
    uint64_t starts = output->stored->max_size - WINDOW + 1;
    uint64_t begin = shl_scale_below(shl_sample_of(output, d)->key, starts);
    *(shl_range *)shl_choice_of(output, d) = (shl_range){begin, begin + WINDOW};
}

static shl_load load_of(const shl_output *output, const shl_draw *d) {
    return (shl_load){shl_sample_of(output, d)->id, output->column,
                      .needed = *(const shl_range *)shl_choice_of(output, d)};
}

static bool name_ranges(const shl_output *output, const shl_draw *d, shl_reader *reader,
                        shl_bytes *reads) {
    return shl_reader_note(reader, load_of(output, d), reads);
}

static shl_status fill(const shl_output *output, const shl_row *row, shl_error *error) {
    uint8_t *value = *(uint8_t **)output->state + (size_t)row->worker * output->scratch_size;
    shl_load load = load_of(output, row->draw);
    load.buffer = value;
    load.capacity = output->scratch_size;
    SHL_TRY(shl_reader_load(row->reader, load, &(size_t){0}, error));
    for (size_t i = 0; i < WINDOW; i++)
        shl_row_memory(output, row)[i] = (uint8_t)(value[load.needed.begin + i] - 1);
    return SHL_OK;
}

const shl_kind shl_toy_kind = {
    .tag = 1000,
    .reads = true,
    .state_size = sizeof(uint8_t *),
    .choice_size = sizeof(shl_range),
    .stores = stores,
    .prepare = prepare,
    .open = open_toy,
    .start = start,
    .close = close_toy,
    .draw = draw,
    .name_ranges = name_ranges,
    .fill = fill,
};

/* A sample's way from its shard into its row. */
#include "loader/filler.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

shl_status shl_filler_init(shl_filler *f, const shl_plan *plan, shl_dataset *dataset, uint64_t seed,
                           int worker, shl_error *error) {
    *f = (shl_filler){.plan = plan, .dataset = dataset, .seed = seed, .worker = worker};
    f->data = calloc(plan->output_count + 1, sizeof *f->data);
    f->sizes = calloc(plan->output_count + 1, sizeof *f->sizes);
    f->file = malloc(plan->limits.size + 1);
    if (!f->data || !f->sizes || !f->file)
        return SHL_FAIL_MEMORY(error);
    if (!plan->renders)
        return SHL_OK;
    return shl_renderer_open(&plan->image, &plan->kernels, plan->limits, &f->renderer, error);
}

void shl_filler_free(shl_filler *f) {
    shl_renderer_close(f->renderer);
    free(f->file);
    free(f->data);
    free(f->sizes);
}

static uint64_t key_of(const shl_filler *f, shl_purpose purpose, const shl_row *row) {
    return shl_random_at(shl_epoch_key(f->seed, purpose, row->epoch), row->position);
}

static shl_status load_picture(shl_filler *f, const shl_output *output, const shl_row *row,
                               void *to, size_t *stored, shl_view *view, shl_error *error) {
    SHL_TRY(shl_dataset_load(f->dataset, row->id, output->column, f->file, f->plan->limits.size,
                             stored, error));
    uint64_t key = key_of(f, SHL_FOR_IMAGE, row);
    shl_status status = shl_render(f->renderer, f->file, *stored, key, to, view, error);
    if (status != SHL_OK) {
        shl_error_prepend(error, "field %s: ", output->row.name);
        shl_dataset_blame(f->dataset, row->id, error);
    }
    return status;
}

static shl_status fill_output(shl_filler *f, size_t index, const shl_row *row,
                              uint64_t *stored_bytes, shl_error *error) {
    const shl_output *output = &f->plan->outputs[index];
    uint8_t *to = row->buffer + output->data + row->index * output->row_size;
    size_t stored = 0;
    shl_view view = {0};
    if (row->id == SHL_NO_SAMPLE || output->kind == SHL_OUTPUT_EXTRA) {
        memset(to, 0, output->row_size);
    } else if (output->kind == SHL_OUTPUT_PICTURE) {
        SHL_TRY(load_picture(f, output, row, to, &stored, &view, error));
    } else {
        SHL_TRY(shl_dataset_load(f->dataset, row->id, output->column, to, output->row_size, &stored,
                                 error));
        memset(to + stored, 0, output->row_size - stored);
    }

    if (output->kind == SHL_OUTPUT_PADDED)
        ((uint64_t *)(row->buffer + output->lengths))[row->index] = stored;
    if (output->kind == SHL_OUTPUT_PICTURE) {
        ((shl_crop *)(row->buffer + output->crops))[row->index] = view.crop;
        row->buffer[output->flips + row->index] = view.flip;
    }
    f->data[index] = to;
    f->sizes[index] = output->kind == SHL_OUTPUT_PADDED ? stored : output->row_size;
    *stored_bytes += stored;
    return SHL_OK;
}

static shl_status transform(shl_filler *f, const shl_row *row, shl_error *error) {
    shl_sample sample = {
        .id = row->id,
        .epoch = row->epoch,
        .position = row->position,
        .seed = key_of(f, SHL_FOR_TRANSFORM, row),
        .worker = f->worker,
        .field_count = f->plan->output_count,
        .data = f->data,
        .sizes = f->sizes,
    };
    shl_error theirs;
    theirs.message[0] = '\0';
    int result = f->plan->transform(f->plan->transform_context, &sample, &theirs);
    if (result == 0)
        return SHL_OK;
    shl_error_set(error, SHL_ERR_TRANSFORM, "the transform returned %d%s%.900s", result,
                  theirs.message[0] ? ": " : "", theirs.message);
    shl_dataset_blame(f->dataset, row->id, error);
    return SHL_ERR_TRANSFORM;
}

shl_status shl_filler_fill(shl_filler *f, const shl_row *row, uint64_t *stored_bytes,
                           shl_error *error) {
    bool valid = row->id != SHL_NO_SAMPLE;
    ((uint64_t *)(row->buffer + f->plan->ids))[row->index] = row->id;
    row->buffer[f->plan->valid + row->index] = valid;
    for (size_t i = 0; i < f->plan->output_count; i++)
        SHL_TRY(fill_output(f, i, row, stored_bytes, error));
    return valid && f->plan->transform ? transform(f, row, error) : SHL_OK;
}

/* A sample's way from its dataset into its row. Several threads may each load a part of a row, and
 * the last of them finishes it. */
#include "loader/filler.h"

#include <stdlib.h>
#include <string.h>

#include "array/field.h"
#include "base/random.h"
#include "loader/memo.h"

enum {
    FAULT = 1 << 16 /* in a row's progress, above the count of its parts that are done */
};

/* What a row's outputs share. */
typedef struct row_work {
    const shl_row *row;
    shl_pairing pairing;
    shl_view view; /* of the first picture, which masks follow */
    bool has_view;
} row_work;

shl_status shl_filler_init(shl_filler *f, const shl_plan *plan, const shl_handover *handover,
                           shl_dataset *dataset, uint64_t seed, int worker, shl_error *error) {
    *f = (shl_filler){.plan = plan, .seed = seed, .worker = worker};
    f->data = calloc(plan->output_count + 1, sizeof *f->data);
    f->sizes = calloc(plan->output_count + 1, sizeof *f->sizes);
    f->fields = calloc(plan->output_count + 1, sizeof(const shl_field *));
    if (!f->data || !f->sizes || !f->fields)
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_reader_open(dataset, &f->reader, error));
    return shl_pictures_init(&f->pictures, plan, handover, f->reader, worker, error);
}

void shl_filler_free(shl_filler *f) {
    shl_pictures_free(&f->pictures);
    shl_reader_close(f->reader);
    free(f->data);
    free(f->sizes);
    free((void *)f->fields);
}

static uint64_t key_of(const shl_filler *f, shl_purpose purpose, uint64_t epoch,
                       uint64_t position) {
    return shl_random_at(shl_epoch_key(f->seed, purpose, epoch), position);
}

static void find_partner(const shl_filler *f, const shl_row *row, shl_pairing *pairing) {
    uint64_t position = shl_order_partner(row->order, row->position);
    pairing->partner = (shl_source_sample){row->epoch, position, shl_order_at(row->order, position),
                                           key_of(f, SHL_FOR_IMAGE, row->epoch, position)};
    pairing->mixture = shl_draw_mixture(&f->plan->image, pairing->own.key);
}

static uint8_t *place_of(const shl_output *output, const shl_row *row) {
    return row->buffer + output->data + row->index * output->row_size;
}

static uint64_t *length_of(const shl_output *output, const shl_row *row) {
    return (uint64_t *)(row->buffer + output->lengths) + row->index;
}

static shl_status fill_picture(shl_filler *f, size_t index, row_work *work, shl_error *error) {
    const shl_output *output = &f->plan->outputs[index];
    const shl_row *row = work->row;
    shl_view view = {0};
    if (f->plan->gpu_finishes)
        SHL_TRY(shl_pictures_hand_over(&f->pictures, index, row, &work->pairing, &view, error));
    else if (work->pairing.own.id != SHL_NO_SAMPLE)
        SHL_TRY(shl_pictures_fill(&f->pictures, index, &work->pairing, place_of(output, row), &view,
                                  error));
    else
        memset(place_of(output, row), 0, output->row_size);
    ((shl_crop *)(row->buffer + output->crops))[row->index] = view.crop;
    row->buffer[output->flips + row->index] = view.flips;
    work->view = work->has_view ? work->view : view;
    work->has_view = true;
    return SHL_OK;
}

static shl_status fill_value(shl_filler *f, size_t index, const row_work *work, unsigned part,
                             size_t *size, shl_error *error) {
    const shl_output *output = &f->plan->outputs[index];
    uint64_t id = output->of_partner ? work->pairing.partner.id : work->pairing.own.id;
    uint8_t *to = place_of(output, work->row);
    shl_value kept = shl_memo_find(f->plan->memo, id, index);
    if (kept.data) {
        memcpy(to, kept.data, *size = kept.size);
        f->reader->io->statistics.traffic.memory_hits++;
        return SHL_OK;
    }
    bool is_shared = output->is_split && part != SHL_ALL_PARTS;
    shl_load load = {id,
                     output->column,
                     to,
                     *size = output->row_size,
                     is_shared ? part : 0,
                     is_shared ? f->plan->parts : 1};
    SHL_TRY(output->kind == SHL_OUTPUT_MASK
                ? shl_pictures_fill_mask(&f->pictures, index, id, &work->view, to, error)
                : shl_reader_load(f->reader, load, size, error));
    shl_memo_keep(f->plan->memo, id, index, (shl_value){0}, (shl_value){to, *size});
    return SHL_OK;
}

static shl_status fill_output(shl_filler *f, size_t index, row_work *work, unsigned part,
                              shl_error *error) {
    const shl_output *output = &f->plan->outputs[index];
    const shl_pairing *pairing = &work->pairing;
    shl_stopwatch_switch(&f->reader->io->watch,
                         output->kind == SHL_OUTPUT_PICTURE ? SHL_TRANSFORMING : SHL_READING);
    if (output->kind == SHL_OUTPUT_PICTURE)
        return fill_picture(f, index, work, error);
    uint8_t *to = place_of(output, work->row);
    size_t size = 0;
    shl_output_kind kind = pairing->own.id == SHL_NO_SAMPLE ? SHL_OUTPUT_EXTRA : output->kind;
    if (kind == SHL_OUTPUT_WEIGHT)
        memcpy(to, &pairing->mixture.weight, size = sizeof pairing->mixture.weight);
    else if (kind != SHL_OUTPUT_EXTRA)
        SHL_TRY(fill_value(f, index, work, part, &size, error));
    memset(to + size, 0, output->row_size - size);
    size_t width = pairing->own.id == SHL_NO_SAMPLE ? output->ignored_size : 0;
    for (size_t at = 0; width && at < output->row_size; at += width)
        memcpy(to + at, output->ignored, width);
    if (output->kind == SHL_OUTPUT_PADDED)
        *length_of(output, work->row) = size / shl_field_item_size(&output->row);
    return SHL_OK;
}

static bool belongs_to(const shl_plan *plan, const shl_output *output, unsigned part) {
    if (part == SHL_ALL_PARTS || output->is_late)
        return part >= plan->parts;
    return output->is_split ? part < plan->parts : part == 0;
}

/* Zeros or labels to ignore, for SHL_NO_SAMPLE. */
static shl_status fill_with(shl_filler *f, const shl_row *row, uint64_t id, unsigned part,
                            shl_error *error) {
    const shl_plan *plan = f->plan;
    row_work work = {row, {{row->epoch, row->position, id}, .mixture.weight = 1}};
    if (plan->renders)
        work.pairing.own.key = key_of(f, SHL_FOR_IMAGE, row->epoch, row->position);
    if (id != SHL_NO_SAMPLE && shl_mixes(&plan->image))
        find_partner(f, row, &work.pairing);
    for (int masks = 0; masks < 2; masks++)
        for (size_t i = 0; i < plan->output_count; i++)
            if ((plan->outputs[i].kind == SHL_OUTPUT_MASK) == masks &&
                belongs_to(plan, &plan->outputs[i], part))
                SHL_TRY(fill_output(f, i, &work, part, error));
    return SHL_OK;
}

static shl_status transform(shl_filler *f, const shl_row *row, shl_error *error) {
    for (size_t i = 0; i < f->plan->output_count; i++) {
        const shl_output *output = &f->plan->outputs[i];
        f->data[i] = place_of(output, row);
        f->fields[i] = &output->row;
        f->sizes[i] = output->kind == SHL_OUTPUT_PADDED
                          ? *length_of(output, row) * shl_field_item_size(&output->row)
                          : output->row_size;
    }
    shl_sample sample = {
        .id = row->id,
        .epoch = row->epoch,
        .position = row->position,
        .seed = key_of(f, SHL_FOR_TRANSFORM, row->epoch, row->position),
        .worker = f->worker,
        .field_count = f->plan->output_count,
        .data = f->data,
        .sizes = f->sizes,
        .fields = f->fields,
    };
    shl_error theirs;
    theirs.message[0] = '\0';
    shl_stopwatch_switch(&f->reader->io->watch, SHL_TRANSFORMING);
    int result = f->plan->transform(f->plan->transform_context, &sample, &theirs);
    if (result == 0)
        return SHL_OK;
    shl_error_set(error, SHL_ERR_CALLBACK, "the transform returned %d%s%.900s", result,
                  theirs.message[0] ? ": " : "", theirs.message);
    shl_dataset_blame(f->reader->dataset, row->id, error);
    return SHL_ERR_CALLBACK;
}

static void note_fault(const shl_plan *plan, const shl_row *row, shl_error *error,
                       shl_outcome *outcome) {
    bool is_bad = error->status == SHL_ERR_DATA || error->status == SHL_ERR_UNSUPPORTED;
    if (is_bad && !plan->skips_bad)
        shl_error_append(error, "; --on-bad skip leaves such samples out");
    shl_row_error_note(is_bad && plan->skips_bad ? &outcome->skip : &outcome->failure,
                       row->index * FAULT + row->part % FAULT, error);
}

void shl_filler_expect(const shl_filler *f, const shl_row *rows, size_t count) {
    for (size_t i = 0; i < f->plan->output_count; i++) {
        const shl_output *output = &f->plan->outputs[i];
        if (output->kind != SHL_OUTPUT_TENSOR && output->kind != SHL_OUTPUT_PADDED)
            continue;
        for (const shl_row *row = rows; row < rows + count; row++)
            if (row->id != SHL_NO_SAMPLE)
                shl_dataset_expect(f->reader->dataset, row->id, output->column);
    }
}

void shl_filler_fill(shl_filler *f, const shl_row *row, shl_outcome *outcome) {
    const shl_plan *plan = f->plan;
    shl_error error;
    uint64_t before = f->reader->bytes_read;
    bool is_sample = row->id != SHL_NO_SAMPLE;
    bool failed = is_sample && fill_with(f, row, row->id, row->part, &error) != SHL_OK;
    outcome->stored_bytes += f->reader->bytes_read - before;
    if (failed)
        note_fault(plan, row, &error, outcome);
    if (row->part != SHL_ALL_PARTS) { /* the sum publishes this part to whoever does the last */
        unsigned others = atomic_fetch_add(row->progress, failed ? FAULT + 1 : 1);
        if (others % FAULT + 1 < plan->parts + plan->has_late)
            return;
        failed |= others >= FAULT;
    }
    ((uint64_t *)(row->buffer + plan->ids))[row->index] = row->id;
    row->buffer[plan->valid + row->index] = is_sample && !failed;
    if (!is_sample || failed)
        fill_with(f, row, SHL_NO_SAMPLE, SHL_ALL_PARTS, NULL);
    else if (plan->transform && transform(f, row, &error) != SHL_OK)
        note_fault(plan, row, &error, outcome);
}

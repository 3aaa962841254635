/* Reads pictures and masks, and has them rendered. */
#include "loader/pictures.h"

#include <stdlib.h>
#include <string.h>

#include "image/mask.h"
#include "image/options.h"
#include "loader/memo.h"

/* A sample's picture before mixing. */
typedef struct shl_painting {
    bool is_set;
    uint64_t epoch, position, id;
    shl_canvas canvas;
    shl_view view;
} painting;

static bool uses_canvas(const shl_plan *plan) {
    return shl_mixes(&plan->image) || plan->memo;
}

shl_status shl_pictures_init(shl_pictures *p, const shl_plan *plan, const shl_handover *handover,
                             shl_reader *reader, int worker, shl_error *error) {
    *p = (shl_pictures){plan, handover, reader, worker};
    if (!plan->renders)
        return SHL_OK;
    shl_dimensions largest = shl_largest_output(&plan->image);
    p->stored = malloc(plan->limits.size + SHL_KERNEL_SLACK);
    p->columns = calloc((size_t)largest.width, sizeof *p->columns);
    p->paintings = calloc(2 * plan->output_count, sizeof *p->paintings);
    if (!p->stored || !p->columns || !p->paintings)
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; i < 2 * plan->output_count && uses_canvas(plan) && !plan->gpu_finishes; i++)
        if (plan->outputs[i / 2].kind == SHL_OUTPUT_PICTURE) {
            p->paintings[i].canvas.pixels = shl_canvas_allocate(largest.width, largest.height);
            if (!p->paintings[i].canvas.pixels)
                return SHL_FAIL_MEMORY(error);
        }
    SHL_TRY(shl_renderer_open(&plan->image, &plan->kernels, plan->limits, &p->renderer, error));
    shl_renderer_watch(p->renderer, &reader->io->watch);
    return SHL_OK;
}

void shl_pictures_free(shl_pictures *p) {
    for (size_t i = 0; p->paintings && i < 2 * p->plan->output_count; i++)
        free(p->paintings[i].canvas.pixels);
    shl_renderer_close(p->renderer);
    free(p->paintings);
    free(p->columns);
    free(p->stored);
}

shl_status shl_pictures_read(shl_pictures *p, const shl_output *output, uint64_t id,
                             shl_picture *picture, shl_error *error) {
    *picture = shl_picture_in(&p->reader->dataset->columns[output->column].field);
    picture->data = p->stored;
    shl_stopwatch_switch(&p->reader->io->watch, SHL_READING);
    shl_status status =
        shl_reader_load(p->reader, (shl_load){id, output->column, p->stored, p->plan->limits.size},
                        &picture->size, error);
    shl_stopwatch_switch(&p->reader->io->watch, SHL_TRANSFORMING);
    return status;
}

shl_status shl_pictures_blame(shl_pictures *p, const shl_output *output, uint64_t id,
                              shl_status status, shl_error *error) {
    if (status != SHL_OK) {
        shl_error_prepend(error, "field %s: ", output->row.name);
        shl_dataset_blame(p->reader->dataset, id, error);
    }
    return status;
}

shl_status shl_pictures_paint(shl_pictures *p, size_t index, shl_source_sample sample,
                              const shl_picture *picture, shl_canvas *canvas, shl_view *view,
                              shl_error *error) {
    const shl_output *output = &p->plan->outputs[index];
    *canvas = (shl_canvas){canvas->pixels, p->plan->image.width, p->plan->image.height};
    shl_value pixels = {canvas->pixels, 3 * shl_canvas_area(canvas)};
    const uint8_t *kept = shl_memo_find(p->plan->memo, sample.id, index).data;
    if (kept) {
        memcpy(view, kept, sizeof *view);
        memcpy(canvas->pixels, kept + sizeof *view, pixels.size);
        p->reader->io->statistics.traffic.memory_hits++;
        return SHL_OK;
    }
    shl_picture own;
    if (!picture)
        SHL_TRY(shl_pictures_read(p, output, sample.id, &own, error));
    shl_status status =
        shl_render_canvas(p->renderer, picture ? picture : &own, sample.key, canvas, view, error);
    if (status == SHL_OK)
        shl_memo_keep(p->plan->memo, sample.id, index, (shl_value){view, sizeof *view}, pixels);
    return shl_pictures_blame(p, output, sample.id, status, error);
}

/* Partners are an odd and an even position, and a worker takes their rows one after the other. */
static shl_status paint(shl_pictures *p, size_t index, shl_source_sample sample,
                        const painting **result, shl_error *error) {
    painting *kept = &p->paintings[2 * index + sample.position % 2];
    *result = kept;
    if (kept->is_set && kept->epoch == sample.epoch && kept->position == sample.position &&
        kept->id == sample.id && kept->canvas.width == p->plan->image.width &&
        kept->canvas.height == p->plan->image.height)
        return SHL_OK;
    shl_status status =
        shl_pictures_paint(p, index, sample, NULL, &kept->canvas, &kept->view, error);
    kept->is_set = status == SHL_OK;
    kept->id = sample.id;
    kept->epoch = sample.epoch;
    kept->position = sample.position;
    return status;
}

shl_status shl_pictures_fill(shl_pictures *p, size_t index, const shl_pairing *pairing, void *to,
                             shl_view *view, shl_error *error) {
    shl_source_sample own = pairing->own;
    if (!uses_canvas(p->plan)) {
        const shl_output *output = &p->plan->outputs[index];
        shl_picture picture;
        SHL_TRY(shl_pictures_read(p, output, own.id, &picture, error));
        return shl_pictures_blame(
            p, output, own.id, shl_render(p->renderer, &picture, own.key, to, view, error), error);
    }
    const painting *first, *second = NULL;
    SHL_TRY(paint(p, index, own, &first, error));
    if (pairing->mixture.weight < 1)
        SHL_TRY(paint(p, index, pairing->partner, &second, error));
    shl_render_mixture(p->renderer, &first->canvas, second ? &second->canvas : NULL,
                       pairing->mixture, own.key, to);
    *view = first->view;
    return SHL_OK;
}

shl_status shl_pictures_fill_mask(shl_pictures *p, size_t index, uint64_t id, const shl_view *view,
                                  void *to, shl_error *error) {
    const shl_output *output = &p->plan->outputs[index];
    const shl_field *field = &p->reader->dataset->columns[output->column].field;
    shl_picture stored;
    SHL_TRY(shl_pictures_read(p, output, id, &stored, error));
    shl_mask mask = {p->stored, view->source, shl_dtype_size(field->dtype), p->plan->mask_fill};
    if (field->kind == SHL_FIELD_TENSOR) {
        mask.dims = (shl_dimensions){(int)field->shape[1], (int)field->shape[0]};
    } else if (stored.size != (size_t)mask.dims.width * (size_t)mask.dims.height) {
        shl_error_set(error, SHL_ERR_DATA, "%zu bytes are no mask for a picture of %d x %d",
                      stored.size, mask.dims.width, mask.dims.height);
        return shl_pictures_blame(p, output, id, SHL_ERR_DATA, error);
    }
    shl_mask_follow(&mask, view, (shl_dimensions){p->plan->image.width, p->plan->image.height},
                    p->columns, to);
    return SHL_OK;
}

/* A worker's part in a picture on the CPU: it reads it, and has it rendered. */
#include <stdlib.h>
#include <string.h>

#include "fields/image/state.h"

static shl_image_worker *worker_of(const shl_output *output, const shl_row *row) {
    return &((const shl_image_state *)output->state)->workers[row->worker];
}

static shl_status start_worker(shl_image_worker *w, const shl_image_state *s, bool keeps_canvases,
                               shl_error *error) {
    shl_dimensions largest = shl_largest_output(&s->options);
    if (!(w->stored = malloc(s->limits.size + SHL_KERNEL_SLACK)))
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; keeps_canvases && i < SHL_COUNT(w->kept); i++)
        if (!(w->kept[i].canvas.pixels = shl_canvas_allocate(largest.width, largest.height)))
            return SHL_FAIL_MEMORY(error);
    return shl_renderer_open(&s->options, &s->kernels, s->limits, &w->renderer, error);
}

shl_status shl_image_start_workers(shl_output *output, const shl_output_setup *setup,
                                   shl_error *error) {
    shl_image_state *s = output->state;
    if (!(s->workers = calloc((size_t)setup->workers, sizeof *s->workers)))
        return SHL_FAIL_MEMORY(error);
    s->worker_count = setup->workers;
    bool keeps_canvases = (output->needs_partner || setup->has_cache) && !output->is_made_on_device;
    for (int i = 0; i < s->worker_count; i++)
        SHL_TRY(start_worker(&s->workers[i], s, keeps_canvases, error));
    return SHL_OK;
}

void shl_image_free_workers(shl_image_state *s) {
    for (int i = 0; i < s->worker_count; i++) {
        shl_image_worker *w = &s->workers[i];
        shl_renderer_close(w->renderer);
        free(w->kept[0].canvas.pixels);
        free(w->kept[1].canvas.pixels);
        free(w->stored);
    }
    free(s->workers);
}

shl_status shl_image_read(const shl_output *output, const shl_row *row,
                          const shl_drawn_sample *sample, uint8_t *scratch, size_t *size,
                          shl_error *error) {
    shl_load load = {sample->id, output->column, scratch, output->stored->max_size,
                     .key = sample->key};
    shl_stopwatch_switch(&row->reader->io->watch, SHL_READING);
    shl_status status = shl_reader_load(row->reader, load, size, error);
    shl_stopwatch_switch(&row->reader->io->watch, SHL_TRANSFORMING);
    return status;
}

shl_status shl_image_read_picture(const shl_output *output, const shl_row *row,
                                  const shl_drawn_sample *sample, shl_picture *picture,
                                  shl_error *error) {
    uint8_t *stored = worker_of(output, row)->stored;
    *picture = shl_picture_in(&output->stored->field);
    picture->data = stored;
    return shl_image_read(output, row, sample, stored, &picture->size, error);
}

shl_status shl_image_make_canvas(const shl_output *output, const shl_row *row,
                                 const shl_drawn_sample *sample, const shl_picture *picture,
                                 shl_canvas *canvas, shl_view *view, shl_error *error) {
    const shl_image_options *o = &((const shl_image_state *)output->state)->options;
    *canvas = (shl_canvas){canvas->pixels, o->width, o->height};
    shl_value pixels = {canvas->pixels, 3 * shl_canvas_area(canvas)};
    const uint8_t *kept = shl_sample_cache_find(row->cache, sample->id, output->number).data;
    if (kept) {
        memcpy(view, kept, sizeof *view);
        memcpy(canvas->pixels, kept + sizeof *view, pixels.size);
        row->reader->io->statistics.traffic.memory_hits++;
        return SHL_OK;
    }
    shl_picture own;
    if (!picture)
        SHL_TRY(shl_image_read_picture(output, row, sample, &own, error));
    shl_status status =
        shl_render_canvas(worker_of(output, row)->renderer, picture ? picture : &own, sample->key,
                          canvas, view, error);
    if (status == SHL_OK)
        shl_sample_cache_keep(row->cache, sample->id, output->number,
                              (shl_value){view, sizeof *view}, pixels);
    return shl_row_blame(output, row, sample->id, status, error);
}

/* Partners are an odd and an even position, and a worker takes their rows one after the other. */
static shl_status get_canvas(const shl_output *output, const shl_row *row,
                             const shl_drawn_sample *sample, const shl_kept_canvas **result,
                             shl_error *error) {
    const shl_image_options *o = &((const shl_image_state *)output->state)->options;
    shl_kept_canvas *kept = &worker_of(output, row)->kept[sample->position % 2];
    *result = kept;
    if (kept->is_set && kept->epoch == row->draw->epoch && kept->position == sample->position &&
        kept->id == sample->id && kept->canvas.width == o->width &&
        kept->canvas.height == o->height)
        return SHL_OK;
    shl_status status =
        shl_image_make_canvas(output, row, sample, NULL, &kept->canvas, &kept->view, error);
    kept->is_set = status == SHL_OK;
    kept->id = sample->id;
    kept->epoch = row->draw->epoch;
    kept->position = sample->position;
    return status;
}

shl_status shl_image_render(const shl_output *output, const shl_row *row, shl_image_choice *choice,
                            shl_error *error) {
    const shl_drawn_sample *own = &row->draw->own;
    shl_renderer *renderer = worker_of(output, row)->renderer;
    uint8_t *to = shl_row_memory(output, row);
    if (!output->needs_partner && !row->cache) {
        shl_picture picture;
        SHL_TRY(shl_image_read_picture(output, row, own, &picture, error));
        shl_status status = shl_render(renderer, &picture, own->key, to, &choice->view, error);
        return shl_row_blame(output, row, own->id, status, error);
    }
    const shl_kept_canvas *first, *second = NULL;
    SHL_TRY(get_canvas(output, row, own, &first, error));
    if (choice->mixture.weight < 1)
        SHL_TRY(get_canvas(output, row, &row->draw->partner, &second, error));
    shl_render_mixture(renderer, &first->canvas, second ? &second->canvas : NULL, choice->mixture,
                       own->key, to);
    choice->view = first->view;
    return SHL_OK;
}

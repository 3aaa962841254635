/* Reads a row's pictures, and writes the jobs from which the GPU's kernel makes them. */
#include "image/options.h"
#include "loader/pictures.h"

/* Whatever stands in the way, the CPU then decodes the picture, or tells what is wrong with it. */
static bool offer(shl_pictures *p, const shl_row *row, size_t job, const shl_picture *picture,
                  uint64_t key) {
    const shl_image_options *o = &p->plan->image;
    shl_decoder *decoder = shl_renderer_decoder(p->renderer);
    shl_excerpt *excerpt = &row->parcel->excerpts[job];
    shl_dimensions dims, size = {o->width, o->height};
    if (shl_decoder_begin(decoder, picture, &dims, NULL) != SHL_OK)
        return false;
    shl_view view = shl_recipe_view(o, dims.width, dims.height, key);
    if (!shl_excerpt_make(excerpt, decoder, shl_view_region(&view, o->interpolation, size),
                          &p->handover->setup.limits) ||
        !shl_gpu_decoder_accepts(p->handover->decoder, p->worker, excerpt))
        return false;

    shl_finish_source *source = (shl_finish_source *)(row->buffer + p->plan->sources) + job;
    source->planes = excerpt->planes;
    source->view = row->parcel->views[job] = view;
    source->edits = shl_draw_edits(o, key);
    for (int i = 0; i < source->edits.count; i++)
        if (shl_moves_pixels(source->edits.list[i].operation))
            source->warps[i] = shl_warp_of(source->edits.list[i], o->width, o->height);
    return true;
}

static shl_status give_origin(shl_pictures *p, size_t index, const shl_row *row, size_t number,
                              shl_source_sample sample, shl_error *error) {
    const shl_plan *plan = p->plan;
    shl_finish_job *job = shl_plan_jobs(plan, row->buffer) + number;
    if (job->origin != SHL_CANVAS_NONE)
        return SHL_OK;
    shl_picture picture;
    bool is_offered = !row->parcel->is_sent && shl_handover_offers(p->handover, sample.id);
    if (is_offered)
        SHL_TRY(shl_pictures_read(p, &plan->outputs[index], sample.id, &picture, error));
    if (is_offered && offer(p, row, number, &picture, sample.key)) {
        job->origin = SHL_CANVAS_DECODED;
        return SHL_OK;
    }
    if (!job->canvas)
        job->canvas =
            plan->canvases + atomic_fetch_add(&row->parcel->canvases, 1) * plan->canvas_size;
    shl_canvas canvas = {row->buffer + job->canvas};
    shl_status status = shl_pictures_paint(p, index, sample, is_offered ? &picture : NULL, &canvas,
                                           &row->parcel->views[number], error);
    job->origin = status == SHL_OK ? SHL_CANVAS_UPLOADED : SHL_CANVAS_NONE;
    return status;
}

shl_status shl_pictures_hand_over(shl_pictures *p, size_t index, const shl_row *row,
                                  const shl_pairing *pairing, shl_view *view, shl_error *error) {
    const shl_plan *plan = p->plan;
    const shl_output *output = &plan->outputs[index];
    size_t number =
        output->first_job + shl_plan_shift(plan, row->position - row->index) + row->index;
    shl_finish_job *job = shl_plan_jobs(plan, row->buffer) + number;
    job->output = output->data + row->index * output->row_size;
    job->is_valid = pairing->own.id != SHL_NO_SAMPLE;
    if (!job->is_valid)
        return SHL_OK;
    job->mixture = pairing->mixture;
    job->erasure = shl_draw_erasure(&plan->image, pairing->own.key);
    SHL_TRY(give_origin(p, index, row, number, pairing->own, error));
    if (pairing->mixture.weight < 1)
        SHL_TRY(give_origin(p, index, row, number ^ 1, pairing->partner, error));
    *view = row->parcel->views[number];
    return SHL_OK;
}

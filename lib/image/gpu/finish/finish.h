/* The kernel's body: a block makes its jobs' canvases, and then their rows. */
#pragma once

#include "array/half.h"
#include "image/gpu/finish/edit.h"
#include "image/gpu/finish/resize.h"

SHL_ANYWHERE const shl_finish_job *shl_job_at(const shl_finish_args *p, unsigned job) {
    return (const shl_finish_job *)(p->buffer + p->jobs) + job;
}

SHL_ANYWHERE const uint8_t *shl_canvas_of(const shl_finish_args *p, unsigned job) {
    return shl_job_at(p, job)->origin == SHL_CANVAS_DECODED
               ? p->work + job * p->work_layout.size + p->work_layout.canvas
               : p->buffer + shl_job_at(p, job)->canvas;
}

SHL_ANYWHERE bool shl_holds(shl_crop box, int x, int y) {
    return x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height;
}

SHL_ANYWHERE void shl_store_value(shl_dtype dtype, uint8_t *row, unsigned index, uint8_t byte,
                                  float normalised) {
    if (dtype == SHL_F32)
        ((float *)row)[index] = normalised;
    else if (dtype == SHL_U8)
        row[index] = byte;
    else
        ((uint16_t *)row)[index] =
            dtype == SHL_F16 ? shl_to_f16(normalised) : shl_to_bf16(normalised);
}

SHL_ANYWHERE void shl_finish_row(const shl_finish_args *p, unsigned number, unsigned stripe) {
    shl_finish_job job = *shl_job_at(p, number);
    bool mixes = job.is_valid && job.mixture.weight<1, cuts = job.mixture.box.width> 0;
    const uint8_t *own = shl_canvas_of(p, number),
                  *partner = mixes ? shl_canvas_of(p, number ^ 1) : own;
    unsigned area = shl_finish_area(p);
    shl_stripe pixels = shl_stripe_of(p, stripe, area);
    SHL_EACH(within, pixels.count) {
        unsigned i = pixels.first + within;
        int x = (int)i % p->size.width, y = (int)i / p->size.width;
        bool shows = job.is_valid && !shl_holds(job.erasure, x, y);
        const uint8_t *canvas = cuts && shl_holds(job.mixture.box, x, y) ? partner : own;
        for (unsigned c = 0; c < 3; c++) {
            uint8_t byte = shows ? canvas[c * area + i] : 0;
            if (shows && mixes && !cuts)
                byte = shl_combine(byte, partner[c * area + i], job.mixture.weight,
                                   1 - job.mixture.weight, 0.5F);
            shl_store_value(p->dtype, p->buffer + job.output,
                            p->layout == SHL_LAYOUT_CHW ? c * area + i : 3 * i + c, byte,
                            shows ? (float)byte * p->scale[c] + p->bias[c] : 0);
        }
    }
}

SHL_ANYWHERE void shl_finish_block(const shl_finish_args *p, unsigned block, shl_shared *shared) {
    unsigned first = block / p->stripes * p->group;
    for (unsigned job = first; job < first + p->group; job++)
        if (shl_job_at(p, job)->origin == SHL_CANVAS_DECODED) {
            const shl_finish_input *input = (const shl_finish_input *)(p->buffer + p->inputs) + job;
            shl_finish_resize(p, input, p->work + job * p->work_layout.size, block % p->stripes,
                              shared);
            if (shl_finish_does(p, SHL_PHASE_EDITS))
                shl_finish_edit(p, input, p->work + job * p->work_layout.size, shared);
        }
    for (unsigned job = first; job < first + p->group; job++)
        if (shl_job_at(p, job)->output && shl_finish_does(p, SHL_PHASE_ROWS))
            shl_finish_row(p, job, block % p->stripes);
}

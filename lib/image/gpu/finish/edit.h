/* The edits of a canvas, which image/augment/operations.c specifies. */
#pragma once

#include "image/gpu/finish/block.h"

typedef struct shl_block_canvas {
    uint8_t *pixels, *scratch;
    unsigned width, height, area;
} shl_block_canvas;

SHL_ANYWHERE void shl_copy_to_scratch(shl_block_canvas c) {
    SHL_EACH(i, 3 * c.area)
        c.scratch[i] = c.pixels[i];
}

SHL_ANYWHERE uint8_t shl_grey_at(shl_block_canvas c, unsigned i) {
    return shl_grey_of(c.pixels[i], c.pixels[c.area + i], c.pixels[2 * c.area + i]);
}

SHL_ANYWHERE void shl_edit_warp(shl_block_canvas c, const shl_warp *warp) {
    shl_copy_to_scratch(c);
    SHL_EACH(i, c.area) {
        size_t x = shl_walk_at(shl_walk_along(warp->m, (int)(i / c.width)), i % c.width);
        size_t y = shl_walk_at(shl_walk_along(warp->m + 3, (int)(i / c.width)), i % c.width);
        for (unsigned plane = 0; plane < 3 * c.area; plane += c.area)
            c.pixels[plane + i] =
                x < c.width && y < c.height ? c.scratch[plane + y * c.width + x] : 0;
    }
}

SHL_ANYWHERE void shl_edit_sharpness(shl_block_canvas c, double factor) {
    shl_copy_to_scratch(c);
    SHL_EACH(i, 3 * c.area) {
        unsigned x = i % c.width, y = i / c.width % c.height;
        bool inside = x > 0 && y > 0 && x + 1 < c.width && y + 1 < c.height;
        c.pixels[i] =
            shl_combine(c.scratch[i], inside ? shl_smoothed(c.scratch + i, c.width) : c.scratch[i],
                        (float)factor, (float)(1 - factor), SHL_EXACTLY);
    }
}

/* Counts each plane's values, or else the greys as the first plane's. */
SHL_ANYWHERE void shl_count_values(shl_block_canvas c, bool greys, shl_shared *shared) {
    SHL_EACH(i, 3 * 256)
        shared->counts[i / 256][i % 256] = 0;
    SHL_EACH(i, (greys ? 1 : 3) * c.area)
        SHL_COUNT_UP(&shared->counts[i / c.area][greys ? shl_grey_at(c, i) : c.pixels[i]]);
}

SHL_ANYWHERE void shl_find_contrast_offset(shl_block_canvas c, double factor, shl_shared *shared) {
    shl_count_values(c, true, shared);
    SHL_EACH(only, 1) {
        uint64_t sum = 0;
        for (uint64_t value = 0; value < 256; value++)
            sum += value * shared->counts[0][value];
        shared->offset = (float)((1 - factor) * ((double)sum / c.area));
    }
}

SHL_ANYWHERE uint8_t shl_stretched(uint8_t value, const uint32_t counts[256]) {
    int low = 0, high = 255;
    while (low < 255 && counts[low] == 0)
        low++;
    while (high > 0 && counts[high] == 0)
        high--;
    return high <= low ? value
                       : shl_combine(value, value, (float)(255.0 / (high - low)), 0,
                                     (float)(SHL_EXACTLY - 255.0 * low / (high - low)));
}

SHL_ANYWHERE uint8_t shl_mapped(shl_edit edit, uint8_t value, unsigned plane,
                                const shl_shared *shared) {
    switch (edit.operation) {
    case SHL_BRIGHTNESS:
        return shl_combine(value, value, (float)edit.amount, 0, 0);
    case SHL_CONTRAST:
        return shl_combine(value, value, (float)edit.amount, 0, shared->offset);
    case SHL_POSTERISE:
        return (uint8_t)(value & 0xff00 >> (int)edit.amount);
    case SHL_SOLARISE:
        return value >= edit.amount ? (uint8_t)~value : value;
    default:
        return shl_stretched(value, shared->counts[plane]);
    }
}

/* The edits that map each plane's values through a table. */
SHL_ANYWHERE void shl_edit_values(shl_block_canvas c, shl_edit edit, shl_shared *shared) {
    if (edit.operation == SHL_CONTRAST)
        shl_find_contrast_offset(c, edit.amount, shared);
    if (edit.operation == SHL_AUTOCONTRAST || edit.operation == SHL_EQUALISE)
        shl_count_values(c, false, shared);
    if (edit.operation == SHL_EQUALISE) {
        SHL_EACH(plane, 3)
            shl_equalising_table(shared->tables[plane], shared->counts[plane], c.area);
    } else {
        SHL_EACH(i, 3 * 256)
            shared->tables[i / 256][i % 256] = shl_mapped(edit, (uint8_t)i, i / 256, shared);
    }
    SHL_EACH(i, 3 * c.area)
        c.pixels[i] = shared->tables[i / c.area][c.pixels[i]];
}

/* Grey is a saturation of 0. */
SHL_ANYWHERE void shl_edit_saturation(shl_block_canvas c, double factor) {
    SHL_EACH(i, c.area) {
        uint8_t grey = shl_grey_at(c, i);
        for (unsigned k = i; k < 3 * c.area; k += c.area)
            c.pixels[k] =
                shl_combine(c.pixels[k], grey, (float)factor, (float)(1 - factor), SHL_EXACTLY);
    }
}

SHL_ANYWHERE void shl_edit_hue(shl_block_canvas c, float turns) {
    SHL_EACH(i, c.area)
        shl_turn_hue(c.pixels + i, c.pixels + c.area + i, c.pixels + 2 * c.area + i, turns);
}

SHL_ANYWHERE void shl_finish_edit(const shl_finish_args *p, const shl_finish_input *input,
                                  uint8_t *work, shl_shared *shared) {
    shl_block_canvas c = {NULL, NULL, (unsigned)p->size.width, (unsigned)p->size.height,
                          shl_finish_area(p)};
    c.pixels = work + p->work_layout.canvas;
    c.scratch = work + p->work_layout.scratch;
    for (int i = 0; i < input->edits.count; i++) {
        shl_edit edit = input->edits.list[i];
        if (shl_moves_pixels(edit.operation))
            shl_edit_warp(c, &input->warps[i]);
        else if (edit.operation == SHL_SHARPNESS)
            shl_edit_sharpness(c, edit.amount);
        else if (edit.operation == SHL_SATURATION || edit.operation == SHL_GREY)
            shl_edit_saturation(c, edit.operation == SHL_GREY ? 0 : edit.amount);
        else if (edit.operation == SHL_HUE)
            shl_edit_hue(c, (float)edit.amount);
        else if (edit.operation != SHL_IDENTITY)
            shl_edit_values(c, edit, shared);
    }
}

/* Kernels that compilers vectorise well. Each instruction set includes this to compile its own. */
#pragma once

#include "image/formulas.h"
#include "image/kernels.h"

static void split_rgb(uint8_t *restrict planes, size_t stride, const uint8_t *restrict pixels,
                      int count) {
    uint8_t *restrict green = planes + stride, *restrict blue = planes + 2 * stride;
    for (size_t i = 0; i < (size_t)count; i++) {
        planes[i] = pixels[3 * i];
        green[i] = pixels[3 * i + 1];
        blue[i] = pixels[3 * i + 2];
    }
}

INLINE void pick_every(uint8_t *restrict to, const uint8_t *restrict from, size_t step, int count) {
    for (size_t i = 0; i < (size_t)count; i++)
        to[i] = from[step * i];
}

/* Constant arguments make vectorised copies for the usual sizes. */
static void pick(uint8_t *to, const uint8_t *from, size_t step, int count) {
    if (step == 1)
        pick_every(to, from, 1, count);
    else if (step == 2)
        pick_every(to, from, 2, count);
    else if (step == 4)
        pick_every(to, from, 4, count);
    else
        pick_every(to, from, step, count);
}

static void combine(uint8_t *to, const uint8_t *x, const uint8_t *y, size_t count, float a, float b,
                    float c) {
    for (size_t i = 0; i < count; i++)
        to[i] = shl_combine(x[i], y[i], a, b, c);
}

static void to_grey(uint8_t *restrict to, const uint8_t *planes, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = shl_grey_of(planes[i], planes[count + i], planes[2 * count + i]);
}

static void turn_hue(uint8_t *restrict red, size_t count, float turns) {
    uint8_t *restrict green = red + count, *restrict blue = red + 2 * count;
    for (size_t i = 0; i < count; i++)
        shl_turn_hue(red + i, green + i, blue + i, turns);
}

static void add_plain_kernels(shl_kernels *kernels) {
    kernels->decode_rows = shl_decode_rows;
    kernels->pick = pick;
    kernels->split_rgb = split_rgb;
    kernels->combine = combine;
    kernels->to_grey = to_grey;
    kernels->turn_hue = turn_hue;
}

/* Kernels that compilers vectorise well. Each instruction set includes this to compile its own. */
#pragma once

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

static void combine(uint8_t *to, const uint8_t *x, const uint8_t *y, size_t count, float a, float b,
                    float c) {
    for (size_t i = 0; i < count; i++) {
        int value = (int)((float)x[i] * a + (float)y[i] * b + c);
        to[i] = (uint8_t)(value < 0 ? 0 : value > 255 ? 255 : value);
    }
}

static void to_grey(uint8_t *restrict to, const uint8_t *planes, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = (uint8_t)(int)(0.2989F * (float)planes[i] + 0.587F * (float)planes[count + i] +
                               0.114F * (float)planes[2 * count + i]);
}

/* A channel's value when the hue, from 0 to 6, has been turned to suit that channel. */
static inline uint8_t channel_at(float hue, float high, float range) {
    hue -= 6 * (float)(int)(hue * (1.0F / 6));
    float fall = hue < 4 - hue ? hue : 4 - hue;
    fall = fall < 0 ? 0 : fall;
    fall = fall > 1 ? 1 : fall;
    return (uint8_t)(int)(high - range * fall + 0.5F);
}

static void turn_hue(uint8_t *restrict red, size_t count, float turns) {
    uint8_t *restrict green = red + count, *restrict blue = red + 2 * count;
    for (size_t i = 0; i < count; i++) {
        int r = red[i], g = green[i], b = blue[i];
        int high = r > g ? r : g, low = r < g ? r : g;
        high = b > high ? b : high;
        low = b < low ? b : low;
        int range = high - low;
        int sixths = high == r ? g - b : high == g ? b - r + 2 * range : r - g + 4 * range;
        float hue = (float)sixths / (float)(range + (range == 0)) + 6 * turns + 6;
        red[i] = channel_at(hue + 5, (float)high, (float)range);
        green[i] = channel_at(hue + 3, (float)high, (float)range);
        blue[i] = channel_at(hue + 1, (float)high, (float)range);
    }
}

static void add_plain_kernels(shl_kernels *kernels) {
    kernels->split_rgb = split_rgb;
    kernels->combine = combine;
    kernels->to_grey = to_grey;
    kernels->turn_hue = turn_hue;
}

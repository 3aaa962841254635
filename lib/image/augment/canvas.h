/* A picture at the output's size, for augmentations that need all of it at once. */
#pragma once

#include <stdlib.h>

#include "image/kernels.h"

/* Three dense planes, one after the other. */
typedef struct shl_canvas {
    uint8_t *pixels;
    int width, height;
} shl_canvas;

static inline size_t shl_canvas_area(const shl_canvas *canvas) {
    return (size_t)canvas->width * (size_t)canvas->height;
}

static inline uint8_t *shl_canvas_row(const shl_canvas *canvas, int plane, int y) {
    return canvas->pixels + (size_t)(plane * canvas->height + y) * (size_t)canvas->width;
}

/* Pixels for any canvas up to this size, or NULL. */
static inline uint8_t *shl_canvas_allocate(int width, int height) {
    return calloc(3 * (size_t)width * (size_t)height + SHL_KERNEL_SLACK, 1);
}

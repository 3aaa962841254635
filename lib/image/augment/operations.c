/* The operations on a canvas. */
#include "image/augment/operations.h"

#include <math.h>
#include <string.h>

#include "base/size.h"

enum {
    FRACTION_BITS = 32
};

/* Results are cut to whole numbers. This keeps rounding errors from lowering one that is whole. */
#define EXACTLY 0.002F

/* The source of the pixel centre (x, y) is (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]). */
static void warp(shl_canvas *canvas, uint8_t *scratch, const double m[6]) {
    size_t area = shl_canvas_area(canvas), width = (size_t)canvas->width,
           height = (size_t)canvas->height;
    memcpy(scratch, canvas->pixels, 3 * area);
    memset(canvas->pixels, 0, 3 * area);
    int64_t du = llrint(ldexp(m[0], FRACTION_BITS)), dv = llrint(ldexp(m[3], FRACTION_BITS));
    for (int y = 0; y < canvas->height; y++) {
        int64_t u = llrint(ldexp(m[0] / 2 + m[1] * (y + 0.5) + m[2], FRACTION_BITS));
        int64_t v = llrint(ldexp(m[3] / 2 + m[4] * (y + 0.5) + m[5], FRACTION_BITS));
        uint8_t *to = shl_canvas_row(canvas, 0, y);
        for (size_t x = 0; x < width; x++, u += du, v += dv) {
            size_t column = (uint64_t)u >> FRACTION_BITS, row = (uint64_t)v >> FRACTION_BITS;
            for (size_t c = 0; c < 3 && column < width && row < height; c++)
                to[c * area + x] = scratch[c * area + row * width + column];
        }
    }
}

static void rotate(shl_canvas *canvas, uint8_t *scratch, double degrees) {
    double c = cos(degrees * M_PI / 180), s = sin(degrees * M_PI / 180);
    double x = canvas->width / 2.0, y = canvas->height / 2.0;
    warp(canvas, scratch, (double[]){c, -s, x - c * x + s * y, s, c, y - s * x - c * y});
}

/* Moves each plane towards, or away from, another that lies `apart` further on for each. */
static void blend(const shl_kernels *kernels, shl_canvas *canvas, const uint8_t *other,
                  size_t apart, double factor) {
    size_t area = shl_canvas_area(canvas);
    for (size_t c = 0; c < 3; c++) {
        uint8_t *plane = canvas->pixels + c * area;
        kernels->combine(plane, plane, other + c * apart, area, (float)factor, (float)(1 - factor),
                         EXACTLY);
    }
}

static void scale(const shl_kernels *kernels, uint8_t *values, size_t count, double factor,
                  double offset) {
    kernels->combine(values, values, values, count, (float)factor, 0, (float)offset);
}

static double mean_of(const uint8_t *values, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return (double)sum / (double)count;
}

/* The 3 x 3 mean with five times the centre. The border stays as it is. */
static void smooth(const shl_canvas *canvas, uint8_t *restrict to) {
    size_t width = (size_t)canvas->width;
    memcpy(to, canvas->pixels, 3 * shl_canvas_area(canvas));
    for (int c = 0; c < 3; c++)
        for (int y = 1; y + 1 < canvas->height; y++) {
            const uint8_t *row = shl_canvas_row(canvas, c, y), *above = row - width,
                          *below = row + width;
            uint8_t *out = to + (row - canvas->pixels);
            for (size_t x = 1; x + 1 < width; x++) {
                uint16_t sum =
                    (uint16_t)(above[x - 1] + above[x] + above[x + 1] + row[x - 1] + 5 * row[x] +
                               row[x + 1] + below[x - 1] + below[x] + below[x + 1] + 6);
                out[x] = (uint8_t)(sum / 13);
            }
        }
}

static void stretch_contrast(const shl_kernels *kernels, uint8_t *plane, size_t area) {
    uint8_t low = 255, high = 0;
    for (size_t i = 0; i < area; i++) {
        low = SHL_MIN(low, plane[i]);
        high = SHL_MAX(high, plane[i]);
    }
    if (high > low)
        scale(kernels, plane, area, 255.0 / (high - low), EXACTLY - 255.0 * low / (high - low));
}

static void equalise(uint8_t *plane, size_t area) {
    size_t counts[256] = {0};
    for (size_t i = 0; i < area; i++)
        counts[plane[i]]++;
    int highest = 255;
    while (highest > 0 && counts[highest] == 0)
        highest--;
    size_t step = (area - counts[highest]) / 255;
    if (step == 0)
        return;
    uint8_t table[256];
    for (size_t value = 0, below = step / 2; value < 256; below += counts[value++])
        table[value] = (uint8_t)SHL_MIN(below / step, 255);
    for (size_t i = 0; i < area; i++)
        plane[i] = table[plane[i]];
}

static void posterise(uint8_t *values, size_t count, int bits) {
    uint8_t kept = (uint8_t)(0xff00 >> bits);
    for (size_t i = 0; i < count; i++)
        values[i] &= kept;
}

static void solarise(uint8_t *values, size_t count, uint8_t threshold) {
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] >= threshold ? (uint8_t)~values[i] : values[i];
}

static void recolour(const shl_kernels *kernels, shl_canvas *canvas, uint8_t *scratch,
                     shl_operation operation, double amount) {
    size_t area = shl_canvas_area(canvas);
    uint8_t *pixels = canvas->pixels;
    if (operation == SHL_SATURATION || operation == SHL_CONTRAST || operation == SHL_GREY)
        kernels->to_grey(scratch, pixels, area);
    switch (operation) {
    case SHL_BRIGHTNESS:
        scale(kernels, pixels, 3 * area, amount, 0);
        break;
    case SHL_SATURATION:
        blend(kernels, canvas, scratch, 0, amount);
        break;
    case SHL_CONTRAST:
        scale(kernels, pixels, 3 * area, amount, (1 - amount) * mean_of(scratch, area));
        break;
    case SHL_SHARPNESS:
        smooth(canvas, scratch);
        blend(kernels, canvas, scratch, area, amount);
        break;
    case SHL_POSTERISE:
        posterise(pixels, 3 * area, (int)amount);
        break;
    case SHL_SOLARISE:
        solarise(pixels, 3 * area, (uint8_t)ceil(amount));
        break;
    case SHL_HUE:
        kernels->turn_hue(pixels, area, (float)amount);
        break;
    default:
        for (uint8_t *plane = pixels; plane < pixels + 3 * area; plane += area)
            if (operation == SHL_AUTOCONTRAST)
                stretch_contrast(kernels, plane, area);
            else if (operation == SHL_EQUALISE)
                equalise(plane, area);
            else
                memcpy(plane, scratch, area);
    }
}

void shl_operate(const shl_kernels *kernels, shl_canvas *canvas, uint8_t *scratch,
                 shl_operation operation, double amount) {
    switch (operation) {
    case SHL_IDENTITY:
        break;
    case SHL_SHEAR_X:
        warp(canvas, scratch, (double[]){1, amount, 0, 0, 1, 0});
        break;
    case SHL_SHEAR_Y:
        warp(canvas, scratch, (double[]){1, 0, 0, amount, 1, 0});
        break;
    case SHL_TRANSLATE_X:
        warp(canvas, scratch, (double[]){1, 0, -trunc(amount), 0, 1, 0});
        break;
    case SHL_TRANSLATE_Y:
        warp(canvas, scratch, (double[]){1, 0, 0, 0, 1, -trunc(amount)});
        break;
    case SHL_ROTATE:
        rotate(canvas, scratch, amount);
        break;
    default:
        recolour(kernels, canvas, scratch, operation, amount);
    }
}

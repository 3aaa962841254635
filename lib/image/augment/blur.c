/* Both passes are the resampler's downward kernel: along a row, its "rows" lie one byte apart. */
#include "image/augment/blur.h"

#include <string.h>

#include "image/augment/choices.h"

enum {
    MOST_TAPS = 6 * SHL_LARGEST_SIGMA + 2
};

/* Rounding the running sum keeps the total exact. */
static void weigh(const shl_filter *filter, int radius, double sigma) {
    double shape[MOST_TAPS], total = 0, sum = 0;
    for (int tap = 0; tap <= 2 * radius; tap++)
        total += shape[tap] = exp(-(tap - radius) * (tap - radius) / (2 * sigma * sigma));
    long given = 0;
    for (int tap = 0; tap <= 2 * radius; tap++) {
        long due = lrint((sum += shape[tap]) * (1 << SHL_WEIGHT_BITS) / total);
        shl_filter_pair(filter, 0, tap / 2)[tap % 2] = (int16_t)(due - given);
        given = due;
    }
}

/* Mirrored at the edge pixels, as often as it takes. */
static int reflect(int i, int count) {
    int period = SHL_MAX(2 * count - 2, 1);
    i = abs(i) % period;
    return i < count ? i : period - i;
}

bool shl_blur(const shl_kernels *kernels, shl_canvas *canvas, double sigma, shl_bytes *scratch) {
    int radius = (int)ceil(3 * sigma), width = canvas->width, height = canvas->height;
    int16_t weights[SHL_FILTER_BLOCK * MOST_TAPS] = {0};
    shl_filter filter = {1, radius + 1, .counts = &(int32_t){2 * radius + 1}, .weights = weights};
    weigh(&filter, radius, sigma);
    size_t stride = shl_round_up((size_t)width, 64), rows = (size_t)height + 2 * (size_t)radius + 1;
    uint8_t *blurred =
        shl_bytes_resize(scratch, (rows + 1) * stride + MOST_TAPS + SHL_KERNEL_SLACK);
    if (!blurred)
        return false;
    uint8_t *line = blurred + rows * stride;
    for (int plane = 0; plane < 3; plane++) {
        for (int y = -radius; y < height + radius; y++) {
            const uint8_t *row = shl_canvas_row(canvas, plane, reflect(y, height));
            memcpy(line + radius, row, (size_t)width);
            for (int i = 1; i <= radius; i++) {
                line[radius - i] = row[i < width ? i : reflect(i, width)];
                line[radius + width - 1 + i] =
                    row[i < width ? width - 1 - i : reflect(width - 1 + i, width)];
            }
            kernels->resample_down(blurred + (size_t)(y + radius) * stride, line, 1, width, &filter,
                                   0);
        }
        for (int y = 0; y < height; y++) {
            kernels->resample_down(line, blurred + (size_t)y * stride, stride, width, &filter, 0);
            memcpy(shl_canvas_row(canvas, plane, y), line, (size_t)width);
        }
    }
    return true;
}

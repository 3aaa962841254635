/* The kernels in plain C, which specify all others. */
#include "array/half.h"
#include "image/plain_kernels.h"

static void split(uint8_t *planes, size_t stride, const uint8_t *pixels, int count) {
    for (size_t c = 0; c < 3; c++)
        for (size_t i = 0; i < (size_t)count; i++)
            planes[c * stride + i] = pixels[4 * i + c];
}

static void add_up(uint8_t *bytes, int count, uint8_t before) {
    for (int i = 0; i < count; i++)
        bytes[i] = before += bytes[i];
}

static void interleave(uint8_t *pixels, const uint8_t *const planes[3], int count) {
    for (size_t c = 0; c < 3; c++)
        for (size_t i = 0; i < (size_t)count; i++)
            pixels[3 * i + c] = planes[c][i];
}

static uint8_t weighted_sum(const uint8_t *from, size_t stride, const shl_filter *filter,
                            int output) {
    const int16_t *weights = shl_filter_pair(filter, output, 0);
    int32_t sum = 0;
    for (size_t tap = 0; tap < (size_t)filter->counts[output]; tap++)
        sum += from[tap * stride] * weights[tap / 2 * 2 * SHL_FILTER_BLOCK + tap % 2];
    return shl_weighted_byte(sum);
}

static void weigh(const shl_filter *f, shl_axis axis, shl_interpolation interpolation) {
    size_t padded = shl_round_up((size_t)f->outputs, SHL_FILTER_BLOCK);
    memset(f->weights, 0, padded * (size_t)f->pairs * 2 * sizeof *f->weights);
    for (int i = 0; i < (int)padded; i++) {
        int begin = f->begin + f->starts[i];
        shl_window_weigh((shl_window){begin, begin + f->counts[i], f->centres[i]}, axis,
                         interpolation, shl_filter_pair(f, i, 0), 2 * SHL_FILTER_BLOCK);
    }
}

void shl_resample_across(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride,
                         int rows, const shl_filter *filter) {
    for (int row = 0; row < rows; row++, to += to_stride, from += from_stride)
        for (int x = 0; x < filter->outputs; x++)
            to[x] = weighted_sum(from + filter->starts[x], 1, filter, x);
}

static void resample_down(uint8_t *to, const uint8_t *from, size_t stride, int width,
                          const shl_filter *filter, int output) {
    for (int x = 0; x < width; x++)
        to[x] = weighted_sum(from + x, stride, filter, output);
}

static void convert(void *to, shl_dtype dtype, const uint8_t *from, int count,
                    const shl_norm *norm) {
    for (int i = 0; i < count; i++) {
        int phase = i % SHL_NORM_PERIOD;
        float value = (float)from[i] * norm->scale[phase] + norm->bias[phase];
        if (dtype == SHL_F32)
            ((float *)to)[i] = value;
        else
            ((uint16_t *)to)[i] = dtype == SHL_F16 ? shl_to_f16(value) : shl_to_bf16(value);
    }
}

static void nothing_to_finish(void) {
}

void shl_kernels_add_scalar(shl_kernels *kernels) {
    shl_kernels_add_scalar_tiles(kernels);
    add_plain_kernels(kernels);
    kernels->add_up = add_up;
    kernels->split = split;
    kernels->interleave = interleave;
    kernels->weigh = weigh;
    kernels->resample_across = shl_resample_across;
    kernels->resample_down = resample_down;
    kernels->convert = convert;
    kernels->finish_converting = nothing_to_finish;
}

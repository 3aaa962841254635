/* The image pipeline. Each strip is resampled across as it leaves the decoder; each output row is
 * then resampled down, normalised and stored in one go. Both passes round to bytes, as Pillow's do.
 */
#include "image/renderer.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"

struct shl_renderer {
    shl_image_options options;
    shl_kernels kernels;
    shl_decoder decoder;
    shl_filter across, down;
    shl_norm norms[3]; /* per plane; with HWC the first serves, and cycles through the channels */
    size_t stride;     /* of a plane's row at the output's width */
    uint8_t *narrow;   /* source rows at the output's width: [row][plane] */
    uint8_t *row;      /* one output row: [plane] */
    uint8_t *pixels;   /* the same, interleaved */
};

static void set_norms(shl_renderer *r) {
    for (int plane = 0; plane < 3; plane++)
        for (int i = 0; i < SHL_NORM_PERIOD; i++) {
            int c = r->options.layout == SHL_LAYOUT_CHW ? plane : i % 3;
            r->norms[plane].scale[i] = (float)(1 / (255 * r->options.std[c]));
            r->norms[plane].bias[i] = (float)(-r->options.mean[c] / r->options.std[c]);
        }
}

static shl_status allocate(shl_renderer *r, shl_picture_limits limits, shl_error *error) {
    SHL_TRY(shl_filter_init(&r->across, r->options.width, limits.extent.width, error));
    SHL_TRY(shl_filter_init(&r->down, r->options.height, limits.extent.height, error));
    size_t padding = 2 * (size_t)r->across.max_pairs + SHL_KERNEL_SLACK;
    SHL_TRY(shl_decoder_init(&r->decoder, &r->kernels, limits, padding, error));
    r->stride = shl_round_up((size_t)r->options.width, 32);
    r->narrow = calloc(((size_t)limits.extent.height + 1) * 3 * r->stride + SHL_KERNEL_SLACK, 1);
    r->row = calloc(3 * r->stride + SHL_KERNEL_SLACK, 1);
    r->pixels = calloc(3 * r->stride + SHL_KERNEL_SLACK, 1);
    return r->narrow && r->row && r->pixels ? SHL_OK : SHL_FAIL_MEMORY(error);
}

shl_status shl_renderer_open(const shl_image_options *options, const shl_kernels *kernels,
                             shl_picture_limits limits, shl_renderer **renderer, shl_error *error) {
    shl_renderer *r = *renderer = calloc(1, sizeof *r);
    if (!r)
        return SHL_FAIL_MEMORY(error);
    r->options = *options;
    r->kernels = *kernels;
    set_norms(r);
    shl_status status = allocate(r, limits, error);
    if (status != SHL_OK) {
        shl_renderer_close(r);
        *renderer = NULL;
    }
    return status;
}

void shl_renderer_close(shl_renderer *r) {
    if (!r)
        return;
    shl_decoder_free(&r->decoder);
    shl_filter_free(&r->across);
    shl_filter_free(&r->down);
    free(r->narrow);
    free(r->row);
    free(r->pixels);
    free(r);
}

shl_field shl_renderer_output(const shl_image_options *o, const char *name) {
    if (o->layout == SHL_LAYOUT_CHW)
        return (shl_field){sizeof(shl_field), name, SHL_FIELD_TENSOR,
                           o->dtype,          3,    {3, o->height, o->width}};
    return (shl_field){sizeof(shl_field), name, SHL_FIELD_TENSOR,
                       o->dtype,          3,    {o->height, o->width, 3}};
}

/* The decoder can shrink cheaply, but filters poorly. Leaving a factor of three to the resampler
 * keeps the result within 40 dB of a full decode. */
static int choose_reduction(const shl_renderer *r, const shl_view *view) {
    int reduction = 1;
    while (!r->options.exact_decode && reduction < shl_decoder_max_reduction(&r->decoder) &&
           SHL_MIN(view->x.step, view->y.step) >= 6 * reduction)
        reduction *= 2;
    return reduction;
}

static shl_axis reduced(shl_axis axis, int reduction) {
    return (shl_axis){axis.origin / reduction, axis.step / reduction, axis.begin / reduction,
                      (axis.end + reduction - 1) / reduction};
}

static shl_status decode_and_narrow(shl_renderer *r, int reduction, int *planes, shl_error *error) {
    shl_crop region = {r->across.begin, r->down.begin, r->across.end - r->across.begin,
                       r->down.end - r->down.begin};
    SHL_TRY(shl_decoder_select(&r->decoder, reduction, region, error));
    shl_strip strip;
    for (int y = 0; y < region.height; y += strip.rows) {
        SHL_TRY(shl_decoder_read(&r->decoder, &strip, error));
        r->kernels.resample_across(r->narrow + (size_t)(y * strip.planes) * r->stride, r->stride,
                                   strip.pixels, strip.stride, strip.rows * strip.planes,
                                   &r->across);
        *planes = strip.planes;
    }
    return SHL_OK;
}

static void store(const shl_renderer *r, void *output, size_t offset, const uint8_t *values,
                  int count, const shl_norm *norm) {
    shl_dtype dtype = r->options.dtype;
    if (dtype == SHL_U8)
        memcpy((uint8_t *)output + offset, values, (size_t)count);
    else
        r->kernels.convert((uint8_t *)output + offset * shl_dtype_size(dtype), dtype, values, count,
                           norm);
}

static void write_row(shl_renderer *r, void *output, int y, int planes) {
    int width = r->options.width;
    size_t length = (size_t)planes * r->stride, apart = planes == 3 ? r->stride : 0;
    r->kernels.resample_down(r->row, r->narrow, length, (int)length, &r->down, y);
    const uint8_t *const rgb[3] = {r->row, r->row + apart, r->row + 2 * apart};
    if (r->options.layout == SHL_LAYOUT_HWC) {
        r->kernels.interleave(r->pixels, rgb, width);
        store(r, output, (size_t)y * (size_t)width * 3, r->pixels, 3 * width, &r->norms[0]);
        return;
    }
    for (int c = 0; c < 3; c++)
        store(r, output, (size_t)(c * r->options.height + y) * (size_t)width, rgb[c], width,
              &r->norms[c]);
}

shl_status shl_render(shl_renderer *r, const void *data, size_t size, uint64_t key, void *output,
                      shl_view *view, shl_error *error) {
    shl_extent extent;
    SHL_TRY(shl_decoder_begin(&r->decoder, data, size, &extent, error));
    *view = shl_recipe_view(&r->options, extent.width, extent.height, key);
    int reduction = choose_reduction(r, view), planes = 0;
    shl_filter_set(&r->across, reduced(view->x, reduction), view->flip);
    shl_filter_set(&r->down, reduced(view->y, reduction), false);
    SHL_TRY(decode_and_narrow(r, reduction, &planes, error));
    for (int y = 0; y < r->options.height; y++)
        write_row(r, output, y, planes);
    return SHL_OK;
}

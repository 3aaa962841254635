/* Each strip is resampled across as it leaves the decoder, and each output row is resampled down
 * when it is asked for. Both passes round to bytes, as Pillow's do. */
#include "image/resizer.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/size.h"
#include "image/sideways.h"

static size_t stride_for(int width) {
    return shl_round_up((size_t)width, 32);
}

shl_status shl_resizer_init(shl_resizer *r, const shl_kernels *kernels, shl_picture_limits limits,
                            shl_dimensions largest_output, shl_error *error) {
    *r = (shl_resizer){.kernels = kernels};
    int side = SHL_MAX(limits.dims.width, limits.dims.height); /* pictures may be turned */
    SHL_TRY(shl_filter_init(&r->across, largest_output.width, side, error));
    SHL_TRY(shl_filter_init(&r->down, largest_output.height, side, error));
    /* A filter's last output may read as many sources as its widest has, which is at most all. */
    size_t padding = (size_t)side + SHL_KERNEL_SLACK;
    SHL_TRY(shl_decoder_init(&r->decoder, kernels, limits, padding, error));
    size_t row_size = 3 * stride_for(largest_output.width);
    size_t rows = (size_t)SHL_MAX(side, largest_output.height) + 8;
    r->narrow = shl_scratch_allocate(rows * row_size + SHL_KERNEL_SLACK);
    r->row = shl_scratch_allocate(row_size + SHL_KERNEL_SLACK);
    r->padded = shl_scratch_allocate(row_size + SHL_KERNEL_SLACK);
    return r->narrow && r->row && r->padded ? SHL_OK : SHL_FAIL_MEMORY(error);
}

void shl_resizer_free(shl_resizer *r) {
    shl_decoder_free(&r->decoder);
    shl_filter_free(&r->across);
    shl_filter_free(&r->down);
    shl_scratch_free(r->narrow);
    shl_scratch_free(r->row);
    shl_scratch_free(r->padded);
    shl_bytes_free(&r->sideways);
}

/* Decoders can shrink cheaply, but filter poorly. Leaving a factor of three to the resampler keeps
 * the result within 40 dB of a full decode. Tiles also leave it 96 pixels a side, since the crop's
 * edges blur by a reduced pixel. */
int shl_resizer_reduction(const shl_resizer *r, const shl_image_options *o,
                          const shl_framing *framing) {
    if (r->decoder.picture.decoded)
        return r->decoder.picture.decoded->reduction;
    bool is_tiled = r->decoder.way == SHL_DECODING_TILES;
    if (is_tiled ? !o->reduced_decode : o->exact_decode)
        return 1;
    double least_left = is_tiled ? SHL_MAX(3, 96.0 / SHL_MIN(o->width, o->height)) : 3;
    int across = r->decoder.tiled.max_h, down = r->decoder.tiled.max_v;
    if (is_tiled) /* for its chroma, which gains by a larger inverse DCT only if both are even */
        least_left *= SHL_MAX(across, down) / (across % 2 || down % 2 ? 1.0 : 2.0);
    int reduction = 1;
    while (reduction < shl_decoder_max_reduction(&r->decoder) &&
           SHL_MIN(framing->x.step, framing->y.step) >= 2 * least_left * reduction)
        reduction *= 2;
    return reduction;
}

static shl_axis reduced(shl_axis axis, int reduction) {
    return (shl_axis){axis.origin / reduction, axis.step / reduction, axis.begin / reduction,
                      (axis.end + reduction - 1) / reduction};
}

static shl_status decode_and_narrow(shl_resizer *r, shl_error *error) {
    shl_strip strip;
    for (int y = 0; y < r->down.end - r->down.begin; y += strip.rows) {
        shl_stopwatch_switch(r->watch, SHL_DECODING);
        SHL_TRY(shl_decoder_read(&r->decoder, &strip, error));
        shl_stopwatch_switch(r->watch, SHL_TRANSFORMING);
        r->kernels->resample_across(r->narrow + (size_t)(y * strip.planes) * r->stride, r->stride,
                                    strip.pixels, strip.stride, strip.rows * strip.planes,
                                    &r->across);
    }
    return SHL_OK;
}

/* The outputs of an axis that are no padding, before any flip. */
static void find_shown(shl_axis axis, int outputs, int32_t *first, int32_t *count) {
    const shl_interpolation any = SHL_INTERPOLATION_BILINEAR;
    for (*first = 0;
         *first < outputs && !shl_window_is_inside(shl_window_of(axis, any, *first), axis);)
        ++*first;
    while (outputs > *first && !shl_window_is_inside(shl_window_of(axis, any, outputs - 1), axis))
        outputs--;
    *count = outputs - *first;
}

static shl_crop shown_by(const shl_framing *f) {
    shl_crop shown;
    find_shown(f->x, f->place.width, &shown.x, &shown.width);
    find_shown(f->y, f->place.height, &shown.y, &shown.height);
    return shown.width && shown.height ? shown : (shl_crop){0};
}

shl_crop shl_resizer_region(const shl_image_options *o, const shl_framing *f, int reduction) {
    shl_crop shown = shown_by(f);
    if (shown.width == 0)
        return shown;
    shl_axis x = reduced(f->x, reduction), y = reduced(f->y, reduction);
    int left = shl_window_of(x, o->interpolation, shown.x).begin;
    int top = shl_window_of(y, o->interpolation, shown.y).begin;
    return (shl_crop){left, top,
                      shl_window_of(x, o->interpolation, shown.x + shown.width - 1).end - left,
                      shl_window_of(y, o->interpolation, shown.y + shown.height - 1).end - top};
}

shl_status shl_resizer_load(shl_resizer *r, const shl_image_options *o, const shl_framing *f,
                            shl_error *error) {
    shl_decoder *decoder = &r->decoder;
    shl_crop shown = r->shown = shown_by(f);
    bool mirrors = f->flips & SHL_FLIP_HORIZONTAL, is_upside_down = f->flips & SHL_FLIP_VERTICAL;
    r->width = f->place.width;
    r->fill = (int)o->fill;
    if (shown.width == 0)
        return SHL_OK;
    r->shown.x = mirrors ? f->place.width - shown.x - shown.width : shown.x;
    r->shown.y = is_upside_down ? f->place.height - shown.y - shown.height : shown.y;
    int reduction = shl_resizer_reduction(r, o, f);
    shl_filter_set(&r->across, r->kernels, shown.x, shown.width, reduced(f->x, reduction),
                   o->interpolation, mirrors);
    shl_filter_set(&r->down, r->kernels, shown.y, shown.height, reduced(f->y, reduction),
                   o->interpolation, is_upside_down);
    if (shl_orientation_reverses(decoder->orientation, false))
        shl_filter_mirror(&r->across);
    if (shl_orientation_reverses(decoder->orientation, true))
        shl_filter_mirror(&r->down);
    r->stride = stride_for(shown.width);
    r->planes = decoder->picture.form.colours;

    shl_stopwatch_switch(r->watch, SHL_DECODING);
    SHL_TRY(shl_decoder_select(decoder, reduction, shl_resizer_region(o, f, reduction), error));
    return (decoder->orientation.transposes ? shl_resize_sideways : decode_and_narrow)(r, error);
}

static void resample_row(shl_resizer *r, int y, const uint8_t *rgb[3]) {
    size_t length = (size_t)r->planes * r->stride;
    const uint8_t *row = r->row;
    if (r->decoder.orientation.transposes)
        row = r->narrow + (size_t)y * length;
    else
        r->kernels->resample_down(r->row, r->narrow + (size_t)r->down.starts[y] * length, length,
                                  (int)length, &r->down, y);
    for (size_t c = 0; c < 3; c++)
        rgb[c] = row + c % (size_t)r->planes * r->stride;
}

void shl_resizer_row(shl_resizer *r, int y, const uint8_t *rgb[3]) {
    bool is_shown = y >= r->shown.y && y < r->shown.y + r->shown.height;
    if (is_shown)
        resample_row(r, y - r->shown.y, rgb);
    if (is_shown && r->shown.width == r->width)
        return;
    size_t stride = stride_for(r->width);
    for (size_t c = 0; c < 3; c++) {
        memset(r->padded + c * stride, r->fill, (size_t)r->width);
        if (is_shown)
            memcpy(r->padded + c * stride + r->shown.x, rgb[c], (size_t)r->shown.width);
        rgb[c] = r->padded + c * stride;
    }
}

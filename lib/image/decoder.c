/* Sends each picture to the decoder of its kind, splits plain pixels, and turns the result upright.
 */
#include "image/decoder.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"
#include "image/jpeg.h"
#include "image/tiles/decoder.h"

enum {
    STRIP_ROWS = 32
};

shl_picture shl_picture_in(const shl_field *field) {
    int64_t channels = field->ndim == 2 ? 1 : field->ndim == 3 ? field->shape[2] : 0;
    if (field->kind != SHL_FIELD_TENSOR || field->dtype != SHL_U8 ||
        (channels != 1 && channels != 3 && channels != 4) ||
        SHL_MAX(field->shape[0], field->shape[1]) > UINT16_MAX)
        return (shl_picture){0};
    return (shl_picture){.channels = (int)channels,
                         .dims = {(int)field->shape[1], (int)field->shape[0]}};
}

static size_t stride_for(int width) {
    return shl_round_up((size_t)width, 32);
}

shl_status shl_decoder_init(shl_decoder *d, const shl_kernels *kernels, shl_picture_limits limits,
                            size_t padding, shl_error *error) {
    *d = (shl_decoder){.kernels = kernels, .limits = limits, .padding = padding};
    d->planes = calloc(3 * STRIP_ROWS * stride_for(limits.dims.width) + padding, 1);
    if (!d->planes)
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_jpeg_open(kernels, limits.dims.width, padding, &d->jpeg, error));
    return shl_tile_decoder_open(kernels, limits.dims.width, limits.size, padding, &d->tiles,
                                 error);
}

void shl_decoder_free(shl_decoder *d) {
    free(d->planes);
    shl_bytes_free(&d->bitmap.pixels);
    shl_bytes_free(&d->upright);
    shl_jpeg_close(d->jpeg);
    shl_tile_decoder_close(d->tiles);
}

static shl_status begin_file(shl_decoder *d, shl_error *error) {
    shl_value file = {d->picture.data, d->picture.size};
    shl_container container;
    SHL_TRY(shl_container_read(&container, file, error));
    if (!d->ignores_exif)
        d->orientation = container.orientation;
    if (container.format != SHL_FORMAT_JPEG) {
        d->way = SHL_DECODING_BITMAP;
        SHL_TRY(shl_bitmap_decode(&d->bitmap, file, 0, error));
        d->picture.dims = d->bitmap.dims;
        d->picture.channels = d->bitmap.channels;
        return SHL_OK;
    }
    d->way =
        shl_tiled_parse(&d->tiled, file.data, file.size) ? SHL_DECODING_TILES : SHL_DECODING_JPEG;
    if (d->way == SHL_DECODING_JPEG)
        return shl_jpeg_begin(d->jpeg, file.data, file.size, &d->picture.dims, error);
    d->picture.dims = d->tiled.dims;
    return SHL_OK;
}

shl_status shl_decoder_begin(shl_decoder *d, const shl_picture *picture, shl_dimensions *dims,
                             shl_error *error) {
    d->picture = *picture;
    d->way = SHL_DECODING_RAW;
    d->orientation = (shl_orientation){0};
    if (!picture->channels)
        SHL_TRY(begin_file(d, error));
    shl_dimensions stored = d->picture.dims;
    if (stored.width > d->limits.dims.width || stored.height > d->limits.dims.height ||
        picture->size > d->limits.size)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "the picture is %d x %d, larger than the dataset states", stored.width,
                        stored.height);
    *dims = shl_orientation_dimensions(d->orientation, stored);
    return SHL_OK;
}

/* Tiles at full size are quicker than libjpeg-turbo at any. A reduced picture may end in a part of
 * a pixel, which mirroring must not bring to its start. */
int shl_decoder_max_reduction(const shl_decoder *d) {
    int sides = (d->orientation.mirrors_x ? d->picture.dims.width : 0) |
                (d->orientation.mirrors_y ? d->picture.dims.height : 0);
    return d->way == SHL_DECODING_JPEG ? 1 << __builtin_ctz((unsigned)sides | 8) : 1;
}

shl_status shl_decoder_select(shl_decoder *d, int reduction, shl_crop region, shl_error *error) {
    shl_dimensions reduced = {d->picture.dims.width / reduction,
                              d->picture.dims.height / reduction};
    d->region = region = shl_orientation_region(d->orientation, reduced, region);
    if (d->way == SHL_DECODING_JPEG)
        return shl_jpeg_select(d->jpeg, reduction, region, error);
    if (d->way == SHL_DECODING_BITMAP)
        return shl_bitmap_decode(&d->bitmap, (shl_value){d->picture.data, d->picture.size},
                                 region.y + region.height, error);
    if (d->way == SHL_DECODING_TILES)
        shl_tile_decoder_select(d->tiles, &d->tiled, region);
    return SHL_OK;
}

/* A fourth channel is left out. */
static shl_strip split_plain(shl_decoder *d, const uint8_t *pixels) {
    shl_crop *region = &d->region;
    size_t channels = (size_t)d->picture.channels, stride = stride_for(region->width);
    shl_strip strip = {d->planes, stride, SHL_MIN(region->height, STRIP_ROWS),
                       channels == 1 ? 1 : 3};
    for (int row = 0; row < strip.rows; row++, region->y++, region->height--) {
        size_t first = (size_t)region->y * (size_t)d->picture.dims.width + (size_t)region->x;
        const uint8_t *from = pixels + first * channels;
        uint8_t *to = d->planes + (size_t)(row * strip.planes) * stride;
        if (channels == 1)
            memcpy(to, from, (size_t)region->width);
        else
            (channels == 3 ? d->kernels->split_rgb : d->kernels->split)(to, stride, from,
                                                                        region->width);
    }
    return strip;
}

static shl_status read_as_stored(shl_decoder *d, shl_strip *strip, shl_error *error) {
    if (d->way == SHL_DECODING_TILES)
        return shl_tile_decoder_read(d->tiles, strip, error);
    if (d->way == SHL_DECODING_JPEG)
        return shl_jpeg_read(d->jpeg, strip, error);
    *strip = split_plain(d, d->way == SHL_DECODING_RAW ? d->picture.data : d->bitmap.pixels.data);
    return SHL_OK;
}

/* The first upright row may need the last stored one, so all the region is one strip. */
static shl_status read_turned(shl_decoder *d, shl_strip *whole, shl_error *error) {
    shl_dimensions stored = {d->region.width, d->region.height};
    shl_dimensions upright = shl_orientation_dimensions(d->orientation, stored);
    size_t stride = stride_for(upright.width);
    uint8_t *pixels =
        shl_bytes_resize(&d->upright, 3 * stride * (size_t)upright.height + d->padding);
    if (!pixels)
        return SHL_FAIL_MEMORY(error);
    shl_strip strip = {0};
    for (int row = 0; row < stored.height; row += strip.rows) {
        SHL_TRY(read_as_stored(d, &strip, error));
        shl_orientation_place(d->orientation, stored, row, &strip, pixels, stride);
    }
    *whole = (shl_strip){pixels, stride, upright.height, strip.planes};
    return SHL_OK;
}

shl_status shl_decoder_read(shl_decoder *d, shl_strip *strip, shl_error *error) {
    return (shl_orientation_turns(d->orientation) ? read_turned : read_as_stored)(d, strip, error);
}

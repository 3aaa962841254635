/* Sends tiled JPEGs to the tile decoder and others to libjpeg-turbo, and splits raw pixels. */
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
                         .extent = {(int)field->shape[1], (int)field->shape[0]}};
}

static size_t stride_for(int width) {
    return shl_round_up((size_t)width, 32);
}

shl_status shl_decoder_init(shl_decoder *d, const shl_kernels *kernels, shl_picture_limits limits,
                            size_t padding, shl_error *error) {
    *d = (shl_decoder){.kernels = kernels, .limits = limits};
    d->planes = calloc(3 * STRIP_ROWS * stride_for(limits.extent.width) + padding, 1);
    if (!d->planes)
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_jpeg_open(kernels, limits.extent.width, padding, &d->jpeg, error));
    return shl_tile_decoder_open(kernels, limits.extent.width, limits.size, padding, &d->tiles,
                                 error);
}

void shl_decoder_free(shl_decoder *d) {
    free(d->planes);
    shl_jpeg_close(d->jpeg);
    shl_tile_decoder_close(d->tiles);
}

shl_status shl_decoder_begin(shl_decoder *d, const shl_picture *picture, shl_extent *extent,
                             shl_error *error) {
    d->picture = *picture;
    d->is_tiled = !picture->channels && shl_tiled_parse(&d->tiled, picture->data, picture->size);
    if (picture->channels)
        *extent = picture->extent;
    else if (d->is_tiled)
        *extent = d->tiled.extent;
    else
        SHL_TRY(shl_jpeg_begin(d->jpeg, picture->data, picture->size, extent, error));
    if (extent->width > d->limits.extent.width || extent->height > d->limits.extent.height ||
        picture->size > d->limits.size)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "the picture is %d x %d, larger than the dataset states", extent->width,
                        extent->height);
    return SHL_OK;
}

/* Tiles at full size are quicker than libjpeg-turbo at any. */
int shl_decoder_max_reduction(const shl_decoder *d) {
    return d->is_tiled || d->picture.channels ? 1 : 8;
}

shl_status shl_decoder_select(shl_decoder *d, int reduction, shl_crop region, shl_error *error) {
    d->region = region;
    if (d->is_tiled)
        shl_tile_decoder_select(d->tiles, &d->tiled, region);
    else if (!d->picture.channels)
        return shl_jpeg_select(d->jpeg, reduction, region, error);
    return SHL_OK;
}

/* A fourth channel is left out. */
static shl_strip split_raw(shl_decoder *d) {
    shl_crop *region = &d->region;
    size_t channels = (size_t)d->picture.channels, stride = stride_for(region->width);
    shl_strip strip = {d->planes, stride, SHL_MIN(region->height, STRIP_ROWS),
                       channels == 1 ? 1 : 3};
    for (int row = 0; row < strip.rows; row++, region->y++, region->height--) {
        size_t first = (size_t)region->y * (size_t)d->picture.extent.width + (size_t)region->x;
        const uint8_t *from = (const uint8_t *)d->picture.data + first * channels;
        uint8_t *to = d->planes + (size_t)(row * strip.planes) * stride;
        if (channels == 1)
            memcpy(to, from, (size_t)region->width);
        else
            (channels == 3 ? d->kernels->split_rgb : d->kernels->split)(to, stride, from,
                                                                        region->width);
    }
    return strip;
}

shl_status shl_decoder_read(shl_decoder *d, shl_strip *strip, shl_error *error) {
    if (d->is_tiled)
        return shl_tile_decoder_read(d->tiles, strip, error);
    if (!d->picture.channels)
        return shl_jpeg_read(d->jpeg, strip, error);
    *strip = split_raw(d);
    return SHL_OK;
}

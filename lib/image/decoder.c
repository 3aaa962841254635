/* Sends tiled JPEGs to the tile decoder, and all else to libjpeg-turbo. */
#include "image/decoder.h"

#include "base/error.h"
#include "image/jpeg.h"
#include "image/tiles/decoder.h"

shl_status shl_decoder_init(shl_decoder *d, const shl_kernels *kernels, shl_picture_limits limits,
                            size_t padding, shl_error *error) {
    *d = (shl_decoder){.limits = limits};
    SHL_TRY(shl_jpeg_open(kernels, limits.extent.width, padding, &d->jpeg, error));
    return shl_tile_decoder_open(kernels, limits.extent.width, limits.size, padding, &d->tiles,
                                 error);
}

void shl_decoder_free(shl_decoder *d) {
    shl_jpeg_close(d->jpeg);
    shl_tile_decoder_close(d->tiles);
}

shl_status shl_decoder_begin(shl_decoder *d, const void *data, size_t size, shl_extent *extent,
                             shl_error *error) {
    d->is_tiled = shl_tiled_parse(&d->tiled, data, size);
    if (d->is_tiled)
        *extent = d->tiled.extent;
    else
        SHL_TRY(shl_jpeg_begin(d->jpeg, data, size, extent, error));
    if (extent->width > d->limits.extent.width || extent->height > d->limits.extent.height ||
        size > d->limits.size)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "the picture is %d x %d, larger than the dataset states", extent->width,
                        extent->height);
    return SHL_OK;
}

/* Tiles at full size are quicker than libjpeg-turbo at any. */
int shl_decoder_max_reduction(const shl_decoder *d) {
    return d->is_tiled ? 1 : 8;
}

shl_status shl_decoder_select(shl_decoder *d, int reduction, shl_crop region, shl_error *error) {
    if (!d->is_tiled)
        return shl_jpeg_select(d->jpeg, reduction, region, error);
    shl_tile_decoder_select(d->tiles, &d->tiled, region);
    return SHL_OK;
}

shl_status shl_decoder_read(shl_decoder *d, shl_strip *strip, shl_error *error) {
    return d->is_tiled ? shl_tile_decoder_read(d->tiles, strip, error)
                       : shl_jpeg_read(d->jpeg, strip, error);
}

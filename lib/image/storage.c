/* What happens to a picture on its way into a shard. */
#include "image/storage.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/size.h"
#include "image/jpeg.h"
#include "image/renderer.h"
#include "image/tiles/transcode.h"

static shl_extent fit_within(shl_extent extent, int max_side) {
    int longer = SHL_MAX(extent.width, extent.height);
    if (max_side == 0 || longer <= max_side)
        return extent;
    double scale = (double)max_side / longer;
    return (shl_extent){(int)fmax(rint(extent.width * scale), 1),
                        (int)fmax(rint(extent.height * scale), 1)};
}

static shl_status render_whole(const shl_stored_picture *picture, shl_extent extent,
                               uint8_t *pixels, shl_error *error) {
    shl_image_options options;
    shl_image_options_init(&options, sizeof options, SHL_RECIPE_RESIZE);
    options.width = extent.width;
    options.height = extent.height;
    options.dtype = SHL_U8;
    options.layout = SHL_LAYOUT_HWC;
    options.ignore_exif = 1;
    shl_kernels kernels;
    shl_renderer *renderer;
    shl_view view;
    SHL_TRY(shl_kernels_choose(&kernels, NULL, error));
    SHL_TRY(shl_renderer_open(&options, &kernels,
                              (shl_picture_limits){picture->extent, picture->value.size}, &renderer,
                              error));
    shl_status status =
        shl_render(renderer, &(shl_picture){picture->value.data, picture->value.size}, 0, pixels,
                   &view, error);
    shl_renderer_close(renderer);
    return status;
}

static shl_status encode_anew(shl_stored_picture *picture, shl_storage storage,
                              shl_orientation orientation, shl_error *error) {
    shl_extent extent = fit_within(picture->extent, storage.max_side);
    bool shrinks = extent.width < picture->extent.width || extent.height < picture->extent.height;
    if (!shrinks && !storage.quality)
        return SHL_OK;
    uint8_t *pixels = malloc(3 * (size_t)extent.width * (size_t)extent.height);
    shl_status status =
        pixels ? render_whole(picture, extent, pixels, error) : SHL_FAIL_MEMORY(error);
    shl_jpeg_style style = {storage.quality ? storage.quality : SHL_DEFAULT_QUALITY, 2, 2, 0,
                            orientation};
    if (status == SHL_OK)
        status = shl_jpeg_encode(pixels, extent, style, &picture->encoded, error);
    free(pixels);
    /* A loss that saves nothing is not taken. */
    if (status == SHL_OK && (shrinks || picture->encoded.size < picture->value.size)) {
        picture->value = (shl_value){picture->encoded.data, picture->encoded.size};
        picture->extent = extent;
    }
    return status;
}

/* Reads all of the picture, to find damage that a crop might never reach. */
static shl_status check(shl_stored_picture *picture, shl_error *error) {
    shl_value file = picture->value;
    if (shl_picture_format_of(file) == SHL_FORMAT_JPEG)
        return shl_jpeg_check(file.data, file.size, &picture->extent, error);
    shl_bitmap bitmap = {0};
    shl_status status = shl_bitmap_decode(&bitmap, file, INT32_MAX, error);
    picture->extent = bitmap.extent;
    shl_bytes_free(&bitmap.pixels);
    return status;
}

shl_status shl_store_picture(shl_stored_picture *picture, shl_storage storage, shl_value source,
                             shl_error *error) {
    picture->value = source;
    picture->is_untiled_jpeg = false;
    shl_container container;
    SHL_TRY(shl_container_read(&container, source, error));
    bool lossy = storage.max_side || storage.quality;
    if (lossy) {
        SHL_TRY(check(picture, error));
        SHL_TRY(encode_anew(picture, storage, container.orientation, error));
    }
    shl_value plain = picture->value;
    bool is_jpeg = shl_picture_format_of(plain) == SHL_FORMAT_JPEG;
    shl_status status = storage.tiles && is_jpeg
                            ? shl_tile(plain.data, plain.size, &picture->tiled, &picture->extent)
                            : SHL_ERR_UNSUPPORTED;
    if (status == SHL_ERR_MEMORY)
        return SHL_FAIL_MEMORY(error);
    picture->is_untiled_jpeg = is_jpeg && status != SHL_OK;
    /* Tiling reads all of a picture, and so is a check in itself. A lossy one was checked above. */
    if (status != SHL_OK)
        return lossy ? SHL_OK : check(picture, error);
    picture->value = (shl_value){picture->tiled.data, picture->tiled.size};
    return SHL_OK;
}

void shl_stored_picture_free(shl_stored_picture *picture) {
    shl_bytes_free(&picture->encoded);
    shl_bytes_free(&picture->tiled);
}

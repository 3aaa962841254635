/* Chooses the library, and holds pictures to the limits. */
#include "image/bitmap.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/size.h"
#include "image/kernels.h"

enum {
    DIM = 32 /* of 255: data of up to 13 bits */
};

static const struct {
    const char *name, *library;
} formats[] = {[SHL_FORMAT_PNG] = {"PNG", "libpng"},
               [SHL_FORMAT_WEBP] = {"WebP", "libwebp"},
               [SHL_FORMAT_GIF] = {"GIF", "giflib"},
               [SHL_FORMAT_TIFF] = {"TIFF", "libtiff 4.5"}};

static shl_bitmap_decoder *const decoders[SHL_COUNT(formats)] = {
    [SHL_FORMAT_BMP] = shl_bmp_decode,   [SHL_FORMAT_PNM] = shl_pnm_decode,
#ifdef SHL_HAS_PNG
    [SHL_FORMAT_PNG] = shl_png_decode,
#endif
#ifdef SHL_HAS_WEBP
    [SHL_FORMAT_WEBP] = shl_webp_decode,
#endif
#ifdef SHL_HAS_GIF
    [SHL_FORMAT_GIF] = shl_gif_decode,
#endif
#ifdef SHL_HAS_TIFF
    [SHL_FORMAT_TIFF] = shl_tiff_decode,
#endif
};

static bool is_dim(const shl_bitmap *b) {
    size_t size = (size_t)b->dims.width * (size_t)b->dims.height * (size_t)b->channels;
    for (size_t i = 0; i < size; i += (size_t)b->channels)
        if (b->pixels.data[i] >= DIM)
            return false;
    return true;
}

shl_status shl_bitmap_decode(shl_bitmap *bitmap, shl_value file, int rows, shl_error *error) {
    shl_picture_format format = shl_picture_format_of(file);
    if (!decoders[format]) /* not the picture's fault, and so not to be skipped */
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "it is a %s; build Shardline again with %s",
                        formats[format].name, formats[format].library);
    bitmap->is_flat = bitmap->is_deep = bitmap->is_dim = false;
    SHL_TRY(decoders[format](bitmap, file, rows, error));
    bitmap->is_dim = rows && bitmap->is_deep && is_dim(bitmap);
    return SHL_OK;
}

shl_status shl_bitmap_prepare(shl_bitmap *bitmap, uint32_t width, uint32_t height, int channels,
                              int rows, shl_error *error) {
    size_t pixels = (size_t)width * height;
    if (pixels == 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "it has no pixels");
    SHL_TRY(shl_limit_check(SHL_LIMIT_PIXELS, pixels, error));
    if (SHL_MAX(width, height) > UINT16_MAX)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                        "%u x %u is above the limit of %d pixels a side; cut it in pieces", width,
                        height, UINT16_MAX);
    bitmap->dims = (shl_dimensions){(int)width, (int)height};
    bitmap->channels = channels;
    if (rows && !shl_bytes_resize(&bitmap->pixels, pixels * (size_t)channels + SHL_KERNEL_SLACK))
        return SHL_FAIL_MEMORY(error);
    return SHL_OK;
}

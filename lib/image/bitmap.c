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
    size_t size = shl_bitmap_row_size(b) * (size_t)b->dims.height;
    for (size_t upper = 1; upper < size; upper += b->pixel_size)
        if (b->pixels.data[upper] >= DIM)
            return false;
    return true;
}

shl_status shl_bitmap_decode(shl_bitmap *b, shl_value file, shl_crop region, shl_error *error) {
    shl_picture_format format = shl_picture_format_of(file);
    if (!decoders[format]) /* not the picture's fault, and so not to be skipped */
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "it is a %s; build Shardline again with %s",
                        formats[format].name, formats[format].library);
    b->is_flat = b->is_dim = b->suits_png = false;
    b->profile.size = 0;
    SHL_TRY(decoders[format](b, file, region, error));
    b->is_flat |= b->form.channels == 1;
    b->is_dim = region.height == INT32_MAX && shl_is_deep_grey(b->form) && is_dim(b);
    return SHL_OK;
}

void shl_bitmap_free(shl_bitmap *bitmap) {
    shl_bytes_free(&bitmap->pixels);
    shl_bytes_free(&bitmap->profile);
}

shl_status shl_bitmap_describe(shl_bitmap *bitmap, uint32_t width, uint32_t height,
                               shl_pixel_form form, shl_error *error) {
    size_t pixels = (size_t)width * height;
    size_t pixel_size = (size_t)form.channels * shl_dtype_size(form.dtype);
    if (pixels == 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "it has no pixels");
    /* A pixel of many channels counts as several. */
    SHL_TRY(shl_limit_check(SHL_LIMIT_PIXELS,
                            shl_mul_saturated(pixels, shl_divide_up(pixel_size, 8)), error));
    if (SHL_MAX(width, height) > UINT16_MAX)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                        "%u x %u is above the limit of %d pixels a side; cut it in pieces", width,
                        height, UINT16_MAX);
    bitmap->dims = (shl_dimensions){(int)width, (int)height};
    bitmap->form = form;
    bitmap->pixel_size = pixel_size;
    return SHL_OK;
}

shl_status shl_bitmap_reserve(shl_bitmap *bitmap, shl_error *error) {
    size_t size = shl_bitmap_row_size(bitmap) * (size_t)bitmap->dims.height;
    return shl_bytes_resize(&bitmap->pixels, size + SHL_KERNEL_SLACK) ? SHL_OK
                                                                      : SHL_FAIL_MEMORY(error);
}

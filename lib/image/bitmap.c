/* Chooses the library, and holds pictures to the limits. */
#include "image/bitmap.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/size.h"
#include "image/kernels.h"

shl_status shl_bitmap_decode(shl_bitmap *bitmap, shl_value file, int rows, shl_error *error) {
    bool is_png = shl_picture_format_of(file) == SHL_FORMAT_PNG;
#ifdef SHL_HAS_PNG
    if (is_png)
        return shl_png_decode(bitmap, file, rows, error);
#endif
#ifdef SHL_HAS_WEBP
    if (!is_png)
        return shl_webp_decode(bitmap, file, rows, error);
#endif
    /* Not the picture's fault, and so not to be skipped. */
    return SHL_FAIL(error, SHL_ERR_ARGUMENT, "it is a %s; build Shardline again with %s",
                    is_png ? "PNG" : "WebP", is_png ? "libpng" : "libwebp");
}

shl_status shl_bitmap_prepare(shl_bitmap *bitmap, uint32_t width, uint32_t height, int channels,
                              int rows, shl_error *error) {
    size_t pixels = (size_t)width * height;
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

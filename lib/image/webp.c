/* WebP, through libwebp. It decodes all rows: its own cropping changes pixels at the edges. */
#include <webp/decode.h>

#include "base/error.h"
#include "image/bitmap.h"

static shl_status check(VP8StatusCode code, shl_error *error) {
    if (code == VP8_STATUS_OK)
        return SHL_OK;
    if (code == VP8_STATUS_OUT_OF_MEMORY)
        return SHL_FAIL_MEMORY(error);
    return SHL_FAIL(error, SHL_ERR_DATA, "bad WebP: it is %s",
                    code == VP8_STATUS_NOT_ENOUGH_DATA ? "cut short" : "corrupt");
}

shl_status shl_webp_decode(shl_bitmap *bitmap, shl_value file, int rows, shl_error *error) {
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "libwebp is of another version than its header");
    SHL_TRY(check(WebPGetFeatures(file.data, file.size, &config.input), error));
    if (config.input.has_animation)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "it is an animated WebP; save one frame of it");
    SHL_TRY(shl_bitmap_prepare(bitmap, (uint32_t)config.input.width, (uint32_t)config.input.height,
                               3, rows, error));
    if (rows == 0)
        return SHL_OK;
    config.output.colorspace = MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA =
        (WebPRGBABuffer){bitmap->pixels.data, 3 * config.input.width, bitmap->pixels.size};
    return check(WebPDecode(file.data, file.size, &config), error);
}

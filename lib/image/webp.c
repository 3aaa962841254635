/* WebP, through libwebp. It decodes all rows: its own cropping changes pixels at the edges. */
#include <webp/decode.h>

#include "base/error.h"
#include "image/bitmap.h"

enum {
    LOSSLESS = 2
};

static shl_status check(VP8StatusCode code, shl_error *error) {
    if (code == VP8_STATUS_OK)
        return SHL_OK;
    if (code == VP8_STATUS_OUT_OF_MEMORY)
        return SHL_FAIL_MEMORY(error);
    return SHL_FAIL(error, SHL_ERR_DATA, "bad WebP: it is %s",
                    code == VP8_STATUS_NOT_ENOUGH_DATA ? "cut short" : "corrupt");
}

shl_status shl_webp_decode(shl_bitmap *bitmap, shl_value file, shl_crop region, shl_error *error) {
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "libwebp is of another version than its header");
    SHL_TRY(check(WebPGetFeatures(file.data, file.size, &config.input), error));
    if (config.input.has_animation)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "it is an animated WebP; save one frame of it");
    SHL_TRY(shl_bitmap_describe(bitmap, (uint32_t)config.input.width, (uint32_t)config.input.height,
                                shl_colour_form(SHL_U8, config.input.has_alpha ? 4 : 3), error));
    if (region.height == 0)
        return SHL_OK;
    SHL_TRY(shl_bitmap_reserve(bitmap, error));
    shl_value profile = shl_webp_chunk(file, "ICCP");
    shl_bytes_put(&bitmap->profile, profile.data, profile.size);
    bitmap->suits_png = config.input.format == LOSSLESS;
    config.output.colorspace = config.input.has_alpha ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = (WebPRGBABuffer){bitmap->pixels.data, (int)shl_bitmap_row_size(bitmap),
                                            bitmap->pixels.size};
    return check(WebPDecode(file.data, file.size, &config), error);
}

/* A TIFF's first page, through libtiff set up so that it does not print. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"
#include "image/tiff_samples.h"

typedef struct reading {
    shl_value file;
    uint64_t at;
    char complaint[200]; /* the first */
} reading;

static tmsize_t read_bytes(thandle_t handle, void *to, tmsize_t wanted) {
    reading *r = handle;
    size_t size = SHL_MIN((size_t)wanted, r->file.size - SHL_MIN(r->at, r->file.size));
    if (size)
        memcpy(to, (const uint8_t *)r->file.data + r->at, size);
    r->at += size;
    return (tmsize_t)size;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    reading *r = handle;
    return r->at = offset + (whence == SEEK_CUR ? r->at : whence == SEEK_END ? r->file.size : 0);
}

static toff_t measure(thandle_t handle) {
    return ((reading *)handle)->file.size;
}

static int leave_open(thandle_t handle) {
    return 0;
}

__attribute__((format(printf, 4, 0))) static int
on_error(TIFF *tiff, void *context, const char *module, const char *format, va_list arguments) {
    reading *r = context;
    if (!*r->complaint)
        vsnprintf(r->complaint, sizeof r->complaint, format, arguments);
    return 1;
}

/* Most are about tags. But libjpeg and the fax decoder only warn, and make pixels up. */
__attribute__((format(printf, 4, 0))) static int
on_warning(TIFF *tiff, void *context, const char *module, const char *format, va_list arguments) {
    if (module && (strcmp(module, "JPEGLib") == 0 || strncmp(module, "Fax", 3) == 0))
        on_error(tiff, context, module, format, arguments);
    return 1;
}

static shl_status refuse(const reading *r, shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_DATA, "bad TIFF: %s", r->complaint);
}

/* libtiff would multiply the colours by a plain alpha. Returns whether the file has done so. */
static bool leave_alpha_alone(TIFF *tiff) {
    uint16_t count = 0, *kinds = NULL;
    if (!TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) || count != 1)
        return false;
    bool is_multiplied = *kinds == EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_ASSOCALPHA});
    return is_multiplied;
}

static void divide_by_alpha(uint8_t *pixel, size_t count) {
    for (; count-- > 0; pixel += 4)
        for (int c = 0; c < 3; c++)
            pixel[c] = (uint8_t)(pixel[3] ? SHL_MIN(pixel[c] * 255 / pixel[3], 255) : 0);
}

/* For palettes, few bits, other colour spaces and multiplied alphas. */
static shl_status read_as_rgb(TIFF *tiff, shl_bitmap *bitmap, shl_crop region, shl_error *error) {
    bool is_multiplied = leave_alpha_alone(tiff);
    TIFFRGBAImage image;
    char why[1024] = "it has signed numbers or many bands, in a rare layout";
    uint16_t numbers = SAMPLEFORMAT_UINT;
    TIFFGetField(tiff, TIFFTAG_SAMPLEFORMAT, &numbers);
    if (numbers == SAMPLEFORMAT_INT || !TIFFRGBAImageOK(tiff, why) ||
        !TIFFRGBAImageBegin(&image, tiff, 1, why))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                        "this TIFF is no picture; save it as .npy (%.200s)", why);
    shl_status status =
        shl_bitmap_describe(bitmap, image.width, image.height, shl_colour_form(SHL_U8, 3), error);
    if (image.samplesperpixel > (image.photometric <= PHOTOMETRIC_MINISBLACK ? 2 : 5))
        status = SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                          "this TIFF is no picture; save it as .npy (%.200s)", why);
    else if (image.bitspersample > 8 && bitmap->keeps_depth)
        status =
            SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                     "this kind of TIFF can be read only at 8 bits; save it as plain grey or RGB");
    bitmap->pixel_size = 4;
    bitmap->is_flat = image.samplesperpixel == 1;
    image.req_orientation = image.orientation; /* it is turned as other pictures are */
    if (status == SHL_OK && region.height)
        status = shl_bitmap_reserve(bitmap, error);
    if (status == SHL_OK && region.height) {
        if (!TIFFRGBAImageGet(&image, (uint32_t *)bitmap->pixels.data, image.width, image.height))
            status = SHL_FAIL(error, SHL_ERR_DATA, "bad TIFF: it is corrupt");
        else if (is_multiplied)
            divide_by_alpha(bitmap->pixels.data, (size_t)image.width * image.height);
    }
    TIFFRGBAImageEnd(&image);
    return status;
}

/* So that a cut shows whatever the crop. */
static bool is_whole(TIFF *tiff, size_t size) {
    uint32_t count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    for (uint32_t i = 0; i < SHL_MIN(count, size); i++)
        if (shl_add_saturated(TIFFGetStrileOffset(tiff, i), TIFFGetStrileByteCount(tiff, i)) > size)
            return false;
    return true;
}

static shl_status read_picture(reading *r, TIFF *tiff, shl_bitmap *bitmap, shl_crop region,
                               shl_error *error) {
    if (!is_whole(tiff, r->file.size))
        return SHL_FAIL(error, SHL_ERR_DATA, "bad TIFF: it is cut short");
    *r->complaint = '\0';
    shl_pixel_form form;
    bool is_plain = shl_tiff_has_plain_samples(tiff, &form);
    uint32_t width = 0, height = 0;
    if (TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &width) &&
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &height)) /* a tile has the limits of a picture */
        SHL_TRY(shl_bitmap_describe(bitmap, width, height,
                                    is_plain ? form : shl_colour_form(SHL_U8, 3), error));
    shl_status status = is_plain ? shl_tiff_read_samples(tiff, form, bitmap, region, error)
                                 : read_as_rgb(tiff, bitmap, region, error);
    return *r->complaint && status != SHL_ERR_UNSUPPORTED ? refuse(r, error) : status;
}

shl_status shl_tiff_decode(shl_bitmap *bitmap, shl_value file, shl_crop region, shl_error *error) {
    reading r = {file};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return SHL_FAIL_MEMORY(error);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, &r);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, &r);
    TIFF *tiff = TIFFClientOpenExt("", "rm", &r, read_bytes, read_bytes, seek, leave_open, measure,
                                   NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    if (!tiff)
        return refuse(&r, error);
    shl_status status = read_picture(&r, tiff, bitmap, region, error);
    TIFFClose(tiff);
    return status;
}

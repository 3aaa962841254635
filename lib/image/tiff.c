/* A TIFF's first page, through libtiff set up so that it does not print. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <tiffio.h>

#include "base/error.h"
#include "base/size.h"
#include "image/bitmap.h"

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

static shl_status read_pixels(TIFFRGBAImage *image, shl_bitmap *bitmap, int rows,
                              shl_error *error) {
    uint16_t numbers = SAMPLEFORMAT_UINT;
    TIFFGetField(image->tif, TIFFTAG_SAMPLEFORMAT, &numbers);
    bool is_grey = image->photometric <= PHOTOMETRIC_MINISBLACK;
    if (numbers == SAMPLEFORMAT_INT || image->samplesperpixel > (is_grey ? 2 : 5))
        return SHL_FAIL(
            error, SHL_ERR_UNSUPPORTED,
            "this TIFF has signed numbers or many bands, and is no picture; save it as .npy");
    SHL_TRY(shl_bitmap_prepare(bitmap, image->width, image->height, 4, rows, error));
    bitmap->is_deep = is_grey && image->bitspersample == 16;
    image->req_orientation = image->orientation; /* it is turned as other pictures are */
    return rows == 0 || TIFFRGBAImageGet(image, (uint32_t *)bitmap->pixels.data, image->width,
                                         image->height)
               ? SHL_OK
               : SHL_FAIL(error, SHL_ERR_DATA, "bad TIFF: it is corrupt");
}

static shl_status read_picture(reading *r, TIFF *tiff, shl_bitmap *bitmap, int rows,
                               shl_error *error) {
    uint32_t width = 0, height = 0;
    if (TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &width) &&
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &height))
        SHL_TRY(shl_bitmap_prepare(bitmap, width, height, 4, 0,
                                   error)); /* a tile has the same limits */
    bool is_multiplied = leave_alpha_alone(tiff);
    TIFFRGBAImage image;
    char why[1024];
    if (!TIFFRGBAImageOK(tiff, why) || !TIFFRGBAImageBegin(&image, tiff, 1, why))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                        "this TIFF is no picture; save it as .npy (%.200s)", why);
    *r->complaint = '\0';
    shl_status status = read_pixels(&image, bitmap, rows, error);
    TIFFRGBAImageEnd(&image);
    if (*r->complaint)
        return refuse(r, error);
    if (status == SHL_OK && rows && is_multiplied)
        divide_by_alpha(bitmap->pixels.data, (size_t)image.width * image.height);
    return status;
}

shl_status shl_tiff_decode(shl_bitmap *bitmap, shl_value file, int rows, shl_error *error) {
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
    shl_status status = read_picture(&r, tiff, bitmap, rows, error);
    TIFFClose(tiff);
    return status;
}

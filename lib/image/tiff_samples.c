/* A strip is taken for a tile as wide as the picture. */
#include "image/tiff_samples.h"

#include <stdlib.h>
#include <string.h>

#include "array/convert.h"
#include "base/error.h"
#include "base/size.h"

static int short_tag(TIFF *tiff, uint32_t tag) {
    uint16_t value = 0;
    return TIFFGetFieldDefaulted(tiff, tag, &value) ? value : -1;
}

static int first_extra_sample(TIFF *tiff) {
    uint16_t count = 0, *kinds = NULL;
    return TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) && count
               ? *kinds
               : EXTRASAMPLE_UNSPECIFIED;
}

bool shl_tiff_has_plain_samples(TIFF *tiff, shl_pixel_form *form) {
    static const struct {
        int numbers, bits;
        shl_dtype dtype;
    } types[] = {{SAMPLEFORMAT_UINT, 8, SHL_U8},
                 {SAMPLEFORMAT_UINT, 16, SHL_U16},
                 {SAMPLEFORMAT_INT, 16, SHL_I16},
                 {SAMPLEFORMAT_IEEEFP, 32, SHL_F32}};
    int channels = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL),
        colours = short_tag(tiff, TIFFTAG_PHOTOMETRIC);
    bool is_rgb = colours == PHOTOMETRIC_RGB && channels >= 3;
    bool is_grey = channels == 1 + (first_extra_sample(tiff) == EXTRASAMPLE_UNASSALPHA);
    bool is_inverted = colours == PHOTOMETRIC_MINISWHITE && channels == 1 &&
                       short_tag(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_UINT;
    if ((!is_rgb && !is_inverted && colours != PHOTOMETRIC_MINISBLACK) || channels < 1 ||
        channels > SHL_MAX_CHANNELS || first_extra_sample(tiff) == EXTRASAMPLE_ASSOCALPHA)
        return false;
    for (size_t i = 0; i < SHL_COUNT(types); i++)
        if (types[i].numbers == short_tag(tiff, TIFFTAG_SAMPLEFORMAT) &&
            types[i].bits == short_tag(tiff, TIFFTAG_BITSPERSAMPLE)) {
            *form =
                (shl_pixel_form){types[i].dtype, channels, is_rgb && channels <= 5 ? 3 : is_grey};
            return true;
        }
    return false;
}

typedef struct tiling {
    uint32_t width, height;
    int planes; /* each has tiles of its own */
    uint8_t *tile;
    tmsize_t size;
} tiling;

static bool read_tile(TIFF *tiff, const tiling *t, shl_bitmap *b, uint32_t x, uint32_t y,
                      int plane) {
    size_t value = b->pixel_size / (size_t)t->planes, line = value * t->width;
    size_t rows = SHL_MIN(t->height, (uint32_t)b->dims.height - y);
    size_t columns = SHL_MIN(t->width, (uint32_t)b->dims.width - x);
    tmsize_t got = TIFFIsTiled(tiff)
                       ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, (uint16_t)plane),
                                             t->tile, t->size)
                       : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, (uint16_t)plane),
                                              t->tile, t->size);
    if (got < (tmsize_t)(rows * line))
        return false;
    if (short_tag(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MINISWHITE)
        for (tmsize_t i = 0; i < got; i++)
            t->tile[i] ^= 0xff;
    size_t row_size = shl_bitmap_row_size(b), sample = shl_dtype_size(b->form.dtype);
    shl_box box = {t->tile,
                   b->pixels.data + y * row_size + x * b->pixel_size + (size_t)plane * value,
                   0,
                   3,
                   {{rows, (ptrdiff_t)line, (ptrdiff_t)row_size},
                    {columns, (ptrdiff_t)value, (ptrdiff_t)b->pixel_size},
                    {value / sample, (ptrdiff_t)sample, (ptrdiff_t)sample}}};
    return shl_convert(&box, &(shl_conversion){b->form.dtype, .to = b->form.dtype});
}

static bool read_tiles(TIFF *tiff, const tiling *t, shl_bitmap *b, shl_crop region) {
    uint32_t left = (uint32_t)region.x,
             right = (uint32_t)SHL_MIN(region.x + region.width, b->dims.width);
    uint32_t top = (uint32_t)region.y,
             bottom = (uint32_t)SHL_MIN(region.y + region.height, b->dims.height);
    for (int plane = 0; plane < t->planes; plane++)
        for (uint32_t y = top - top % t->height; y < bottom; y += t->height)
            for (uint32_t x = left - left % t->width; x < right; x += t->width)
                if (!read_tile(tiff, t, b, x, y, plane))
                    return false;
    return true;
}

/* ImageJ tells of further planes, which may have no page, only in its description. */
static bool imagej_says(TIFF *tiff, const char *key) {
    const char *text = NULL;
    return TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text) &&
           strncmp(text, "ImageJ=", 7) == 0 && (text = strstr(text, key)) &&
           strtol(text + strlen(key), NULL, 10) > 1;
}

static bool is_alone(TIFF *tiff) {
    return TIFFLastDirectory(tiff) && !imagej_says(tiff, "\nimages=") &&
           !TIFFGetField(tiff, TIFFTAG_SUBIFD, &(uint16_t){0}, &(uint64_t *){NULL});
}

static bool is_lossless(TIFF *tiff) {
    int way = short_tag(tiff, TIFFTAG_COMPRESSION);
    return way == COMPRESSION_NONE || way == COMPRESSION_LZW || way == COMPRESSION_PACKBITS ||
           way == COMPRESSION_ADOBE_DEFLATE || way == COMPRESSION_DEFLATE ||
           way == COMPRESSION_ZSTD || way == COMPRESSION_LZMA;
}

static bool suits_png(TIFF *tiff, shl_pixel_form form) {
    bool has_alpha =
        form.channels == form.colours + 1 && first_extra_sample(tiff) == EXTRASAMPLE_UNASSALPHA;
    return is_alone(tiff) && is_lossless(tiff) && (form.dtype == SHL_U8 || form.dtype == SHL_U16) &&
           (form.channels == form.colours || has_alpha) &&
           short_tag(tiff, TIFFTAG_PHOTOMETRIC) != PHOTOMETRIC_MINISWHITE;
}

shl_status shl_tiff_read_samples(TIFF *tiff, shl_pixel_form form, shl_bitmap *bitmap,
                                 shl_crop region, shl_error *error) {
    uint32_t width = 0, height = 0, profile_size = 0;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    SHL_TRY(shl_bitmap_describe(bitmap, width, height, form, error));
    if (bitmap->keeps_depth && form.channels == 1 && imagej_says(tiff, "\nchannels="))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                        "this TIFF has a page for each channel; save them as the bands of one");
    if (region.height == 0)
        return SHL_OK;
    SHL_TRY(shl_bitmap_reserve(bitmap, error));
    const void *profile = NULL;
    if (TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &profile_size, &profile))
        shl_bytes_put(&bitmap->profile, profile, profile_size);
    bitmap->suits_png = suits_png(tiff, form);

    bool is_planar = short_tag(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    tiling t = {width, height, is_planar ? form.channels : 1};
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &t.width);
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &t.height);
    } else {
        TIFFGetField(tiff, TIFFTAG_ROWSPERSTRIP, &t.height);
        t.height = SHL_MIN(t.height, height);
    }
    t.size = (tmsize_t)((size_t)t.width * t.height * bitmap->pixel_size / (size_t)t.planes);
    if (t.size && !(t.tile = malloc((size_t)t.size)))
        return SHL_FAIL_MEMORY(error);
    bool is_read = t.size && read_tiles(tiff, &t, bitmap, region);
    free(t.tile);
    return is_read ? SHL_OK : SHL_FAIL(error, SHL_ERR_DATA, "bad TIFF: it is corrupt");
}

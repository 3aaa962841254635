/* Test pictures. */
#include "pictures.h"

#include <math.h>
#include <stdio.h>

#include <jpeglib.h>

picture_kind draw_kind(shl_random *random, int max_side) {
    static const int factors[][2] = {{1, 1}, {2, 2}, {2, 1}, {1, 1}, {2, 2},
                                     {1, 2}, {4, 1}, {3, 1}, {1, 4}, {4, 2}};
    picture_kind kind = {0};
    kind.width = draw(random, 1, draw(random, 0, 4) ? max_side : 20);
    kind.height = draw(random, 1, draw(random, 0, 4) ? max_side : 20);
    kind.colours = draw(random, 0, 2) ? YCBCR : (picture_colours)draw(random, GREY, YCCK);
    const int *factor = factors[draw(random, 0, kind.colours >= CMYK ? 5 : 9)];
    kind.h = factor[0];
    kind.v = factor[1];
    kind.quality = draw(random, 0, 3) ? draw(random, 5, 99) : 100;
    kind.restart_interval = draw(random, 0, 3) ? 0 : draw(random, 1, 9);
    kind.progressive = draw(random, 0, 4) == 0;
    kind.optimised = draw(random, 0, 1);
    return kind;
}

static uint8_t shade(uint64_t seed, int x, int y, int c) {
    uint64_t patch = shl_random_at(shl_random_at(seed, (uint64_t)(x / 21)), (uint64_t)(y / 13));
    uint64_t noise = shl_random_at(patch, (uint64_t)(x * 4099 + y) * 4 + (uint64_t)c);
    switch (patch % 4) {
    case 0:
        return (uint8_t)noise;
    case 1:
        return patch >> (8 + c) & 1 ? 255 : 0;
    case 2:
        return (uint8_t)(x * (c + 1) + y);
    default:
        return (uint8_t)((patch >> (8 * c + 8) & 127) + noise % 24);
    }
}

shl_bytes make_picture(picture_kind kind, uint64_t seed) {
    static const J_COLOR_SPACE stored[] = {JCS_YCbCr, JCS_GRAYSCALE, JCS_RGB, JCS_CMYK, JCS_YCCK};
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr errors;
    jpeg.err = jpeg_std_error(&errors);
    errors.trace_level = -1; /* no caution about 16-bit quantisation tables */
    jpeg_create_compress(&jpeg);
    unsigned char *data = NULL;
    unsigned long size = 0;
    jpeg_mem_dest(&jpeg, &data, &size);
    int channels = kind.colours >= CMYK ? 4 : 3;
    jpeg.image_width = (JDIMENSION)kind.width;
    jpeg.image_height = (JDIMENSION)kind.height;
    jpeg.input_components = channels;
    jpeg.in_color_space = channels == 4 ? JCS_CMYK : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_colorspace(&jpeg, stored[kind.colours]);
    jpeg_set_quality(&jpeg, kind.quality, FALSE);
    jpeg.comp_info[0].h_samp_factor = kind.h;
    jpeg.comp_info[0].v_samp_factor = kind.v;
    jpeg.restart_interval = (unsigned)kind.restart_interval;
    jpeg.optimize_coding = kind.optimised;
    if (kind.progressive)
        jpeg_simple_progression(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    uint8_t *row = malloc((size_t)kind.width * 4);
    for (int y = 0; y < kind.height; y++) {
        for (int i = 0; i < kind.width * channels; i++)
            row[i] = kind.flat ? shade(seed, i / channels & ~31, y & ~31, i % channels)
                               : shade(seed, i / channels, y, i % channels);
        jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    free(row);
    /* An exact fit, so that the sanitizer sees any read past the end. */
    return (shl_bytes){.data = realloc(data, size), .size = size, .capacity = size};
}

uint8_t *decode_whole(const shl_bytes *file, int reduction, int *width, int *height) {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, file->data, file->size);
    jpeg_read_header(&jpeg, TRUE);
    bool inked = jpeg.num_components == 4;
    jpeg.out_color_space = inked ? JCS_CMYK : JCS_EXT_RGBX;
    jpeg.scale_denom = (unsigned)reduction;
    jpeg_start_decompress(&jpeg);
    size_t w = jpeg.output_width;
    uint8_t *pixels = malloc(3 * w * jpeg.output_height), *row = malloc(4 * w);
    for (uint8_t *to = pixels; jpeg.output_scanline < jpeg.output_height;) {
        jpeg_read_scanlines(&jpeg, &row, 1);
        for (size_t x = 0; x < w; x++)
            for (size_t c = 0; c < 3; c++)
                *to++ = inked ? (uint8_t)lround(row[4 * x + c] * row[4 * x + 3] / 255.0)
                              : row[4 * x + c];
    }
    *width = (int)w;
    *height = (int)jpeg.output_height;
    jpeg_finish_decompress(&jpeg);
    CHECK(errors.num_warnings == 0);
    jpeg_destroy_decompress(&jpeg);
    free(row);
    return pixels;
}

shl_crop draw_region(shl_random *random, int width, int height) {
    shl_crop region;
    region.x = draw(random, 0, 2) ? draw(random, 0, width - 1) : 0;
    region.y = draw(random, 0, 2) ? draw(random, 0, height - 1) : 0;
    region.width = draw(random, 0, 2) ? draw(random, 1, width - region.x) : width - region.x;
    region.height = draw(random, 0, 2) ? draw(random, 1, height - region.y) : height - region.y;
    return region;
}

static bool strip_matches(shl_strip strip, const uint8_t *whole, int width, shl_crop region,
                          int y) {
    for (int row = 0; row < strip.rows; row++)
        for (int x = 0; x < region.width; x++)
            for (int c = 0; c < 3; c++) {
                size_t line = (size_t)row * (size_t)strip.planes + (size_t)(c % strip.planes);
                if (strip.pixels[line * strip.stride + (size_t)x] !=
                    whole[((region.y + y + row) * width + region.x + x) * 3 + c])
                    return false;
            }
    return true;
}

void check_region(shl_decoder *decoder, const shl_bytes *file, picture_kind kind, int reduction,
                  shl_crop region, const uint8_t *whole, int width) {
    shl_dimensions dims;
    shl_strip strip;
    CHECK(shl_decoder_begin(decoder, &(shl_picture){file->data, file->size}, &dims, &error) ==
          SHL_OK);
    CHECK(shl_decoder_select(decoder, reduction, region, &error) == SHL_OK);
    for (int y = 0; y < region.height; y += strip.rows)
        if (shl_decoder_read(decoder, &strip, &error) ||
            !strip_matches(strip, whole, width, region, y))
            ck_abort_msg("%dx%d of kind %d at %dx%d, quality %d, 1/%d: region %d,%d %dx%d, row %d",
                         kind.width, kind.height, kind.colours, kind.h, kind.v, kind.quality,
                         reduction, region.x, region.y, region.width, region.height, y);
}

shl_kernels kernel_set(int index) {
    shl_kernels kernels;
    OK(shl_kernels_choose(&kernels, shl_kernels_name((size_t)index), &error));
    return kernels;
}

int count_kernel_sets(void) {
    int count = 0;
    shl_kernels kernels;
    for (const char *name; (name = shl_kernels_name((size_t)count)); count++)
        if (shl_kernels_choose(&kernels, name, NULL) != SHL_OK) {
            printf("skipped: this CPU does not run the %s kernels\n", name);
            break;
        }
    return count;
}

/* PNG, through libpng set up so that it neither prints nor exits. */
#include <stdlib.h>
#include <string.h>

#include <png.h>

#include "base/error.h"
#include "base/size.h"
#include "image/bitmap.h"

typedef struct reading {
    png_structp png;
    png_infop info;
    shl_value rest;
    bool is_closed, lacks_memory;
    shl_error *error;
} reading;

static void on_error(png_structp png, const char *text) {
    const reading *r = png_get_error_ptr(png);
    shl_error_set(r->error, SHL_ERR_DATA, "bad PNG: %s", text);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *text) {
}

static void *allocate(png_structp png, png_alloc_size_t size) {
    void *memory = malloc(size);
    ((reading *)png_get_mem_ptr(png))->lacks_memory |= !memory;
    return memory;
}

static void read_bytes(png_structp png, png_bytep to, size_t size) {
    shl_value *rest = png_get_io_ptr(png);
    if (size > rest->size)
        png_error(png, "it is cut short");
    memcpy(to, rest->data, size);
    *rest = (shl_value){(const uint8_t *)rest->data + size, rest->size - size};
}

static void read_header(reading *r) {
    png_set_read_fn(r->png, &r->rest, read_bytes);
    png_set_user_limits(r->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* That leaves compressed texts and profiles, of any size, unopened. */
    png_set_keep_unknown_chunks(r->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(r->png, r->info);
}

/* Gamma and profiles are not applied, as in Pillow. */
static void ask_for_pixels(reading *r, shl_bitmap *bitmap) {
    int type = png_get_color_type(r->png, r->info), bits = png_get_bit_depth(r->png, r->info);
    bool is_packed = type == PNG_COLOR_TYPE_PALETTE || bits < 8;
    bitmap->is_flat = type == PNG_COLOR_TYPE_GRAY || type == PNG_COLOR_TYPE_PALETTE;
    bitmap->suits_png = !is_packed;
    png_set_swap(r->png);
    if (bitmap->keeps_values)
        png_set_packing(r->png);
    else if (is_packed)
        png_set_expand(r->png);
}

static shl_status read_picture(reading *r, shl_bitmap *bitmap, int rows) {
    read_header(r);
    uint32_t width = png_get_image_width(r->png, r->info),
             height = png_get_image_height(r->png, r->info);
    shl_dtype dtype = png_get_bit_depth(r->png, r->info) == 16 ? SHL_U16 : SHL_U8;
    /* The limits come before libpng's rows, and the channels after. */
    SHL_TRY(shl_bitmap_describe(bitmap, width, height, shl_colour_form(dtype, 1), r->error));
    ask_for_pixels(r, bitmap);
    int passes = png_set_interlace_handling(r->png);
    png_read_update_info(r->png, r->info);
    SHL_TRY(shl_bitmap_describe(bitmap, width, height,
                                shl_colour_form(dtype, png_get_channels(r->png, r->info)),
                                r->error));
    if (rows == 0)
        return SHL_OK;
    SHL_TRY(shl_bitmap_reserve(bitmap, r->error));
    rows = r->is_closed ? rows : INT32_MAX;
    for (int pass = 1; pass <= passes; pass++)
        for (int y = 0; y < SHL_MIN(pass < passes ? INT32_MAX : rows, bitmap->dims.height); y++)
            png_read_row(r->png, bitmap->pixels.data + (size_t)y * shl_bitmap_row_size(bitmap),
                         NULL);
    if (rows >= bitmap->dims.height && r->is_closed)
        png_read_end(r->png, NULL);
    return SHL_OK;
}

static shl_status try_reading(reading *r, shl_bitmap *bitmap, int rows) {
    if (setjmp(png_jmpbuf(r->png)))
        return r->lacks_memory ? SHL_FAIL_MEMORY(r->error) : SHL_ERR_DATA;
    return read_picture(r, bitmap, rows);
}

shl_status shl_png_decode(shl_bitmap *bitmap, shl_value file, shl_crop region, shl_error *error) {
    reading r = {.rest = file, .is_closed = shl_png_is_closed(file), .error = error};
    r.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &r, on_error, on_warning, &r, allocate,
                                     NULL);
    r.info = png_create_info_struct(r.png);
    shl_status status =
        r.info ? try_reading(&r, bitmap, region.y + region.height) : SHL_FAIL_MEMORY(error);
    png_destroy_read_struct(&r.png, &r.info, NULL);
    return status;
}

/* Encodes RGB pixels as a JPEG. */
#include "base/error.h"
#include "image/jpeg.h"
#include "image/libjpeg.h"

static shl_status compress(struct jpeg_compress_struct *library, shl_jpeg_trap *trap,
                           const uint8_t *pixels, shl_dimensions dims, shl_jpeg_style style,
                           shl_bytes *file, shl_error *error) {
    if (setjmp(trap->jump))
        return shl_error_copy(error, &trap->error);
    shl_jpeg_create_compress(library, trap);
    shl_jpeg_write_to(library, file);
    library->image_width = (JDIMENSION)dims.width;
    library->image_height = (JDIMENSION)dims.height;
    library->input_components = 3;
    library->in_color_space = JCS_RGB;
    jpeg_set_defaults(library);
    jpeg_set_quality(library, style.quality, TRUE);
    library->comp_info[0].h_samp_factor = style.h;
    library->comp_info[0].v_samp_factor = style.v;
    if (style.h == 0)
        jpeg_set_colorspace(library, JCS_GRAYSCALE);
    library->restart_interval = (unsigned)style.restart_interval;
    jpeg_start_compress(library, TRUE);
    shl_exif exif = shl_exif_make(style.orientation);
    if (shl_orientation_turns(style.orientation))
        jpeg_write_marker(library, JPEG_APP0 + 1, exif.bytes, sizeof exif.bytes);
    while (library->next_scanline < library->image_height) {
        JSAMPROW row = (JSAMPROW)pixels + (size_t)library->next_scanline * library->image_width * 3;
        jpeg_write_scanlines(library, &row, 1);
    }
    jpeg_finish_compress(library);
    return SHL_OK;
}

shl_status shl_jpeg_encode(const uint8_t *pixels, shl_dimensions dims, shl_jpeg_style style,
                           shl_bytes *file, shl_error *error) {
    struct jpeg_compress_struct library = {0};
    shl_jpeg_trap trap;
    shl_status status = compress(&library, &trap, pixels, dims, style, file, error);
    jpeg_destroy_compress(&library);
    return status;
}

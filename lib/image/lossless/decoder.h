/* Decodes a region of a tiled PNG. */
#pragma once

#include "base/bytes.h"
#include "image/kernels.h"

/* All zero is empty. It keeps its memory from picture to picture. */
typedef struct shl_lossless {
    const shl_picture_index *index;
    shl_dimensions dims;
    shl_pixel_form form;
    shl_png_tiling tiling;
    shl_crop region; /* what is left to read */
    size_t row_stride, plane_stride;
    shl_bytes code, rows, planes;
} shl_lossless;

void shl_lossless_free(shl_lossless *decoder);

/* False unless the file, of which it needs the head, is a tiled PNG. The index must stay. */
bool shl_lossless_begin(shl_lossless *decoder, const shl_picture_index *index);

/* Tells which bytes of the body the region needs. Strips have `padding` readable bytes behind each
 * row. */
shl_status shl_lossless_select(shl_lossless *decoder, shl_crop region, size_t padding,
                               shl_range *needed, shl_error *error);

/* The next rows: the upper 8 bits of their colours, or all of them. */
shl_strip shl_lossless_read(shl_lossless *decoder, const shl_kernels *kernels);
shl_samples shl_lossless_read_samples(shl_lossless *decoder, const shl_kernels *kernels);

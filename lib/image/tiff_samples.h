/* A TIFF's samples as they are, from only the strips or tiles that a region touches. */
#pragma once

#include <tiffio.h>

#include "image/bitmap.h"

/* Whether it holds greys, RGB or any bands, in a type that pictures may have. */
bool shl_tiff_has_plain_samples(TIFF *tiff, shl_pixel_form *form);

/* As shl_bitmap_decode. */
shl_status shl_tiff_read_samples(TIFF *tiff, shl_pixel_form form, shl_bitmap *bitmap,
                                 shl_crop region, shl_error *error);

/* Turns a lossless picture into a tiled PNG with the same pixels. */
#pragma once

#include "image/bitmap.h"

/* `bitmap` has all the pixels of `file`. Replaces `tiled`. SHL_ERR_UNSUPPORTED means that the file
 * is better left as it is; the only other failure is SHL_ERR_MEMORY. */
shl_status shl_tile_lossless(const shl_bitmap *bitmap, shl_value file, shl_orientation orientation,
                             shl_bytes *tiled);

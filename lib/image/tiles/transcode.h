/* Turns a JPEG into a tiled one with the same pixels: coefficients in, coefficients out. */
#pragma once

#include "base/bytes.h"
#include "image/orientation.h"

/* Replaces `tiled`. Anything but SHL_OK or SHL_ERR_MEMORY means that this picture cannot be tiled,
 * and says nothing of whether it can be decoded. */
shl_status shl_tile(const void *data, size_t size, shl_orientation orientation, shl_bytes *tiled,
                    shl_dimensions *dims);

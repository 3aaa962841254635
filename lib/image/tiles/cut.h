/* Cuts tiles out of a tiled JPEG, without decoding them, and makes a smaller JPEG of them. */
#pragma once

#include "image/kernels.h"
#include "image/planes.h"

/* The size of that picture, whose samples lie as `planes` describes. It is whole tiles. */
shl_dimensions shl_cut_dimensions(const shl_planes *planes);

/* `file` is the start of the bytes that `tiled` was parsed from. Returns the size of what it wrote,
 * or 0 if that does not fit, or the picture is damaged. */
size_t shl_cut(const shl_kernels *kernels, const uint8_t *file, const shl_tiled *tiled,
               const shl_planes *planes, uint8_t *to, size_t capacity);

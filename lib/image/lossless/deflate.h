/* Filters and codes the rows of a tiled PNG. */
#pragma once

#include "image/bitmap.h"

/* Appends zlib's stream to `stream` and the index's entries to `entries`. It gives up, with
 * SHL_ERR_UNSUPPORTED, if the two would take more than `limit` bytes. */
shl_status shl_deflate_rows(const shl_bitmap *bitmap, size_t limit, shl_bytes *stream,
                            shl_bytes *entries);

/* Without libdeflate's checksums, lossless pictures are stored as they are. */
#include "image/lossless/transcode.h"

shl_status shl_tile_lossless(const shl_bitmap *bitmap, shl_value file, shl_orientation orientation,
                             shl_bytes *tiled) {
    return SHL_ERR_UNSUPPORTED;
}

/* EXIF's eight ways in which a picture may be stored. */
#pragma once

#include <stdbool.h>

#include "image/strip.h"
#include "shardline.h"

/* All false is upright. The stored picture is mirrored first, and then transposed. */
typedef struct shl_orientation {
    bool mirrors_x, mirrors_y, transposes;
} shl_orientation;

static inline bool shl_orientation_turns(shl_orientation o) {
    return o.mirrors_x || o.mirrors_y || o.transposes;
}

/* Of EXIF data, with or without its leading "Exif". What is malformed counts as upright, as it does
 * in viewers. */
shl_orientation shl_exif_orientation(shl_value exif);

typedef struct shl_exif {
    uint8_t bytes[32];
} shl_exif;

/* A JPEG's segment that says no more than this. */
shl_exif shl_exif_make(shl_orientation orientation);

/* From stored to upright, or back. */
shl_dimensions shl_orientation_dimensions(shl_orientation orientation, shl_dimensions dims);

/* Where a region of the upright picture lies in the stored one, which has these dimensions. */
shl_crop shl_orientation_region(shl_orientation orientation, shl_dimensions stored,
                                shl_crop upright);

/* Whether the upright picture's x, or its y, runs against the stored axis that it comes from. */
static inline bool shl_orientation_reverses(shl_orientation o, bool y) {
    return y != o.transposes ? o.mirrors_y : o.mirrors_x;
}

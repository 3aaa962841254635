/* Readies a region of a JPEG for another decoder than ours, which gives planes. */
#pragma once

#include "image/decoder.h"
#include "image/planes.h"

typedef struct shl_excerpt_limits {
    int max_side;        /* of a region, and of an untiled picture */
    shl_dimensions room; /* of the planes */
    size_t size;         /* of the stream */
    bool takes_regions;  /* the decoder can leave out parts of a picture */
} shl_excerpt_limits;

typedef struct shl_excerpt {
    uint8_t *data; /* a baseline JPEG */
    size_t size;
    shl_crop part; /* of it to decode; empty for all */
    shl_planes planes;
} shl_excerpt;

/* Limits for a dataset's pictures, which take no more room than those need. */
shl_excerpt_limits shl_excerpt_limits_for(shl_picture_limits pictures, int max_side);

/* For the picture that `decoder` has begun. `excerpt->data` has room for the limits' size. False if
 * the picture is beyond the limits, damaged, to be turned, or not sequential JPEG in grey or YCbCr.
 */
bool shl_excerpt_make(shl_excerpt *excerpt, const shl_decoder *decoder, shl_crop region,
                      const shl_excerpt_limits *limits);

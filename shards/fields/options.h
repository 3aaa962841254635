/* The options of one field. Each kind reads those that concern it. */
#pragma once

#include "image/options.h"

typedef struct shl_field_options {
    shl_image_options image; /* imported, or all zero */
    shl_decode decode;
    double gpu_share;
    int32_t gpu_max_side;
    int64_t mask_fill;
    bool may_be_mask; /* it is one of several pictures, which nobody has named as such */

    /* Each element of an invalid row and behind a short value, unless that is zeros. */
    _Alignas(8) uint8_t blank[8];
    size_t blank_size;
} shl_field_options;

/* Of those that decide the values of a valid row. */
static inline uint64_t shl_field_options_hash(const shl_field_options *options) {
    return shl_image_options_hash((uint64_t)options->mask_fill, &options->image);
}

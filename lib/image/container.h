/* What a picture's file says of itself, found without decoding it. */
#pragma once

#include "image/orientation.h"

typedef enum shl_picture_format {
    SHL_FORMAT_OTHER,
    SHL_FORMAT_JPEG,
    SHL_FORMAT_PNG,
    SHL_FORMAT_WEBP
} shl_picture_format;

enum {
    SHL_SIGNATURE_BYTES = 12
};

/* By the first bytes. */
shl_picture_format shl_picture_format_of(shl_value file);

typedef struct shl_container {
    shl_picture_format format;
    shl_orientation orientation;
} shl_container;

/* Refuses other formats, and a file that is cut short, even where a crop would not notice. */
shl_status shl_container_read(shl_container *container, shl_value file, shl_error *error);

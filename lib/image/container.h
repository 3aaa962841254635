/* What a picture's file says of itself, found without decoding it. */
#pragma once

#include "image/orientation.h"

typedef enum shl_picture_format {
    SHL_FORMAT_OTHER,
    SHL_FORMAT_JPEG,
    SHL_FORMAT_PNG,
    SHL_FORMAT_WEBP,
    SHL_FORMAT_GIF,
    SHL_FORMAT_BMP,
    SHL_FORMAT_PNM,
    SHL_FORMAT_TIFF
} shl_picture_format;

enum {
    SHL_SIGNATURE_BYTES = 32
};

/* By the first bytes. */
shl_picture_format shl_picture_format_of(shl_value file);

typedef struct shl_container {
    shl_picture_format format;
    shl_orientation orientation;
} shl_container;

/* Whether a PNG ends in its last chunk. Without that, only all its pixels show that it is whole. */
bool shl_png_is_closed(shl_value file);

/* The data of the first of that type, or nothing. */
shl_value shl_webp_chunk(shl_value file, const char *type);

/* Refuses other formats, and a file that is cut short where its decoder would not notice. */
shl_status shl_container_read(shl_container *container, shl_value file, shl_error *error);

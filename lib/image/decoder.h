/* Decodes a region of a stored picture, by whichever way suits it. */
#pragma once

#include "image/kernels.h"

/* The most that any picture of a dataset takes. */
typedef struct shl_picture_limits {
    shl_extent extent;
    size_t size;
} shl_picture_limits;

typedef struct shl_picture {
    const void *data;
    size_t size;
    int channels; /* of raw pixels, which have SHL_KERNEL_SLACK bytes behind them; 0 for a JPEG */
    shl_extent extent; /* of raw pixels */
} shl_picture;

/* The channels and extent of a field that can hold raw pixels; zeros for any other. */
shl_picture shl_picture_in(const shl_field *field);

typedef struct shl_decoder {
    const shl_kernels *kernels;
    shl_picture_limits limits;
    struct shl_jpeg *jpeg;
    struct shl_tile_decoder *tiles;
    shl_tiled tiled;
    bool is_tiled;
    shl_picture picture;
    shl_crop region; /* of raw pixels: what is left to read */
    uint8_t *planes; /* their strip */
} shl_decoder;

/* For one thread. Its strips have `padding` readable bytes behind each row. Free it also if this
 * fails. */
shl_status shl_decoder_init(shl_decoder *decoder, const shl_kernels *kernels,
                            shl_picture_limits limits, size_t padding, shl_error *error);
void shl_decoder_free(shl_decoder *decoder);

/* Starts on a picture, whose bytes must stay until its last strip. */
shl_status shl_decoder_begin(shl_decoder *decoder, const shl_picture *picture, shl_extent *extent,
                             shl_error *error);

/* The greatest reduction that the picture at hand can be decoded at. */
int shl_decoder_max_reduction(const shl_decoder *decoder);

/* Chooses a region of the picture as it is when `reduction`, a power of two, times smaller. */
shl_status shl_decoder_select(shl_decoder *decoder, int reduction, shl_crop region,
                              shl_error *error);

/* The region's next rows: exactly those that libjpeg-turbo gives for the whole picture. */
shl_status shl_decoder_read(shl_decoder *decoder, shl_strip *strip, shl_error *error);

/* Decodes a region of a stored picture, by whichever way suits it. */
#pragma once

#include "image/bitmap.h"
#include "image/kernels.h"

/* The most that any picture of a dataset takes, as it is stored. */
typedef struct shl_picture_limits {
    shl_dimensions dims;
    size_t size;
} shl_picture_limits;

typedef struct shl_picture {
    const void *data;
    size_t size;
    int channels; /* of raw pixels, which have SHL_KERNEL_SLACK bytes behind them; 0 for a file */
    shl_dimensions dims; /* of raw pixels */
} shl_picture;

/* The channels and dimensions of a field that can hold raw pixels; zeros for any other. */
shl_picture shl_picture_in(const shl_field *field);

typedef enum shl_decoding {
    SHL_DECODING_TILES,
    SHL_DECODING_JPEG,
    SHL_DECODING_BITMAP,
    SHL_DECODING_RAW
} shl_decoding;

typedef struct shl_decoder {
    const shl_kernels *kernels;
    shl_picture_limits limits;
    size_t padding;
    bool ignores_exif; /* the caller's to set */
    struct shl_jpeg *jpeg;
    struct shl_tile_decoder *tiles;
    uint8_t *planes; /* a strip of plain pixels */

    /* These two are needed by few datasets, and grow to the largest picture that needs them. */
    shl_bitmap bitmap;
    shl_bytes upright;

    /* The picture at hand, as it is stored. */
    shl_picture picture;
    shl_decoding way;
    shl_tiled tiled;
    shl_orientation orientation;
    shl_crop region; /* of plain pixels: what is left to read */
} shl_decoder;

/* For one thread. Its strips have `padding` readable bytes behind each row. Free it also if this
 * fails. */
shl_status shl_decoder_init(shl_decoder *decoder, const shl_kernels *kernels,
                            shl_picture_limits limits, size_t padding, shl_error *error);
void shl_decoder_free(shl_decoder *decoder);

/* Starts on a picture, whose bytes must stay until its last strip. From here on, dimensions,
 * regions and rows are those of the upright picture. */
shl_status shl_decoder_begin(shl_decoder *decoder, const shl_picture *picture, shl_dimensions *dims,
                             shl_error *error);

/* The greatest reduction that the picture at hand can be decoded at. */
int shl_decoder_max_reduction(const shl_decoder *decoder);

/* Chooses a region of the picture as it is when `reduction`, a power of two, times smaller. */
shl_status shl_decoder_select(shl_decoder *decoder, int reduction, shl_crop region,
                              shl_error *error);

/* The region's next rows: exactly those that its format's library gives for the whole picture. */
shl_status shl_decoder_read(shl_decoder *decoder, shl_strip *strip, shl_error *error);

/* Gives the coefficients of a rectangle of MCUs, row by row, decoding only the tiles that it
 * touches. Rows are decoded in bands, so that the entropy decoder has many tiles at a time. */
#pragma once

#include "image/kernels.h"

typedef struct shl_bands {
    const shl_kernels *kernels;
    const shl_tiled *tiled;
    shl_entropy *entropy;
    shl_pairs *pairs;
    bool takes_pairs; /* for the picture at hand */
    uint8_t
        dc_gaps[SHL_MAX_TILE_BLOCKS]; /* from each of a tile back to the last of its component */
    shl_crop mcus;
    int next_row;

    const uint8_t *cursor;   /* the start of tile `cursor_tile` in the scan */
    const uint8_t *previous; /* and of the tile before it */
    size_t cursor_tile;
    const uint8_t *end; /* of the bytes that are needed */

    /* The band at hand. */
    uint8_t *stream; /* its tiles' bits, without stuffing and markers */
    shl_tile_job *jobs;
    int16_t *blocks, *coefficients; /* a spare block, and what follows it */
    size_t *row_starts;             /* index of each row's first coefficient within the rectangle */
    int band_start, band_end;
} shl_bands;

/* For pictures up to this wide, and this many bytes. Free it also if this fails. */
shl_status shl_bands_init(shl_bands *bands, const shl_kernels *kernels, int max_width,
                          size_t max_size, shl_error *error);
void shl_bands_free(shl_bands *bands);

/* Returns the bytes of the scan that it will look at. */
shl_range shl_bands_select(shl_bands *bands, const shl_tiled *tiled, shl_crop mcus);

/* The next row's MCUs, one after the other, until the following call. */
shl_status shl_bands_next_row(shl_bands *bands, const int16_t **coefficients, shl_error *error);

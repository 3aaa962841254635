/* A part of a JPEG as planes of Y, Cb and Cr, and the way from those to the RGB that libjpeg-turbo
 * gives for the whole picture. */
#pragma once

#include "image/formulas.h"

/* Each row of MCUs starts with the tile that holds its first. Tiles count on through the picture,
 * so the rows may be shifted against each other. */
typedef struct shl_planes {
    shl_dimensions source; /* the whole picture */
    int count;             /* 1 for grey, or 3 */
    int h, v;              /* pixels per sample of Cb and Cr: 1 or 2 */
    shl_crop mcus;         /* that the planes hold at least */
    int tile_mcus;         /* 1 for an untiled picture */
} shl_planes;

/* The MCUs, of `h` by `v` blocks, that hold a region, and a pixel more on an axis that is smoothed.
 */
SHL_ANYWHERE shl_crop shl_mcus_covering(shl_crop region, shl_dimensions source, int h, int v,
                                        bool smooth_across, bool smooth_down) {
    int right = SHL_MIN(region.x + region.width + smooth_across, source.width);
    int bottom = SHL_MIN(region.y + region.height + smooth_down, source.height);
    shl_crop mcus;
    mcus.x = SHL_MAX(region.x - smooth_across, 0) / (8 * h);
    mcus.y = SHL_MAX(region.y - smooth_down, 0) / (8 * v);
    mcus.width = (right - 1) / (8 * h) + 1 - mcus.x;
    mcus.height = (bottom - 1) / (8 * v) + 1 - mcus.y;
    return mcus;
}

/* The number of a row's first MCU that is needed, counted through the picture. */
SHL_ANYWHERE int shl_planes_first_mcu(const shl_planes *p, int mcu_row) {
    return mcu_row * ((p->source.width + 8 * p->h - 1) / (8 * p->h)) + p->mcus.x;
}

/* Adding a sample's column in the picture to this gives its place in its plane. The component has
 * `h` by `v` blocks in an MCU. */
SHL_ANYWHERE int shl_planes_line(const shl_planes *p, int pitch, int h, int v, int row) {
    int first = p->mcus.x - shl_planes_first_mcu(p, row / (8 * v)) % p->tile_mcus;
    return (row - 8 * v * p->mcus.y) * pitch - 8 * h * first;
}

/* The sample on that side of a pixel's own to which the pixel lies, or at an edge its own. */
SHL_ANYWHERE int shl_planes_neighbour(int pixel, int side) {
    return pixel % 2 ? SHL_MIN(pixel / 2 + 1, (side - 1) / 2) : SHL_MAX(pixel / 2 - 1, 0);
}

/* `samples` has the planes `apart` from each other. */
SHL_ANYWHERE shl_rgb shl_planes_pixel(const shl_planes *p, const uint8_t *samples, int pitch,
                                      size_t apart, int x, int y) {
    int luma = samples[shl_planes_line(p, pitch, p->h, p->v, y) + x];
    if (p->count == 1)
        return shl_from_ycbcr(luma, 128, 128);
    /* Three to one with the neighbour on each axis that is smoothed, rounded as libjpeg does. */
    bool across = p->h == 2 && p->source.width > 4, down = p->v == 2 && (p->h == 1 || across);
    int column = x / p->h, side = across ? shl_planes_neighbour(x, p->source.width) : column;
    int near = shl_planes_line(p, pitch, 1, 1, y / p->v);
    int far =
        down ? shl_planes_line(p, pitch, 1, 1, shl_planes_neighbour(y, p->source.height)) : near;
    int bias = across && down ? 8 - x % 2 : 4 + 4 * ((across ? x : y) % 2);
    int chroma[2];
    for (int c = 0; c < 2; c++) {
        samples += apart;
        chroma[c] = (9 * samples[near + column] + 3 * samples[far + column] +
                     3 * samples[near + side] + samples[far + side] + bias) >>
                    4;
    }
    return shl_from_ycbcr(luma, chroma[0], chroma[1]);
}

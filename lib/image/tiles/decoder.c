/* From coefficients to RGB: inverse DCT into a ring of rows per component, then upsampling and
 * colour conversion a strip at a time. Upsampling makes libjpeg's choices, with its rounding. */
#include "image/tiles/decoder.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/size.h"
#include "image/planes.h"
#include "image/tiles/bands.h"
#include "image/tiles/transform.h"

enum {
    STRIP_ROWS = 16,
    RING_ROWS = 64, /* two rows of the tallest MCUs */
    LEFT_PAD = 64
};

typedef struct plane {
    shl_dimensions dims; /* of the whole component */
    int side;            /* samples of a block, both ways */
    int across, down;    /* pixels per sample */
    bool smooth_across, smooth_down;
    int first_column; /* the ring's first sample */
    int blocks;       /* in a row of the ring */
    int ring_rows;
    uint8_t *ring;
    uint32_t *offsets; /* of a row's blocks among its MCUs' coefficients */
    uint8_t *wide;     /* one upsampled row */
    _Alignas(64) int16_t quantiser[64];
} plane;

struct shl_tile_decoder {
    plane planes[SHL_MAX_COMPONENTS];
    const shl_kernels *kernels;
    const shl_tiled *tiled;
    shl_bands bands;
    int side; /* pixels of a block of full resolution: 8, unless the picture is reduced */
    shl_crop region;
    int next_row;  /* of pixels, to deliver */
    size_t stride; /* of every row of bytes */
    uint8_t *strip;
};

static size_t stride_for(int width) {
    /* An odd number of cache lines keeps a block's rows out of each other's cache sets. */
    return shl_round_up((size_t)width + LEFT_PAD + SHL_KERNEL_SLACK, 128) + 64;
}

static shl_status allocate(shl_tile_decoder *d, int max_width, size_t max_size, size_t padding,
                           shl_error *error) {
    size_t stride = stride_for(max_width + 64);
    for (int c = 0; c < SHL_MAX_COMPONENTS; c++) {
        plane *p = &d->planes[c];
        p->ring = shl_scratch_allocate(RING_ROWS * stride);
        p->offsets = calloc(stride / 8, sizeof *p->offsets);
        p->wide = shl_scratch_allocate(stride);
        if (!p->ring || !p->offsets || !p->wide)
            return SHL_FAIL_MEMORY(error);
    }
    d->strip = shl_scratch_allocate(3 * STRIP_ROWS * stride + padding);
    if (!d->strip)
        return SHL_FAIL_MEMORY(error);
    return shl_bands_init(&d->bands, d->kernels, max_width, max_size, error);
}

shl_status shl_tile_decoder_open(const shl_kernels *kernels, int max_width, size_t max_size,
                                 size_t padding, shl_tile_decoder **decoder, shl_error *error) {
    shl_tile_decoder *d = *decoder = aligned_alloc(64, sizeof *d);
    if (!d)
        return SHL_FAIL_MEMORY(error);
    *d = (shl_tile_decoder){.kernels = kernels};
    shl_status status = allocate(d, max_width, max_size, padding, error);
    if (status != SHL_OK) {
        shl_tile_decoder_close(d);
        *decoder = NULL;
    }
    return status;
}

void shl_tile_decoder_close(shl_tile_decoder *d) {
    if (!d)
        return;
    for (int c = 0; c < SHL_MAX_COMPONENTS; c++) {
        shl_scratch_free(d->planes[c].ring);
        free(d->planes[c].offsets);
        shl_scratch_free(d->planes[c].wide);
    }
    shl_bands_free(&d->bands);
    shl_scratch_free(d->strip);
    free(d);
}

/* In a reduced picture, chroma of half the resolution need be reduced only half as much. */
static void measure_plane(plane *p, const shl_tiled *t, const shl_component *component, int side) {
    int across = t->max_h / component->h, down = t->max_v / component->v;
    int gain = side < 8 && across % 2 == 0 && down % 2 == 0 ? 2 : 1;
    p->side = side * gain;
    p->across = across / gain;
    p->down = down / gain;
    p->dims.width = (t->dims.width * p->side + 8 * across - 1) / (8 * across);
    p->dims.height = (t->dims.height * p->side + 8 * down - 1) / (8 * down);
    /* Factors of two are interpolated, and all others repeated. */
    p->smooth_across = p->across == 2 && p->down <= 2 && p->dims.width > 2;
    p->smooth_down = p->down == 2 && (p->across == 1 || p->smooth_across);
    p->ring_rows = 2 * p->side * component->v;
}

static void place_plane(shl_tile_decoder *d, int c, shl_crop mcus) {
    const shl_component *component = &d->tiled->components[c];
    plane *p = &d->planes[c];
    p->first_column = p->side * component->h * mcus.x;
    p->blocks = component->h * mcus.width;
    uint32_t *offset = p->offsets;
    for (int mcu = 0; mcu < mcus.width; mcu++)
        for (int x = 0; x < component->h; x++)
            *offset++ = (uint32_t)(64 * (mcu * d->tiled->mcu_blocks + component->first_block + x));
    memset(offset, 0, SHL_DCT_GROUP * sizeof *offset);
    for (int k = 0; k < 64; k++)
        p->quantiser[d->kernels->block_order[k]] = d->tiled->quantisers[component->quantiser][k];
}

shl_range shl_tile_decoder_select(shl_tile_decoder *d, const shl_tiled *t, int reduction,
                                  shl_crop region) {
    bool smooth_across = false, smooth_down = false;
    d->side = 8 / reduction;
    for (int c = 0; c < t->component_count; c++) {
        measure_plane(&d->planes[c], t, &t->components[c], d->side);
        smooth_across |= d->planes[c].smooth_across;
        smooth_down |= d->planes[c].smooth_down;
    }
    shl_crop unreduced = {region.x * reduction, region.y * reduction, region.width * reduction,
                          region.height * reduction};
    shl_crop mcus =
        shl_mcus_covering(unreduced, t->dims, t->max_h, t->max_v, smooth_across, smooth_down);
    d->tiled = t;
    d->region = region;
    d->next_row = region.y;
    d->stride = stride_for(d->side * t->max_h * mcus.width);
    for (int c = 0; c < t->component_count; c++)
        place_plane(d, c, mcus);
    return shl_bands_select(&d->bands, t, mcus);
}

static uint8_t *ring_row(const shl_tile_decoder *d, const plane *p, int row) {
    return p->ring + (size_t)(row % p->ring_rows) * d->stride + LEFT_PAD;
}

/* Interpolation finds the picture's edge samples repeated beyond it. */
static void repeat_edges(const shl_tile_decoder *d, const plane *p, uint8_t *rows) {
    int width = SHL_MIN(p->dims.width - p->first_column, p->side * p->blocks);
    for (int y = 0; y < p->side; y++, rows += d->stride) {
        rows[-1] = rows[0];
        rows[width] = rows[width - 1];
    }
}

static shl_status transform_mcu_row(shl_tile_decoder *d, shl_error *error) {
    int mcu_row = d->bands.next_row;
    const int16_t *coefficients;
    SHL_TRY(shl_bands_next_row(&d->bands, &coefficients, error));
    for (int c = 0; c < d->tiled->component_count; c++) {
        const shl_component *component = &d->tiled->components[c];
        const plane *p = &d->planes[c];
        for (int y = 0; y < component->v; y++) {
            uint8_t *rows = ring_row(d, p, p->side * (mcu_row * component->v + y));
            shl_transform_blocks(d->kernels, p->side, rows, d->stride,
                                 coefficients + 64 * y * component->h, p->offsets, p->blocks,
                                 p->quantiser);
            if (p->smooth_across)
                repeat_edges(d, p, rows);
        }
    }
    return SHL_OK;
}

/* The sample row that pixel row `y` is blended with. */
static int far_row(const plane *p, int y) {
    if (!p->smooth_down)
        return y / p->down;
    return y % 2 ? SHL_MIN(y / 2 + 1, p->dims.height - 1) : SHL_MAX(y / 2 - 1, 0);
}

/* The region's part of pixel row `y`, in one component. */
static const uint8_t *full_size_row(const shl_tile_decoder *d, const plane *p, int y) {
    int x = d->region.x, width = d->region.width;
    if (p->across == 1 && p->down == 1)
        return ring_row(d, p, y) + (x - p->first_column);
    const uint8_t *near = ring_row(d, p, y / p->down) + (x / p->across - p->first_column);
    const uint8_t *far = ring_row(d, p, far_row(p, y)) + (x / p->across - p->first_column);
    if (p->smooth_across) {
        d->kernels->upsample(p->wide, near, far, width / 2 + 1, p->smooth_down);
        return p->wide + x % 2;
    }
    if (p->smooth_down)
        for (int i = 0; i < width; i++)
            p->wide[i] = (uint8_t)((3 * near[i] + far[i] + 1 + y % 2) >> 2);
    else
        for (int i = 0; i < width; i++)
            p->wide[i] = near[(x % p->across + i) / p->across];
    return p->wide;
}

static void convert_row(const shl_tile_decoder *d, uint8_t *to, int y) {
    const shl_tiled *t = d->tiled;
    size_t width = (size_t)d->region.width;
    const uint8_t *rows[SHL_MAX_COMPONENTS];
    for (int c = 0; c < SHL_MAX_COMPONENTS; c++)
        rows[c] = c < t->component_count ? full_size_row(d, &d->planes[c], y) : to;
    if (t->colours == SHL_COLOURS_YCBCR || t->colours == SHL_COLOURS_YCCK)
        d->kernels->to_rgb(to, d->stride, rows, (int)width);
    else
        for (size_t c = 0; c < SHL_MIN((size_t)t->component_count, 3); c++)
            memcpy(to + c * d->stride, rows[c], width);

    int inversion = t->colours == SHL_COLOURS_YCCK ? 255 : 0;
    for (size_t c = 0; t->component_count == 4 && c < 3; c++, to += d->stride)
        for (size_t i = 0; i < width; i++)
            to[i] = shl_apply_black(to[i] ^ inversion, rows[3][i]);
}

static shl_status transform_for_row(shl_tile_decoder *d, int y, shl_error *error) {
    /* A pixel row's far samples lie no further down than the next pixel row's own. */
    int last = d->bands.mcus.y + d->bands.mcus.height - 1;
    while (d->bands.next_row <= last && d->bands.next_row * d->side * d->tiled->max_v <= y + 1)
        SHL_TRY(transform_mcu_row(d, error));
    return SHL_OK;
}

shl_status shl_tile_decoder_read(shl_tile_decoder *d, shl_strip *strip, shl_error *error) {
    int rows = SHL_MIN(d->region.y + d->region.height - d->next_row, STRIP_ROWS);
    *strip = (shl_strip){d->strip, d->stride, rows, d->tiled->component_count == 1 ? 1 : 3};
    for (int row = 0; row < rows; row++, d->next_row++) {
        SHL_TRY(transform_for_row(d, d->next_row, error));
        convert_row(d, d->strip + (size_t)(row * strip->planes) * d->stride, d->next_row);
    }
    return SHL_OK;
}

/* A tiled picture is cut down to the region's tiles. Any other goes whole, with the region beside
 * it. */
#include "image/excerpt.h"

#include <string.h>

#include "image/jpeg.h"
#include "image/tiles/cut.h"

enum {
    HEADER_BYTES = 4096
};

shl_excerpt_limits shl_excerpt_limits_for(shl_picture_limits pictures, int max_side) {
    /* A region may start and end anywhere in a tile, and a cut repeats tiles that span two rows. */
    size_t width = (size_t)SHL_MIN(pictures.dims.width, max_side);
    size_t height = (size_t)SHL_MIN(pictures.dims.height, max_side);
    return (shl_excerpt_limits){
        .max_side = max_side,
        .room = {(int)shl_round_up(width, SHL_TILE_WIDTH) + 2 * SHL_TILE_WIDTH,
                 (int)shl_round_up(height, 16) + 32},
        .size = SHL_MIN(2 * pictures.size, (size_t)max_side * (size_t)max_side) + HEADER_BYTES,
    };
}

static bool describe_tiled(const shl_tiled *t, shl_planes *planes) {
    *planes = (shl_planes){t->dims, t->component_count, t->max_h, t->max_v, {0}, t->tile_mcus};
    return t->colours <= SHL_COLOURS_YCBCR && t->components[0].h == t->max_h &&
           t->components[0].v == t->max_v &&
           t->mcu_blocks == t->max_h * t->max_v + t->component_count - 1;
}

static bool take_whole(shl_excerpt *e, const shl_picture *picture,
                       const shl_excerpt_limits *limits) {
    shl_planes *p = &e->planes;
    if (SHL_MAX(p->source.width, p->source.height) > limits->max_side ||
        picture->size > limits->size)
        return false;
    e->size = picture->size;
    memcpy(e->data, picture->data, e->size);
    if (!limits->takes_regions) {
        p->mcus = shl_mcus_covering((shl_crop){0, 0, p->source.width, p->source.height}, p->source,
                                    p->h, p->v, false, false);
        return true;
    }
    int x = 8 * p->h * p->mcus.x, y = 8 * p->v * p->mcus.y;
    e->part = (shl_crop){x, y, SHL_MIN(8 * p->h * p->mcus.width, p->source.width - x),
                         SHL_MIN(8 * p->v * p->mcus.height, p->source.height - y)};
    return true;
}

bool shl_excerpt_make(shl_excerpt *e, const shl_decoder *decoder, shl_crop region,
                      const shl_excerpt_limits *limits) {
    shl_planes *p = &e->planes;
    bool is_tiled = decoder->way == SHL_DECODING_TILES;
    if (decoder->way > SHL_DECODING_JPEG || shl_orientation_turns(decoder->orientation) ||
        !(is_tiled ? describe_tiled(&decoder->tiled, p) : shl_jpeg_describe(decoder->jpeg, p)) ||
        SHL_MAX(p->h, p->v) > 2 || SHL_MAX(region.width, region.height) > limits->max_side)
        return false;
    p->mcus = shl_mcus_covering(region, p->source, p->h, p->v, p->h == 2, p->v == 2);
    e->part = (shl_crop){0};
    if (!is_tiled)
        return take_whole(e, &decoder->picture, limits);
    shl_dimensions dims = shl_cut_dimensions(p);
    if (dims.width > limits->room.width || dims.height > limits->room.height)
        return false;
    e->size =
        shl_cut(decoder->kernels, decoder->picture.data, &decoder->tiled, p, e->data, limits->size);
    return e->size > 0;
}

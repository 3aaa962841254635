/* Every row of the cut has as many tiles as the row that needs most. Blank blocks fill the others
 * up, and also the picture's last tile if that is short. */
#include "image/tiles/cut.h"

#include <string.h>

typedef struct cutter {
    const shl_kernels *kernels;
    const shl_tiled *tiled;
    int mcus;                    /* of the whole picture */
    const uint8_t *start, *next; /* of tile number `tile`, and behind its marker */
    int tile;

    uint8_t *to, *end;
    uint32_t bits; /* the low `bit_count` are still to write */
    int bit_count;
    bool failed;
} cutter;

static void put(cutter *c, const void *data, size_t size) {
    c->failed |= size > (size_t)(c->end - c->to);
    if (c->failed)
        return;
    memcpy(c->to, data, size);
    c->to += size;
}

static void put_bits(cutter *c, uint32_t bits, int count) {
    c->bits = c->bits << count | bits;
    for (c->bit_count += count; c->bit_count >= 8; c->bit_count -= 8) {
        uint8_t stuffed[2] = {(uint8_t)(c->bits >> (c->bit_count - 8)), 0};
        put(c, stuffed, stuffed[0] == 0xff ? 2 : 1);
    }
}

/* Other programs' segments are left out, but for JFIF's. */
static void put_header(cutter *c, const uint8_t *file, shl_dimensions dims) {
    put(c, file, 2);
    for (file += 2; file < c->tiled->scan; file += 2 + shl_jpeg_word(file + 2)) {
        uint8_t *segment = c->to;
        if (file[1] <= SHL_JPEG_APP0)
            put(c, file, 2 + (size_t)shl_jpeg_word(file + 2));
        if (!c->failed && (file[1] == SHL_JPEG_SOF0 || file[1] == SHL_JPEG_SOF1))
            memcpy(segment + 5,
                   (uint8_t[]){(uint8_t)(dims.height >> 8), (uint8_t)dims.height,
                               (uint8_t)(dims.width >> 8), (uint8_t)dims.width},
                   4);
    }
}

/* Symbol 0 is a DC that does not change, or the end of a block. */
static void put_zero_symbol(cutter *c, const uint8_t *counts) {
    const uint8_t *symbol = counts + 16;
    uint32_t code = 0;
    for (int length = 1; length <= SHL_MAX_CODE_BITS; length++, code <<= 1)
        for (int i = 0; i < counts[length - 1]; i++, code++)
            if (*symbol++ == 0) {
                put_bits(c, code, length);
                return;
            }
    c->failed = true;
}

/* Ends a tile that has `mcus` so far. */
static void fill_up(cutter *c, int mcus) {
    const shl_tiled *t = c->tiled;
    for (; mcus < t->tile_mcus; mcus++)
        for (const shl_component *k = t->components; k < t->components + t->component_count; k++)
            for (int symbol = 0; symbol < 2 * k->h * k->v; symbol++)
                put_zero_symbol(c, t->codes[k->coder][symbol % 2]);
    int padding = -c->bit_count & 7;
    put_bits(c, (1U << padding) - 1, padding);
}

/* Copies a symbol and its value, and returns the symbol. */
static int copy_symbol(cutter *c, const uint8_t *counts, const uint8_t *stream, size_t *position) {
    uint64_t bits = shl_peek_bits(stream, *position);
    const uint8_t *symbols = counts + 16;
    uint64_t first = 0;
    for (int length = 1; length <= SHL_MAX_CODE_BITS; length++) {
        uint64_t index = (bits >> (64 - length)) - first;
        if (index < counts[length - 1]) {
            length += symbols[index] & 15;
            put_bits(c, (uint32_t)(bits >> (64 - length)), length);
            *position += (size_t)length;
            return symbols[index];
        }
        symbols += counts[length - 1];
        first = (first + counts[length - 1]) << 1;
    }
    c->failed = true;
    return 0;
}

static void copy_block(cutter *c, int coder, const uint8_t *stream, size_t *position) {
    copy_symbol(c, c->tiled->codes[coder][0], stream, position);
    for (int k = 1; k < 64;) {
        int symbol = copy_symbol(c, c->tiled->codes[coder][1], stream, position);
        k += symbol & 15 || symbol == 0xf0 ? (symbol >> 4) + 1 : 64;
    }
}

/* Only its symbols tell where a tile's bits end, and the padding begins. */
static void put_short_tile(cutter *c, int mcus) {
    const shl_tiled *t = c->tiled;
    uint8_t stream[2 * SHL_MAX_TILE_BYTES + SHL_KERNEL_SLACK] = {0}, *end = stream;
    c->failed |= c->next - c->start > 2 * SHL_MAX_TILE_BYTES;
    if (c->failed)
        return;
    c->kernels->unstuff(&end, c->start, c->next);
    size_t position = 0;
    for (int mcu = 0; mcu < mcus; mcu++)
        for (const shl_component *k = t->components; k < t->components + t->component_count; k++)
            for (int block = 0; block < k->h * k->v; block++)
                copy_block(c, k->coder, stream, &position);
    fill_up(c, mcus);
}

/* No tile comes before one that was put already. */
static void put_tile(cutter *c, int tile) {
    if (tile > c->tile) {
        const uint8_t *end = c->tiled->end;
        size_t between = (size_t)(tile - c->tile - 1);
        c->start = between ? c->kernels->skip_markers(c->next, end, between) : c->next;
        c->next = c->start ? c->kernels->skip_markers(c->start, end, 1) : NULL;
        c->tile = tile;
    }
    int mcus = c->mcus - tile * c->tiled->tile_mcus;
    if (!c->start || !c->next)
        c->failed = true;
    else if (mcus < c->tiled->tile_mcus)
        put_short_tile(c, mcus);
    else
        put(c, c->start, (size_t)(c->next - c->start) - 2);
}

static int tiles_of_row(const shl_planes *p, int row) {
    int before = shl_planes_first_mcu(p, p->mcus.y + row) % p->tile_mcus;
    return (before + p->mcus.width + p->tile_mcus - 1) / p->tile_mcus;
}

static int tiles_across(const shl_planes *p) {
    int most = 0; /* the rows' shifts repeat */
    for (int row = 0; row < SHL_MIN(p->mcus.height, p->tile_mcus); row++)
        most = SHL_MAX(most, tiles_of_row(p, row));
    return most;
}

shl_dimensions shl_cut_dimensions(const shl_planes *p) {
    return (shl_dimensions){8 * p->h * p->tile_mcus * tiles_across(p), 8 * p->v * p->mcus.height};
}

size_t shl_cut(const shl_kernels *kernels, const uint8_t *file, const shl_tiled *tiled,
               const shl_planes *p, uint8_t *to, size_t capacity) {
    int rows = (p->source.height + 8 * p->v - 1) / (8 * p->v), across = tiles_across(p);
    cutter c = {kernels,
                tiled,
                .mcus = shl_planes_first_mcu(p, rows) - p->mcus.x,
                .next = tiled->scan,
                .tile = -1,
                .end = to + capacity};
    c.to = to;
    put_header(&c, file, shl_cut_dimensions(p));
    for (int i = 0, count = across * p->mcus.height; i < count && !c.failed; i++) {
        int row = i / across, column = i % across;
        if (column < tiles_of_row(p, row))
            put_tile(&c, shl_planes_first_mcu(p, p->mcus.y + row) / p->tile_mcus + column);
        else
            fill_up(&c, 0);
        put(&c, (uint8_t[]){0xff, (uint8_t)(i + 1 < count ? SHL_JPEG_RST0 + i % 8 : SHL_JPEG_EOI)},
            2);
    }
    return c.failed ? 0 : (size_t)(c.to - to);
}

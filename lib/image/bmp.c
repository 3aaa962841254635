/* BMP, which has no library of its own: palettes, run lengths, and pixels of 16 to 32 bits. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"
#include "image/bitmap.h"

enum {
    HEADER = 14, /* its place, behind the file's own */
    OLDEST = 12, /* its size under OS/2 */
    MASKS = 54,
    PROFILE_SIZE = 130,
    PLAIN = 0,
    RUNS_OF_8 = 1,
    RUNS_OF_4 = 2,
    BIT_FIELDS = 3
};

typedef struct reading {
    shl_value file;
    shl_bitmap *bitmap;
    bool is_top_down;
    uint32_t bits, masks[3];
    uint8_t palette[256][3];
} reading;

/* 0 beyond the end. */
static uint32_t number_at(shl_value file, size_t offset, size_t size) {
    uint32_t number = 0;
    if (offset + size <= file.size)
        memcpy(&number, (const uint8_t *)file.data + offset, size);
    return number;
}

static uint8_t *row_at(const reading *r, size_t stored) {
    shl_dimensions dims = r->bitmap->dims;
    return r->bitmap->pixels.data +
           3 * (size_t)dims.width * (r->is_top_down ? stored : (size_t)dims.height - 1 - stored);
}

static const uint8_t *colour_at(const reading *r, const uint8_t *indices, size_t i) {
    size_t bit = i * r->bits;
    return r
        ->palette[(unsigned)indices[bit / 8] >> (8 - r->bits - bit % 8) & ((1U << r->bits) - 1)];
}

static void read_row(const reading *r, const uint8_t *from, uint8_t *to) {
    for (size_t x = 0; x < (size_t)r->bitmap->dims.width; x++, to += 3) {
        if (r->bits <= 8) {
            memcpy(to, colour_at(r, from, x), 3);
        } else if (r->bits == 24) {
            memcpy(to, (uint8_t[]){from[3 * x + 2], from[3 * x + 1], from[3 * x]}, 3);
        } else {
            uint32_t pixel = 0;
            memcpy(&pixel, from + x * (r->bits / 8), r->bits / 8);
            for (int c = 0; c < 3; c++)
                to[c] = (uint8_t)((uint64_t)(pixel & r->masks[c]) * 255 / SHL_MAX(r->masks[c], 1));
        }
    }
}

/* Pairs of a count and what to repeat. A count of 0 ends a row or the picture, jumps, or starts
 * plain indices. False if it is cut short. */
static bool read_runs(const reading *r, size_t at) {
    const uint8_t *data = r->file.data;
    size_t width = (size_t)r->bitmap->dims.width, height = (size_t)r->bitmap->dims.height, x = 0,
           y = 0;
    for (size_t i = 0; i < width * height; i++)
        memcpy(r->bitmap->pixels.data + 3 * i, r->palette[0], 3);
    while (y < height && (y + 1 < height || x < width)) {
        if (at + 2 > r->file.size)
            return false;
        size_t repeats = data[at], code = data[at + 1];
        size_t extra = repeats || code < 2 ? 0
                       : code == 2         ? 2
                                           : shl_round_up(code * r->bits, 16) / 8;
        if (at + 2 + extra > r->file.size)
            return false;
        for (size_t i = 0; i < (repeats ? repeats : code > 2 ? code : 0) && x < width; i++, x++)
            memcpy(row_at(r, y) + 3 * x,
                   repeats ? colour_at(r, data + at + 1, i % (8 / r->bits))
                           : colour_at(r, data + at + 2, i),
                   3);
        if (!repeats && code <= 2) {
            x = code == 2 ? x + data[at + 2] : 0;
            y += code == 2 ? data[at + 3] : code == 1 ? height : 1;
        }
        at += 2 + extra;
    }
    return true;
}

/* Returns where it ends. */
static size_t read_palette(reading *r, size_t header) {
    size_t entry = header == OLDEST ? 3 : 4, count = header >= 36 ? number_at(r->file, 46, 4) : 0;
    count = r->bits > 8 ? 0 : count ? SHL_MIN(count, 256) : (size_t)1 << r->bits;
    for (size_t i = 0; i < 3 * count; i++)
        r->palette[i / 3][2 - i % 3] =
            (uint8_t)number_at(r->file, HEADER + header + i / 3 * entry + i % 3, 1);
    return HEADER + header + count * entry;
}

shl_status shl_bmp_decode(shl_bitmap *bitmap, shl_value file, shl_crop region, shl_error *error) {
    size_t header = number_at(file, HEADER, 4), side = header == OLDEST ? 2 : 4;
    int64_t height = (int32_t)number_at(file, 18 + side, side);
    uint32_t coding = header >= 20 ? number_at(file, 30, 4) : PLAIN;
    reading r = {file, bitmap, height < 0, number_at(file, 20 + 2 * side, 2)};
    bool has_runs = (coding == RUNS_OF_8 && r.bits == 8) || (coding == RUNS_OF_4 && r.bits == 4);
    if (r.bits > 32 || !(UINT64_C(0x101010116) >> r.bits & 1) ||
        (coding != PLAIN && coding != BIT_FIELDS && !has_runs))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                        "a BMP of %u bits with compression %u is unknown", r.bits, coding);
    SHL_TRY(shl_bitmap_describe(bitmap, number_at(file, 18, side), (uint32_t)llabs(height),
                                shl_colour_form(SHL_U8, 3), error));
    for (uint32_t c = 0, bits = r.bits == 16 ? 5 : 8; c < 3; c++)
        r.masks[c] = coding == BIT_FIELDS ? number_at(file, MASKS + 4 * c, 4)
                                          : ((1U << bits) - 1) << (2 - c) * bits;
    size_t end = read_palette(&r, header), start = number_at(file, 10, 4);
    start = start <= HEADER + header ? end : start;
    size_t width = (size_t)bitmap->dims.width, stride = shl_round_up(width * r.bits, 32) / 8;
    bool is_whole = has_runs || start + stride * (size_t)(llabs(height) - 1) +
                                        shl_divide_up(width * r.bits, 8) <=
                                    file.size;
    if (is_whole && region.height) {
        SHL_TRY(shl_bitmap_reserve(bitmap, error));
        is_whole = !has_runs || read_runs(&r, start);
        int rows = bitmap->dims.height;
        for (int y = region.y; !has_runs && y < SHL_MIN(region.y + region.height, rows); y++) {
            size_t stored = (size_t)(r.is_top_down ? y : rows - 1 - y);
            read_row(&r, (const uint8_t *)file.data + start + stored * stride, row_at(&r, stored));
        }
    }
    /* Readers differ on a fourth byte, may want a palette's indices, and a long header has a
     * profile. */
    bitmap->suits_png = r.bits == 24 && (header < 124 || number_at(file, PROFILE_SIZE, 4) == 0);
    return is_whole ? SHL_OK : SHL_FAIL(error, SHL_ERR_DATA, "bad BMP: it is cut short");
}

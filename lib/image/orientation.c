/* Reads and writes the one tag, and moves pixels. */
#include "image/orientation.h"

#include <string.h>

#include "base/size.h"

enum {
    ORIENTATION_TAG = 0x112,
    SHORT_TYPE = 3,
    LONG_TYPE = 4,
    ENTRY_BYTES = 12 /* tag, type, count and value */
};

/* By the tag's value. */
static const shl_orientation orientations[] = {
    [2] = {true, false, false}, [3] = {true, true, false}, [4] = {false, true, false},
    [5] = {false, false, true}, [6] = {false, true, true}, [7] = {true, true, true},
    [8] = {true, false, true}};

/* 0 beyond the end. */
static size_t read_number(shl_value tiff, size_t offset, size_t size) {
    const uint8_t *bytes = tiff.data;
    size_t number = 0;
    for (size_t i = 0; offset + size <= tiff.size && i < size; i++)
        number = number << 8 | bytes[offset + (bytes[0] == 'M' ? i : size - 1 - i)];
    return number;
}

shl_orientation shl_exif_orientation(shl_value tiff) {
    if (tiff.size >= 6 && memcmp(tiff.data, "Exif", 5) == 0)
        tiff = (shl_value){(const uint8_t *)tiff.data + 6, tiff.size - 6};
    if (read_number(tiff, 2, 2) != 42)
        return orientations[1];
    size_t directory = read_number(tiff, 4, 4), count = read_number(tiff, directory, 2);
    for (size_t at = directory + 2; count > 0 && at + ENTRY_BYTES <= tiff.size;
         count--, at += ENTRY_BYTES) {
        size_t type = read_number(tiff, at + 2, 2);
        if (read_number(tiff, at, 2) != ORIENTATION_TAG ||
            (type != SHORT_TYPE && type != LONG_TYPE))
            continue;
        size_t value = read_number(tiff, at + 8, type == SHORT_TYPE ? 2 : 4);
        return orientations[value < SHL_COUNT(orientations) ? value : 1];
    }
    return orientations[1];
}

shl_exif shl_exif_make(shl_orientation orientation) {
    uint8_t value = 1;
    while (memcmp(&orientations[value], &orientation, sizeof orientation) != 0)
        value++;
    /* clang-format off */
    return (shl_exif){{
        'E', 'x', 'i', 'f', 0, 0,
        'I', 'I', 42, 0, 8, 0, 0, 0, /* the directory follows, */
        1, 0,                        /* with one entry */
        ORIENTATION_TAG & 0xff, ORIENTATION_TAG >> 8, SHORT_TYPE, 0, 1, 0, 0, 0, value}};
    /* clang-format on */
}

shl_dimensions shl_orientation_dimensions(shl_orientation o, shl_dimensions dims) {
    return o.transposes ? (shl_dimensions){dims.height, dims.width} : dims;
}

shl_crop shl_orientation_region(shl_orientation o, shl_dimensions stored, shl_crop upright) {
    shl_crop r =
        o.transposes ? (shl_crop){upright.y, upright.x, upright.height, upright.width} : upright;
    r.x = o.mirrors_x ? stored.width - r.x - r.width : r.x;
    r.y = o.mirrors_y ? stored.height - r.y - r.height : r.y;
    return r;
}

/* One plane. Its pixel (x, y) goes to to[x * across + y * down]. */
typedef struct move {
    const uint8_t *from;
    uint8_t *to;
    ptrdiff_t stride, across, down;
} move;

static void move_singly(move m, int first_x, int width, int first_y, int height) {
    for (int y = first_y; y < height; y++)
        for (int x = first_x; x < width; x++)
            m.to[x * m.across + y * m.down] = m.from[y * m.stride + x];
}

/* Swaps ever smaller squares across the diagonal, with a row in each word. */
static void transpose_block(move m, int x, int y) {
    static const uint64_t masks[] = {
        [4] = 0x00000000ffffffff, [2] = 0x0000ffff0000ffff, [1] = 0x00ff00ff00ff00ff};
    uint64_t rows[8];
    for (int i = 0; i < 8; i++)
        memcpy(&rows[i], m.from + (y + i) * m.stride + x, 8);
#pragma GCC unroll 3
    for (int side = 4; side > 0; side /= 2)
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            if (!(i & side)) {
                uint64_t changed = (rows[i] >> 8 * side ^ rows[i + side]) & masks[side];
                rows[i] ^= changed << 8 * side;
                rows[i + side] ^= changed;
            }
    for (int i = 0; i < 8; i++) {
        uint64_t column = m.down < 0 ? __builtin_bswap64(rows[i]) : rows[i];
        memcpy(m.to + (x + i) * m.across + (m.down < 0 ? -y - 7 : y), &column, 8);
    }
}

static void transpose(move m, int width, int height) {
    for (int x = 0; x + 8 <= width; x += 8)
        for (int y = 0; y + 8 <= height; y += 8)
            transpose_block(m, x, y);
    move_singly(m, 0, width & ~7, height & ~7, height);
}

static void mirror(move m, int width, int height) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x + 8 <= width; x += 8) {
            uint64_t word;
            memcpy(&word, m.from + y * m.stride + x, 8);
            word = m.across < 0 ? __builtin_bswap64(word) : word;
            memcpy(m.to + y * m.down + (m.across < 0 ? -x - 7 : x), &word, 8);
        }
}

void shl_orientation_place(shl_orientation o, shl_dimensions region, int row,
                           const shl_strip *strip, uint8_t *upright, size_t stride) {
    ptrdiff_t line = (ptrdiff_t)stride * strip->planes;
    ptrdiff_t across = o.transposes ? line : 1, down = o.transposes ? 1 : line;
    upright += (o.mirrors_x ? region.width - 1 : 0) * across +
               (o.mirrors_y ? region.height - 1 - row : row) * down;
    for (size_t plane = 0; plane < (size_t)strip->planes; plane++) {
        move m = {strip->pixels + plane * strip->stride, upright + plane * stride,
                  (ptrdiff_t)strip->stride * strip->planes, o.mirrors_x ? -across : across,
                  o.mirrors_y ? -down : down};
        (o.transposes ? transpose : mirror)(m, region.width, strip->rows);
        move_singly(m, region.width & ~7, region.width, 0, strip->rows);
    }
}

/* Parses the segments before a tiled JPEG's scan, and checks all that its decoder relies on. */
#include "image/tiles/header.h"

#include <string.h>

#include "base/size.h"

/* clang-format off */
const uint8_t shl_natural_order[64] = {
     0,  1,  8, 16,  9,  2,  3, 10, 17, 24, 32, 25, 18, 11,  4,  5,
    12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13,  6,  7, 14, 21, 28,
    35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51,
    58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63,
};
/* clang-format on */

/* The mark's last byte repeats what libjpeg makes of the JFIF and Adobe segments. */
static bool read_mark(shl_tiled *t, const uint8_t *data, size_t size) {
    if (size != sizeof SHL_TILES_MARK + 1 || memcmp(data, SHL_TILES_MARK, size - 1) != 0)
        return false;
    t->colours = (shl_colours)data[size - 1];
    return t->colours <= SHL_COLOURS_YCCK;
}

static bool read_quantisers(shl_tiled *t, const uint8_t *data, size_t size) {
    bool wide = size == 129;
    if ((size != 65 && !wide) || data[0] >> 4 != wide || (data[0] & 15) > 3)
        return false;
    for (int k = 0; k < 64; k++)
        t->quantisers[data[0] & 15][k] =
            (int16_t)(wide ? shl_jpeg_word(data + 1 + 2 * k) : data[1 + k]);
    return true;
}

static bool read_codes(shl_tiled *t, const uint8_t *data, size_t size) {
    if (size < 17 || (data[0] & ~0x11))
        return false;
    bool ac = data[0] >> 4;
    size_t symbols = 0, space = 0;
    for (int length = 1; length <= 16; length++) {
        if (data[length] && length > SHL_MAX_CODE_BITS)
            return false;
        symbols += data[length];
        space += (size_t)data[length] << (16 - length);
    }
    if (size != 17 + symbols || space > 1 << 16)
        return false;
    for (const uint8_t *symbol = data + 17; symbol < data + size; symbol++)
        if (ac ? (*symbol & 15) > SHL_MAX_AC_BITS : *symbol > SHL_MAX_DC_BITS)
            return false;
    t->codes[data[0] & 1][ac] = data + 1;
    return true;
}

static bool read_frame(shl_tiled *t, const uint8_t *data, size_t size) {
    static const size_t counts[] = {1, 3, 3, 4, 4}; /* by shl_colours */
    size_t count = counts[t->colours];
    if (t->component_count || size != 6 + 3 * count || data[0] != 8 || data[5] != count)
        return false;
    t->dims = (shl_dimensions){shl_jpeg_word(data + 3), shl_jpeg_word(data + 1)};
    t->component_count = (int)count;
    for (size_t c = 0; c < count; c++) {
        const uint8_t *entry = data + 6 + 3 * c;
        shl_component component = {entry[1] >> 4, entry[1] & 15, t->mcu_blocks, entry[2]};
        if (SHL_MIN(component.h, component.v) < 1 || SHL_MAX(component.h, component.v) > 4 ||
            component.quantiser > 3)
            return false;
        t->components[c] = component;
        t->mcu_blocks += component.h * component.v;
        t->max_h = SHL_MAX(t->max_h, component.h);
        t->max_v = SHL_MAX(t->max_v, component.v);
    }
    return t->dims.width > 0 && t->dims.height > 0 && (count > 1 || t->mcu_blocks == 1);
}

static bool read_scan(shl_tiled *t, const uint8_t *data, size_t size) {
    if (size != 4 + 2 * (size_t)t->component_count || data[0] != t->component_count)
        return false;
    for (int c = 0; c < t->component_count; c++) {
        shl_component *component = &t->components[c];
        component->coder = data[2 + 2 * c] & 1;
        if (data[2 + 2 * c] != component->coder * 0x11 || !t->codes[component->coder][0] ||
            !t->codes[component->coder][1] || t->max_h % component->h || t->max_v % component->v)
            return false;
    }
    t->scan = data + size;
    int tile_blocks = t->tile_mcus * t->mcu_blocks;
    return tile_blocks > 0 && tile_blocks <= SHL_MAX_TILE_BLOCKS && t->mcu_blocks <= 10 &&
           t->end - t->scan < SHL_MAX_SCAN_BYTES;
}

static bool read_segment(shl_tiled *t, int marker, const uint8_t *data, size_t size) {
    switch (marker) {
    case SHL_JPEG_DQT:
        return read_quantisers(t, data, size);
    case SHL_JPEG_DHT:
        return read_codes(t, data, size);
    case SHL_JPEG_SOF0:
    case SHL_JPEG_SOF1:
        return read_frame(t, data, size);
    case SHL_JPEG_DRI:
        t->tile_mcus = size == 2 ? shl_jpeg_word(data) : 0;
        return true;
    case SHL_JPEG_SOS:
        return read_scan(t, data, size);
    default:
        return false;
    }
}

bool shl_tiled_parse(shl_tiled *t, const uint8_t *data, size_t size) {
    if (size < 2 || shl_jpeg_word(data) != 0xffd8)
        return false;
    *t = (shl_tiled){.end = data + size};
    bool marked = false;
    for (data += 2; t->end - data >= 4 && data[0] == 0xff; data += 2 + shl_jpeg_word(data + 2)) {
        int marker = data[1], length = shl_jpeg_word(data + 2) - 2;
        if (length < 0 || length > t->end - data - 4)
            return false;
        if (marker == SHL_JPEG_APP15 && !marked)
            marked = read_mark(t, data + 4, (size_t)length);
        else if ((marker < SHL_JPEG_APP0 || marker > SHL_JPEG_APP15) &&
                 (!marked || !read_segment(t, marker, data + 4, (size_t)length)))
            return false;
        if (marker == SHL_JPEG_SOS)
            return true;
    }
    return false;
}

/* Reads and writes the one tag, and turns regions. */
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

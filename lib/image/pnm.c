/* PBM, PGM and PPM, as text or as bytes. Netpbm's own library ends the process on a bad file. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"
#include "image/bitmap.h"

static void advance(shl_cursor *in) {
    in->data++;
    in->left--;
}

/* Behind spaces and comments. */
static uint32_t take_number(shl_cursor *in, int most_digits) {
    for (bool in_comment = false;
         in->left && (in_comment || isspace(*in->data) || *in->data == '#'); advance(in))
        in_comment = *in->data == '#' || (in_comment && *in->data != '\n' && *in->data != '\r');
    uint32_t number = 0;
    in->failed |= !in->left || !isdigit(*in->data);
    for (; most_digits-- > 0 && in->left && isdigit(*in->data); advance(in))
        number = 10 * number + (uint32_t)(*in->data - '0');
    return number;
}

/* In a PBM, 1 is black. */
static void read_values(shl_bitmap *bitmap, shl_cursor *in, int kind, uint32_t most) {
    size_t width = (size_t)bitmap->dims.width,
           count = width * (size_t)bitmap->dims.height * (size_t)bitmap->form.channels;
    if (kind > 4 && most == 255) {
        memcpy(bitmap->pixels.data, in->data, count);
        return;
    }
    for (size_t i = 0; i < count && !in->failed; i++) {
        uint32_t value =
            kind < 4    ? take_number(in, kind == 1 ? 1 : 9)
            : kind == 4 ? (uint32_t)in->data[i / width * shl_divide_up(width, 8) + i % width / 8] >>
                                  (7 - i % width % 8) &
                              1
            : most > 255 ? (uint32_t)shl_big_endian(in->data + 2 * i, 2)
                         : in->data[i];
        in->failed |= value > most;
        double share = (double)SHL_MIN(kind % 3 == 1 ? !value : value, most) / most;
        if (bitmap->form.dtype == SHL_U8)
            bitmap->pixels.data[i] = (uint8_t)rint(share * UINT8_MAX);
        else
            ((uint16_t *)bitmap->pixels.data)[i] = (uint16_t)rint(share * UINT16_MAX);
    }
}

shl_status shl_pnm_decode(shl_bitmap *bitmap, shl_value file, shl_crop region, shl_error *error) {
    int kind = ((const char *)file.data)[1] - '0', channels = kind % 3 ? 1 : 3;
    shl_cursor in = {(const uint8_t *)file.data + 2, file.size - 2};
    uint32_t width = take_number(&in, 9), height = take_number(&in, 9),
             most = kind % 3 == 1 ? 1 : take_number(&in, 9);
    if (in.failed || in.left == 0 || most == 0 || most > UINT16_MAX)
        return SHL_FAIL(error, SHL_ERR_DATA, "bad PPM: its header is malformed");
    advance(&in);
    size_t row = kind == 4 ? shl_divide_up(width, 8)
                           : (size_t)width * (size_t)channels * (kind > 4 && most > 255 ? 2 : 1);
    if (shl_mul_saturated(row, height) > in.left)
        return SHL_FAIL(error, SHL_ERR_DATA, "bad PPM: it is cut short");
    /* Pillow rounds colours to 8 bits, where it cuts those of other formats. */
    bool is_deep = most > 255 && (channels == 1 || bitmap->keeps_depth);
    SHL_TRY(shl_bitmap_describe(bitmap, width, height,
                                shl_colour_form(is_deep ? SHL_U16 : SHL_U8, channels), error));
    bitmap->suits_png = most == 255 || (most == UINT16_MAX && channels == 1);
    if (region.height == 0)
        return SHL_OK;
    SHL_TRY(shl_bitmap_reserve(bitmap, error));
    read_values(bitmap, &in, kind, most);
    return in.failed ? SHL_FAIL(error, SHL_ERR_DATA,
                                "bad PPM: it is cut short, or a value is out of range")
                     : SHL_OK;
}

/* The header is a Python dictionary with three keys. */
#include "array/npy.h"

#include <stdlib.h>
#include <string.h>

#include "array/convert.h"
#include "base/error.h"
#include "base/size.h"

enum {
    LONGEST_HEADER = SHL_NPY_HEAD_BYTES - 12
};

/* What follows the key and its colon, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool read_type(shl_npy *npy, const char *text) {
    static const char *const codes[] = {
        [SHL_U8] = "u1",  [SHL_I8] = "i1",   [SHL_U16] = "u2", [SHL_I16] = "i2",  [SHL_U32] = "u4",
        [SHL_I32] = "i4", [SHL_U64] = "u8",  [SHL_I64] = "i8", [SHL_F16] = "f2",  [SHL_F32] = "f4",
        [SHL_F64] = "f8", [SHL_BOOL] = "b1", [SHL_C64] = "c8", [SHL_C128] = "c16"};
    npy->is_big_endian = *text == '>';
    text += strspn(text, "<>|=");
    size_t length = strcspn(text, "'\"");
    for (npy->dtype = 0; npy->dtype < SHL_COUNT(codes); npy->dtype++)
        if (codes[npy->dtype] && strlen(codes[npy->dtype]) == length &&
            memcmp(text, codes[npy->dtype], length) == 0)
            return true;
    return false;
}

static bool read_shape(shl_npy *npy, const char *text) {
    npy->count = 1;
    if (*text++ != '(')
        return false;
    for (char *end; *text != ')'; text = end + strspn(end, "L, ")) {
        long long length = strtoll(text, &end, 10);
        if (end == text || length < 0 || npy->ndim == (int)SHL_COUNT(npy->shape))
            return false;
        npy->shape[npy->ndim++] = length;
        npy->count = shl_mul_saturated(npy->count, (size_t)length);
    }
    return true;
}

shl_status shl_npy_parse(shl_npy *npy, const uint8_t *data, size_t size, uint64_t file_size,
                         shl_error *error) {
    if (size < 12 || memcmp(data, "\x93NUMPY", 6) != 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "not a .npy file");
    size_t width = data[6] == 1 ? 2 : 4, length = 0;
    memcpy(&length, data + 8, width);
    *npy = (shl_npy){.offset = 8 + width + length};
    if (length > LONGEST_HEADER || npy->offset > size)
        return SHL_FAIL(error, SHL_ERR_DATA, "its header is cut short, or longer than %d bytes",
                        LONGEST_HEADER);
    char header[LONGEST_HEADER + 1] = "";
    memcpy(header, data + 8 + width, length);
    if (!read_type(npy, value_of(header, "descr")))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                        "it holds objects, text, records or long doubles, which no field can hold");
    if (!read_shape(npy, value_of(header, "shape")))
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "its shape is malformed, or above the limit of %d axes; merge some",
                        (int)SHL_COUNT(npy->shape));
    const char *order = value_of(header, "fortran_order");
    npy->is_fortran = strncmp(order, "True", 4) == 0;
    if (!npy->is_fortran && strncmp(order, "False", 5) != 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "its header is malformed");
    if (shl_mul_saturated(npy->count, shl_dtype_size(npy->dtype)) > file_size - npy->offset)
        return SHL_FAIL(error, SHL_ERR_DATA, "it is cut short");
    return SHL_OK;
}

/* Values move as whole numbers of their size, and complex ones as two. */
void shl_npy_copy(const shl_npy *npy, const uint8_t *from, uint8_t *to) {
    if (npy->count == 0)
        return;
    static const shl_dtype wholes[] = {[1] = SHL_U8, [2] = SHL_U16, [4] = SHL_U32, [8] = SHL_U64};
    ptrdiff_t size = (ptrdiff_t)shl_dtype_size(npy->dtype), parts = npy->dtype >= SHL_C64 ? 2 : 1;
    shl_box box = {from, NULL, 0, npy->ndim + 1};
    box.to = to;
    box.axes[npy->ndim] = (shl_box_axis){(size_t)parts, size / parts, size / parts};
    ptrdiff_t stride = size;
    for (int d = npy->ndim - 1; d >= 0; stride *= npy->shape[d--])
        box.axes[d] = (shl_box_axis){(size_t)npy->shape[d], stride, stride};
    stride = size;
    for (int d = 0; npy->is_fortran && d < npy->ndim; stride *= npy->shape[d++])
        box.axes[d].from = stride;
    shl_dtype whole = wholes[size / parts];
    shl_convert(&box, &(shl_conversion){whole, npy->is_big_endian && whole != SHL_U8, .to = whole});
}

/* The header is a Python dictionary with three keys. */
#include "array/npy.h"

#include <stdio.h>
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

bool shl_npy_read_type(shl_npy *npy, const char *text) {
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

/* Adds the axes of a tuple, and returns what follows it; or NULL. */
static const char *read_shape(shl_npy *npy, const char *text) {
    if (*text++ != '(')
        return NULL;
    for (char *end; *text != ')'; text = end + strspn(end, "L, ")) {
        long long length = strtoll(text, &end, 10);
        if (end == text || length < 0 || npy->ndim == (int)SHL_COUNT(npy->shape))
            return NULL;
        npy->shape[npy->ndim++] = length;
        npy->count = shl_mul_saturated(npy->count, (size_t)length);
    }
    return text + 1;
}

static shl_status refuse_shape(shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_DATA,
                    "its shape is malformed, or above the limit of %d axes; merge some",
                    SHL_MAX_DIMS + 1);
}

typedef struct header {
    char text[LONGEST_HEADER + 1];
    bool is_utf8;
} header;

/* All but the type. */
static shl_status read_header(header *h, shl_npy *npy, const uint8_t *data, size_t size,
                              shl_error *error) {
    if (size < 12 || memcmp(data, "\x93NUMPY", 6) != 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "not a .npy file");
    size_t width = data[6] == 1 ? 2 : 4, length = 0;
    memcpy(&length, data + 8, width);
    *npy = (shl_npy){.count = 1, .offset = 8 + width + length};
    if (length > LONGEST_HEADER || npy->offset > size)
        return SHL_FAIL(error, SHL_ERR_DATA, "its header is cut short, or longer than %d bytes",
                        LONGEST_HEADER);
    *(char *)mempcpy(h->text, data + 8 + width, length) = '\0';
    h->is_utf8 = data[6] >= 3;
    const char *rest = strrchr(h->text, ']'); /* members may be named as the keys are */
    rest = rest && strstr(rest, "fortran_order") ? rest : h->text;
    if (!read_shape(npy, value_of(rest, "shape")))
        return refuse_shape(error);
    const char *order = value_of(rest, "fortran_order");
    npy->is_fortran = strncmp(order, "True", 4) == 0;
    if (!npy->is_fortran && strncmp(order, "False", 5) != 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "its header is malformed");
    return SHL_OK;
}

static shl_status check_size(const shl_npy *npy, size_t item_size, uint64_t file_size,
                             shl_error *error) {
    return shl_mul_saturated(npy->count, item_size) > file_size - npy->offset
               ? SHL_FAIL(error, SHL_ERR_DATA, "it is cut short")
               : SHL_OK;
}

shl_status shl_npy_parse(shl_npy *npy, const uint8_t *data, size_t size, uint64_t file_size,
                         shl_error *error) {
    header h;
    SHL_TRY(read_header(&h, npy, data, size, error));
    const char *type = value_of(h.text, "descr");
    if (!shl_npy_read_type(npy, type))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                        *type == '[' ? "it holds records, and not one array" : SHL_NPY_NO_NUMBERS);
    return check_size(npy, shl_dtype_size(npy->dtype), file_size, error);
}

/* Returns what follows its quotes, or NULL. Headers before version 3 are in Latin-1. */
static const char *read_name(shl_npy_member *m, const char *text, bool is_utf8) {
    const char *end = *text == '\'' || *text == '"' ? strchr(text + 1, *text) : NULL;
    char *to = m->name;
    for (const char *c = text + 1; end && c < end && to + 2 < m->name + sizeof m->name; c++)
        if (is_utf8 || (unsigned char)*c < 0x80)
            *to++ = *c;
        else
            to += snprintf(to, 3, "%c%c", 0xc0 | (unsigned char)*c >> 6, *c & 0xbf);
    return end ? end + 1 + strspn(end + 1, ", ") : NULL;
}

/* One such as ('name', '<f4', (3,)). Moves `*text` behind it, and `*record_size` on. */
static shl_status read_member(shl_npy_member *m, const char **text, bool is_utf8,
                              size_t *record_size, shl_error *error) {
    const char *type = read_name(m, *text + 1, is_utf8);
    const char *end = type && *type == '\'' && type[1] && type[2] ? strchr(type + 1, '\'') : NULL;
    if (!end || type[2] == 'O')
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                        "its records hold objects, titles or further records; flatten them");
    m->holds_numbers = shl_npy_read_type(&m->npy, type + 1);
    size_t size = m->holds_numbers
                      ? shl_dtype_size(m->npy.dtype)
                      : shl_mul_saturated(strtoull(type + 3, NULL, 10), type[2] == 'U' ? 4 : 1);
    int outer = m->npy.ndim;
    end += 1 + strspn(end + 1, ", ");
    if (!(end = *end == '(' ? read_shape(&m->npy, end) : end) || *end != ')')
        return refuse_shape(error);
    m->npy.member_ndim = m->npy.ndim - outer;
    for (int d = outer; d < m->npy.ndim; d++)
        size = shl_mul_saturated(size, (size_t)m->npy.shape[d]);
    m->npy.offset_in_record = *record_size;
    *record_size = shl_add_saturated(*record_size, size);
    *text = end + 1 + strspn(end + 1, ", ");
    return SHL_OK;
}

shl_status shl_npy_list(shl_bytes *members, const uint8_t *data, size_t size, uint64_t file_size,
                        shl_error *error) {
    header h;
    shl_npy_member whole = {0};
    SHL_TRY(read_header(&h, &whole.npy, data, size, error));
    const char *text = value_of(h.text, "descr");
    size_t first = members->size, item_size = 0;
    if (*text != '[') {
        whole.holds_numbers = shl_npy_read_type(&whole.npy, text);
        item_size = whole.holds_numbers ? shl_dtype_size(whole.npy.dtype) : 0;
        shl_bytes_put(members, &whole, sizeof whole);
    } else {
        for (text++; *text == '(';) {
            shl_npy_member member = whole;
            SHL_TRY(read_member(&member, &text, h.is_utf8, &item_size, error));
            shl_bytes_put(members, &member, *member.name ? sizeof member : 0); /* or padding */
        }
        if (*text != ']')
            return SHL_FAIL(error, SHL_ERR_DATA, "its header is malformed");
        for (size_t at = first; at < members->size; at += sizeof whole) {
            shl_npy *npy = &((shl_npy_member *)(members->data + at))->npy;
            npy->record_size = item_size;
            npy->offset += npy->offset_in_record;
        }
    }
    return members->failed ? SHL_FAIL_MEMORY(error)
                           : check_size(&whole.npy, item_size, file_size, error);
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
    stride = npy->record_size ? (ptrdiff_t)npy->record_size : size;
    for (int i = 0, outer = npy->ndim - npy->member_ndim; i < outer; i++) {
        int d = npy->is_fortran ? i : outer - 1 - i;
        box.axes[d].from = stride;
        stride *= npy->shape[d];
    }
    shl_dtype whole = wholes[size / parts];
    shl_convert(&box, &(shl_conversion){whole, npy->is_big_endian && whole != SHL_U8, .to = whole});
}

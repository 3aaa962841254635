/* Texts are decoded at open, into rows of UTF-8 that are padded with zeros as HDF5's are. */
#include <iconv.h>

#include "dataset/zarr/zarr.h"

enum {
    MOST_BYTES = 64 << 20
};

typedef struct decoder {
    shl_zarr_array *z;
    uint64_t count;
    shl_bytes stored, texts; /* the latter terminated */
} decoder;

static shl_status refuse_size(shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                    "its texts take more than 64 MiB, or have several axes; store them as bytes");
}

static shl_status encode_fill(const shl_zarr_array *z, shl_error *error) {
    const json_t *fill = json_object_get(z->metadata, "fill_value");
    size_t left = json_string_length(fill), room = z->array->memory.size;
    char *from = (char *)json_string_value(fill), *to = (char *)z->array->memory.data;
    iconv_t converter = iconv_open(z->array->form.swaps ? "UTF-32BE" : "UTF-32LE", "UTF-8");
    if ((intptr_t)converter == -1)
        return SHL_FAIL_ERRNO(error, "cannot convert its texts");
    if (left) /* what does not fit is cut off, as by NumPy */
        iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    return SHL_OK;
}

static shl_status decode_utf32(decoder *d, shl_error *error) {
    const shl_form *form = &d->z->array->form;
    if (shl_mul_saturated(d->count, form->element_size) > MOST_BYTES)
        return refuse_size(error);
    SHL_TRY(encode_fill(d->z, error));
    SHL_TRY(shl_stored_array_read(d->z->array, d->z->store, NULL, SHL_U32, &d->stored, error));
    iconv_t converter = iconv_open("UTF-8", "UTF-32LE");
    if ((intptr_t)converter == -1)
        return SHL_FAIL_ERRNO(error, "cannot convert its texts");
    bool is_sound = true;
    for (uint64_t i = 0; is_sound && i < d->count; i++) {
        size_t left = d->stored.size / d->count, room = left, start = d->texts.size;
        char *from = (char *)d->stored.data + i * left, *text = shl_bytes_extend(&d->texts, room),
             *to = text;
        is_sound = text && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
        d->texts.size = start + (is_sound ? strnlen(text, (size_t)(to - text)) : 0);
        shl_bytes_put_text(&d->texts, "");
    }
    iconv_close(converter);
    return is_sound || d->texts.failed ? SHL_OK
                                       : SHL_FAIL(error, SHL_ERR_DATA, "its texts are not Unicode");
}

static uint32_t take_length(shl_cursor *in) {
    uint32_t length = 0;
    if (!(in->failed |= in->left < sizeof length)) {
        memcpy(&length, in->data, sizeof length);
        *in = (shl_cursor){in->data + sizeof length, in->left - sizeof length};
    }
    return length;
}

/* A chunk is a count, and then each text behind its length. */
static shl_status decode_utf8(decoder *d, shl_error *error) {
    const shl_stored_array *a = d->z->array;
    const char *fill = json_string_value(json_object_get(d->z->metadata, "fill_value"));
    uint64_t each = a->form.file_rank ? (uint64_t)a->form.chunk[0] : 1;
    for (uint64_t first = 0; first < d->count; first += each) {
        shl_chunk chunk = ((const shl_chunk *)a->chunks.data)[first / each];
        bool is_there = chunk.address != SHL_UNALLOCATED;
        if (a->form.file_rank > 1 || d->count > MOST_BYTES || d->texts.size > MOST_BYTES)
            return refuse_size(error);
        if (is_there)
            SHL_TRY(
                shl_stored_array_read_chunk(a, d->z->store, chunk, MOST_BYTES, &d->stored, error));
        shl_cursor in = {d->stored.data, d->stored.size};
        in.failed |= is_there && take_length(&in) != each;
        for (uint64_t i = first; i < SHL_MIN(first + each, d->count); i++) {
            uint32_t length = is_there ? take_length(&in) : 0;
            if (in.failed || length > in.left)
                return SHL_FAIL(error, SHL_ERR_DATA, "its texts are damaged");
            if (!is_there)
                shl_bytes_put(&d->texts, fill, fill ? strlen(fill) : 0);
            if (length) {
                shl_bytes_put(&d->texts, in.data, strnlen((const char *)in.data, length));
                in = (shl_cursor){in.data + length, in.left - length};
            }
            shl_bytes_put_text(&d->texts, "");
        }
    }
    return SHL_OK;
}

static shl_status keep(decoder *d, shl_error *error) {
    shl_stored_array *a = d->z->array;
    size_t width = 1;
    if (d->texts.failed)
        return SHL_FAIL_MEMORY(error);
    for (shl_cursor in = {d->texts.data, d->texts.size}; in.left;) {
        size_t length = strlen(shl_cursor_text(&in));
        width = SHL_MAX(width, length);
    }
    if (shl_mul_saturated(d->count, width) > MOST_BYTES || a->form.rank > a->form.file_rank + 1)
        return refuse_size(error);
    char *rows = shl_bytes_resize(&a->memory, d->count * width);
    if (!rows)
        return SHL_FAIL_MEMORY(error);
    for (shl_cursor in = {d->texts.data, d->texts.size}; in.left; rows += width)
        strncpy(rows, shl_cursor_text(&in), width);
    shl_form stored = a->form;
    memset(&a->form, 0, sizeof a->form);
    a->form.route = SHL_ROUTE_MEMORY;
    a->form.is_text = true;
    a->form.packing = stored.packing;
    a->chunks.size = a->holders.size = a->holder_count = 0;
    a->hash = shl_hash(a->memory.data, a->memory.size);
    SHL_TRY(shl_form_set_axes(&a->form, (size_t)stored.file_rank, stored.dims, error));
    SHL_TRY(shl_form_add_axis(&a->form, width, error));
    return shl_form_set_type(&a->form, SHL_U8, false, error);
}

shl_status shl_zarr_decode_texts(shl_zarr_array *z, shl_error *error) {
    decoder d = {z, 1};
    for (int axis = 0; axis < z->array->form.file_rank; axis++)
        d.count *= (uint64_t)z->array->form.dims[axis];
    shl_status status = (z->text == SHL_ZARR_UTF8 ? decode_utf8 : decode_utf32)(&d, error);
    if (status == SHL_OK)
        status = keep(&d, error);
    shl_bytes_free(&d.stored);
    shl_bytes_free(&d.texts);
    return status;
}

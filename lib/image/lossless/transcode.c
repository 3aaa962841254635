/* Puts a tiled PNG's chunks together. A chunk is its size, type, data and CRC. */
#include "image/lossless/transcode.h"

#include <ctype.h>

#include <libdeflate.h>

#include "image/lossless/deflate.h"
#include "image/lossless/layout.h"

enum {
    FRAME = 12, /* a chunk's bytes around its data */
    SIGNATURE = 8,
    LARGEST_PROFILE = 1 << 20, /* that Pillow takes from a PNG */
    INDEX_CHUNK = SHL_PNG_HEADER + SHL_PNG_HEADER_SIZE + 4
};

/* The parts of the file, which are made in another order than they lie in. */
typedef struct parts {
    shl_bytes before, stream, after; /* the first and the last are chunks */
    shl_bytes entries;
} parts;

static void put_number(uint8_t *to, size_t number) {
    memcpy(to, &(uint32_t){__builtin_bswap32((uint32_t)number)}, 4);
}

static void close_chunk(uint8_t *chunk) {
    size_t size = shl_big_endian(chunk, 4);
    put_number(chunk + 8 + size, libdeflate_crc32(0, chunk + 4, 4 + size));
}

/* Without data, they are zeros. */
static void put_chunk(shl_bytes *to, const char *type, const void *data, size_t size) {
    uint8_t *chunk = shl_bytes_extend(to, FRAME + size);
    if (!chunk)
        return;
    put_number(memset(chunk, 0, FRAME + size), size);
    memcpy(chunk + 4, type, 4);
    if (data)
        memcpy(chunk + 8, data, size);
    close_chunk(chunk);
}

/* False for an animation. A private chunk says by its last letter whether it holds for other rows;
 * Apple's iDOT looks public, but has offsets. */
static bool keep_chunks(parts *p, shl_value file) {
    shl_bytes *to = &p->before;
    for (size_t at = SIGNATURE, size; at + FRAME <= file.size; at += FRAME + size) {
        const uint8_t *chunk = (const uint8_t *)file.data + at, *type = chunk + 4;
        size = shl_big_endian(chunk, 4);
        if (!memcmp(type, "acTL", 4))
            return false;
        if (!memcmp(type, "IEND", 4) || at + FRAME + size > file.size)
            break;
        if (!memcmp(type, "IDAT", 4))
            to = &p->after;
        else if (memcmp(type, "IHDR", 4) != 0 && memcmp(type, "iDOT", 4) != 0 &&
                 !(islower(type[1]) && isupper(type[3])))
            shl_bytes_put(to, chunk, FRAME + size);
    }
    return true;
}

static void put_profile(parts *p, const shl_bytes *profile) {
    static const char name[] = "ICC\0"; /* and the method of compression */
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(6);
    size_t room = libdeflate_zlib_compress_bound(NULL, profile->size);
    shl_bytes data = {0};
    shl_bytes_put(&data, name, sizeof name);
    uint8_t *to = shl_bytes_extend(&data, room);
    if (compressor && !data.failed)
        put_chunk(&p->before, "iCCP", data.data,
                  sizeof name +
                      libdeflate_zlib_compress(compressor, profile->data, profile->size, to, room));
    else
        p->before.failed = true;
    libdeflate_free_compressor(compressor);
    shl_bytes_free(&data);
}

static void put_header(shl_bytes *to, const shl_bitmap *bitmap) {
    static const uint8_t colour_types[] = {[1] = 0, [2] = 4, [3] = 2, [4] = 6};
    uint8_t header[SHL_PNG_HEADER_SIZE] = {[8] = (uint8_t)(8 * shl_dtype_size(bitmap->form.dtype)),
                                           colour_types[bitmap->form.channels]};
    put_number(header, (size_t)bitmap->dims.width);
    put_number(header + 4, (size_t)bitmap->dims.height);
    shl_bytes_put(to, "\x89PNG\r\n\x1a\n", SIGNATURE);
    put_chunk(to, "IHDR", header, sizeof header);
}

static shl_status join(parts *p, const shl_bitmap *bitmap, shl_orientation orientation,
                       shl_bytes *tiled) {
    put_chunk(&p->after, "IEND", NULL, 0);
    size_t body = p->stream.size - SHL_CODE_BYTES + 4 + p->after.size;
    tiled->size = 0;
    put_header(tiled, bitmap);
    put_chunk(tiled, "slIX", NULL, shl_picture_index_size(p->entries.size, body));
    shl_bytes_put(tiled, p->before.data, p->before.size);
    put_chunk(tiled, "IDAT", p->stream.data, p->stream.size);
    shl_bytes_put(tiled, p->after.data, p->after.size);
    if (tiled->failed || p->before.failed || p->after.failed || bitmap->profile.failed)
        return SHL_ERR_MEMORY;
    shl_picture_index_write(tiled->data, INDEX_CHUNK + 8,
                            &(shl_picture_index){{tiled->data, tiled->size},
                                                 tiled->size - body,
                                                 .orientation = orientation,
                                                 .is_dim = bitmap->is_dim,
                                                 .entries = {p->entries.data, p->entries.size}});
    close_chunk(tiled->data + INDEX_CHUNK);
    return SHL_OK;
}

/* A flat picture is quick to inflate as it is, and may grow by only a quarter. Any other is worth
 * twice its bytes. */
static size_t limit_for(const shl_bitmap *bitmap, size_t size) {
    bool is_flat = 5 * size < shl_bitmap_row_size(bitmap) * (size_t)bitmap->dims.height;
    return is_flat ? size + size / 4 : 2 * size;
}

shl_status shl_tile_lossless(const shl_bitmap *bitmap, shl_value file, shl_orientation orientation,
                             shl_bytes *tiled) {
    parts p = {0};
    /* Readers that turn a TIFF upright do not turn a PNG. */
    bool can = bitmap->suits_png && (shl_picture_format_of(file) == SHL_FORMAT_PNG
                                         ? keep_chunks(&p, file)
                                         : !shl_orientation_turns(orientation));
    can &= bitmap->profile.size < LARGEST_PROFILE;
    size_t limit = limit_for(bitmap, file.size);
    shl_status status =
        can ? shl_deflate_rows(bitmap, limit, &p.stream, &p.entries) : SHL_ERR_UNSUPPORTED;
    if (status == SHL_OK && bitmap->profile.size)
        put_profile(&p, &bitmap->profile);
    if (status == SHL_OK)
        status = join(&p, bitmap, orientation, tiled);
    shl_bytes_free(&p.before);
    shl_bytes_free(&p.stream);
    shl_bytes_free(&p.after);
    shl_bytes_free(&p.entries);
    return status == SHL_OK && tiled->size > SHL_MIN(limit, UINT32_MAX) ? SHL_ERR_UNSUPPORTED
                                                                        : status;
}

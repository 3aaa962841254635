/* Each codec's call. Those whose library is absent are missing from the table. */
#include "array/codecs.h"

#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"

typedef shl_status decompressor(shl_codecs *codecs, const uint8_t *from, size_t left, uint8_t *to,
                                size_t *size);

/* A byte below 32 counts literals. Any other starts a match: its length, and its distance back. */
static shl_status undo_lzf(shl_codecs *codecs, const uint8_t *from, size_t left, uint8_t *to,
                           size_t *size) {
    const uint8_t *end = from + left;
    size_t done = 0;
    while (from < end) {
        size_t control = *from++, length = control + 1;
        if (control < 32) {
            if (length > (size_t)(end - from) || length > *size - done)
                return SHL_ERR_DATA;
            memcpy(to + done, from, length);
            from += length;
        } else {
            bool is_long = control >> 5 == 7;
            if (end - from < 1 + is_long)
                return SHL_ERR_DATA;
            length = (control >> 5) + 2 + (is_long ? *from++ : 0U);
            size_t distance = ((control & 31) << 8 | *from++) + 1;
            if (distance > done || length > *size - done)
                return SHL_ERR_DATA;
            for (size_t i = done; i < done + length; i++)
                to[i] = to[i - distance];
        }
        done += length;
    }
    *size = done;
    return SHL_OK;
}

#ifdef SHL_HAS_DEFLATE
#include <libdeflate.h>

static shl_status undo_deflate(shl_codecs *codecs, const uint8_t *from, size_t left, uint8_t *to,
                               size_t *size) {
    if (!codecs->deflate && !(codecs->deflate = libdeflate_alloc_decompressor()))
        return SHL_ERR_MEMORY;
    return libdeflate_zlib_decompress(codecs->deflate, from, left, to, *size, size) ? SHL_ERR_DATA
                                                                                    : SHL_OK;
}

static shl_status undo_gzip(shl_codecs *codecs, const uint8_t *from, size_t left, uint8_t *to,
                            size_t *size) {
    if (!codecs->deflate && !(codecs->deflate = libdeflate_alloc_decompressor()))
        return SHL_ERR_MEMORY;
    return libdeflate_gzip_decompress(codecs->deflate, from, left, to, *size, size) ? SHL_ERR_DATA
                                                                                    : SHL_OK;
}
#else
#define undo_gzip NULL
#define undo_deflate NULL
#define libdeflate_free_decompressor(decompressor) ((void)0)
#endif

#ifdef SHL_HAS_ZSTD
#include <zstd.h>

static shl_status undo_zstd(shl_codecs *codecs, const uint8_t *from, size_t left, uint8_t *to,
                            size_t *size) {
    if (!codecs->zstd_in && !(codecs->zstd_in = ZSTD_createDCtx()))
        return SHL_ERR_MEMORY;
    *size = ZSTD_decompressDCtx(codecs->zstd_in, to, *size, from, left);
    return ZSTD_isError(*size) ? SHL_ERR_DATA : SHL_OK;
}

shl_status shl_compress(shl_codecs *codecs, int level, shl_value from, shl_bytes *to,
                        shl_error *error) {
    to->size = 0;
    if (!shl_bytes_extend(to, ZSTD_compressBound(from.size)) ||
        (!codecs->zstd_out && !(codecs->zstd_out = ZSTD_createCCtx())))
        return SHL_FAIL_MEMORY(error);
    to->size = ZSTD_compressCCtx(codecs->zstd_out, to->data, to->size, from.data, from.size, level);
    return ZSTD_isError(to->size) ? SHL_FAIL_MEMORY(error) : SHL_OK;
}
#else
#define undo_zstd NULL
#define ZSTD_freeDCtx(context) ((void)0)
#define ZSTD_freeCCtx(context) ((void)0)

shl_status shl_compress(shl_codecs *codecs, int level, shl_value from, shl_bytes *to,
                        shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "this build has no zstd");
}
#endif

#ifdef SHL_HAS_LZ4
#include <lz4.h>

static shl_status undo_lz4_block(shl_codecs *codecs, const uint8_t *from, size_t left, uint8_t *to,
                                 size_t *size) {
    int result = LZ4_decompress_safe((const char *)from, (char *)to, (int)SHL_MIN(left, INT_MAX),
                                     (int)SHL_MIN(*size, INT_MAX));
    *size = (size_t)SHL_MAX(result, 0);
    return result < 0 ? SHL_ERR_DATA : SHL_OK;
}

static shl_status undo_sized_lz4(shl_codecs *codecs, const uint8_t *from, size_t left, uint8_t *to,
                                 size_t *size) {
    return left < 4 ? SHL_ERR_DATA : undo_lz4_block(codecs, from + 4, left - 4, to, size);
}

/* The total and a block's size, then each block behind its length. One that did not shrink is raw.
 */
static shl_status undo_lz4(shl_codecs *codecs, const uint8_t *from, size_t left, uint8_t *to,
                           size_t *size) {
    if (left < 12 || left > INT_MAX || shl_big_endian(from, 8) > *size)
        return SHL_ERR_DATA;
    *size = shl_big_endian(from, 8);
    for (size_t done = 0, at = 12, block = shl_big_endian(from + 8, 4); done < *size;
         done += block) {
        block = SHL_MIN(block, *size - done);
        if (block == 0 || block > INT_MAX || left - at < 4 ||
            shl_big_endian(from + at, 4) > left - at - 4)
            return SHL_ERR_DATA;
        size_t length = shl_big_endian(from + at, 4);
        if (length == block)
            memcpy(to + done, from + at + 4, block);
        else if (LZ4_decompress_safe((const char *)from + at + 4, (char *)to + done, (int)length,
                                     (int)block) != (int)block)
            return SHL_ERR_DATA;
        at += 4 + length;
    }
    return SHL_OK;
}
#else
#define undo_lz4 NULL
#define undo_sized_lz4 NULL
#define undo_lz4_block NULL
#endif

#ifdef SHL_HAS_BLOSC
#include <blosc.h>

static shl_status undo_blosc(shl_codecs *codecs, const uint8_t *from, size_t left, uint8_t *to,
                             size_t *size) {
    size_t capacity = *size;
    bool sound = blosc_cbuffer_validate(from, left, size) == 0 && *size <= capacity &&
                 blosc_decompress_ctx(from, to, *size, 1) == (int)*size;
    return sound ? SHL_OK : SHL_ERR_DATA;
}
#else
#define undo_blosc NULL
#endif

static const struct {
    const char *name;
    decompressor *undo;
} table[] = {
    [SHL_CODEC_DEFLATE] = {"deflate", undo_deflate},
    [SHL_CODEC_LZF] = {"LZF", undo_lzf},
    [SHL_CODEC_ZSTD] = {"zstd", undo_zstd},
    [SHL_CODEC_LZ4] = {"LZ4", undo_lz4},
    [SHL_CODEC_LZ4_BLOCK] = {"LZ4", undo_lz4_block},
    [SHL_CODEC_BLOSC] = {"Blosc", undo_blosc},
    [SHL_CODEC_GZIP] = {"gzip", undo_gzip},
    [SHL_CODEC_SIZED_LZ4] = {"LZ4", undo_sized_lz4},
};

void shl_codecs_free(shl_codecs *codecs) {
    libdeflate_free_decompressor(codecs->deflate);
    ZSTD_freeDCtx(codecs->zstd_in);
    ZSTD_freeCCtx(codecs->zstd_out);
    shl_bytes_free(&codecs->block);
}

bool shl_codec_exists(shl_codec codec) {
    return table[codec].undo != NULL;
}

shl_status shl_decompress(shl_codecs *codecs, shl_codec codec, shl_value from, void *to,
                          size_t *size, shl_error *error) {
    if (!shl_codec_exists(codec))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "this build has no %s", table[codec].name);
    shl_status status = table[codec].undo(codecs, from.data, from.size, to, size);
    if (status == SHL_ERR_DATA)
        return SHL_FAIL(error, status, "its %s data is damaged", table[codec].name);
    return status == SHL_OK ? SHL_OK : SHL_FAIL_MEMORY(error);
}

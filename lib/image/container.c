/* Walks the segments of a JPEG, and the chunks of a PNG or WebP. */
#include "image/container.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/size.h"
#include "image/tiles/header.h"

#define FORMATS "a JPEG, PNG, WebP, TIFF, GIF, BMP or PPM"

static bool has_at(shl_value file, size_t offset, const char *text) {
    size_t length = strlen(text);
    return offset + length <= file.size && !memcmp((const char *)file.data + offset, text, length);
}

static size_t little_word(shl_value file, size_t offset) {
    uint32_t word;
    memcpy(&word, (const uint8_t *)file.data + offset, sizeof word);
    return word;
}

/* Its kind, and then a comment or two numbers. */
static bool starts_like_pnm(shl_value file) {
    char start[SHL_SIGNATURE_BYTES + 1] = "", last = 0;
    memcpy(start, file.data, SHL_MIN(file.size, SHL_SIGNATURE_BYTES));
    return sscanf(start, "P%*1[1-6]%*[ \t\r\n]%1[#]", (char[2]){0}) == 1 ||
           (sscanf(start, "P%*1[1-6]%*[ \t\r\n]%*[0-9]%*[ \t\r\n]%*[0-9]%c", &last) == 1 &&
            strchr(" \t\r\n#", last));
}

shl_picture_format shl_picture_format_of(shl_value file) {
    if (has_at(file, 0, "\xff\xd8\xff"))
        return SHL_FORMAT_JPEG;
    if (has_at(file, 0, "\x89PNG"))
        return SHL_FORMAT_PNG;
    if (has_at(file, 0, "RIFF") && has_at(file, 8, "WEBP"))
        return SHL_FORMAT_WEBP;
    if (has_at(file, 0, "GIF87a") || has_at(file, 0, "GIF89a"))
        return SHL_FORMAT_GIF;
    if (has_at(file, 0, "BM") && file.size >= 18 && little_word(file, 14) - 12 <= 112)
        return SHL_FORMAT_BMP;
    if (has_at(file, 0, "P") && starts_like_pnm(file))
        return SHL_FORMAT_PNM;
    size_t mark = file.size >= 4 ? little_word(file, 0) : 0; /* either byte order; BigTIFF's too */
    return (mark & ~0x10000U) == 0x2a4949 || (mark & ~0x1000000U) == 0x2a004d4d ? SHL_FORMAT_TIFF
                                                                                : SHL_FORMAT_OTHER;
}

static shl_status refuse_other(shl_value file, shl_error *error) {
    static const struct {
        size_t offset;
        const char *start, *name;
    } others[] = {{4, "ftypavi", "an AVIF"},
                  {4, "ftyp", "a HEIF picture or a video"},
                  {4, "jP  ", "a JPEG 2000"},
                  {0, "<", "a web page"},
                  {0, "version https", "a pointer of Git LFS"}};
    if (file.size == 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "it is empty");
    for (size_t i = 0; i < SHL_COUNT(others); i++)
        if (has_at(file, others[i].offset, others[i].start))
            return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "it is %s, not " FORMATS, others[i].name);
    return SHL_FAIL(error, SHL_ERR_DATA, "it does not start like " FORMATS);
}

/* Behind the next marker that has a segment or ends the picture; or NULL. Stray bytes are passed
 * over, as libjpeg does, and so is a scan's data. */
static const uint8_t *find_marker(const uint8_t *at, const uint8_t *end) {
    while (end - at >= 2 && (at = *at == 0xff ? at : memchr(at, 0xff, (size_t)(end - at - 1)))) {
        int marker = *++at;
        if (marker > 1 && marker != 0xff && (marker < SHL_JPEG_RST0 || marker >= SHL_JPEG_EOI))
            return at + 1;
    }
    return NULL;
}

/* From the back, where it nearly always is. */
static bool has_end_marker(const uint8_t *scan, const uint8_t *end) {
    while (end > scan && (end = memrchr(scan, SHL_JPEG_EOI, (size_t)(end - scan))))
        if (end > scan && end[-1] == 0xff)
            return true;
    return false;
}

/* A progressive picture is walked to its end, so that too many scans are refused before the first
 * is decoded. */
static shl_status read_jpeg(shl_value file, shl_value *exif, shl_error *error) {
    const uint8_t *at = (const uint8_t *)file.data + 2, *end = at + file.size - 2;
    bool is_progressive = false;
    for (uint64_t scans = 0; (at = find_marker(at, end));) {
        int marker = at[-1];
        if (marker == SHL_JPEG_EOI)
            return shl_limit_check(SHL_LIMIT_SCANS, scans, error);
        if (end - at < 2 || shl_jpeg_word(at) > end - at)
            break;
        shl_value segment = {at + 2, (size_t)SHL_MAX(shl_jpeg_word(at), 2) - 2};
        at += 2 + segment.size;
        if (marker == SHL_JPEG_APP0 + 1 && !exif->data && !scans && segment.size > 4 &&
            memcmp(segment.data, "Exif", 5) == 0)
            *exif = segment;
        is_progressive |= marker == SHL_JPEG_SOF2 || marker == SHL_JPEG_SOF10;
        scans += marker == SHL_JPEG_SOS;
        if (scans && !is_progressive) {
            if (has_end_marker(at, end))
                return SHL_OK;
            break;
        }
    }
    return SHL_FAIL(error, SHL_ERR_DATA, "bad JPEG: it is cut short");
}

/* A chunk is its size, type, data and checksum. Returns where IEND is, or would be. */
static size_t walk_png(shl_value file, shl_value *exif) {
    size_t at = 8;
    for (size_t size; at + 12 <= file.size && !has_at(file, at + 4, "IEND"); at += 12 + size) {
        size = __builtin_bswap32((uint32_t)little_word(file, at));
        if (has_at(file, at + 4, "eXIf") && !exif->data)
            *exif = (shl_value){(const uint8_t *)file.data + at + 8, size};
    }
    return at;
}

bool shl_png_is_closed(shl_value file) {
    return has_at(file, walk_png(file, &(shl_value){0}) + 4, "IEND\xae\x42\x60\x82");
}

static shl_status read_png(shl_value file, shl_value *exif, shl_error *error) {
    return walk_png(file, exif) <= file.size
               ? SHL_OK
               : SHL_FAIL(error, SHL_ERR_DATA, "bad PNG: it is cut short");
}

/* A chunk is its type, size and data, padded to an even size. */
shl_value shl_webp_chunk(shl_value file, const char *type) {
    size_t end = SHL_MIN(8 + little_word(file, 4), file.size);
    for (size_t at = 12, size; at + 8 <= end; at += 8 + size + size % 2) {
        size = little_word(file, at + 4);
        if (has_at(file, at, type) && at + 8 + size <= end)
            return (shl_value){(const uint8_t *)file.data + at + 8, size};
    }
    return (shl_value){0};
}

static shl_status read_webp(shl_value file, shl_value *exif, shl_error *error) {
    if (8 + little_word(file, 4) > file.size)
        return SHL_FAIL(error, SHL_ERR_DATA, "bad WebP: it is cut short");
    *exif = shl_webp_chunk(file, "EXIF");
    return SHL_OK;
}

shl_status shl_container_read(shl_container *c, shl_value file, shl_error *error) {
    c->format = shl_picture_format_of(file);
    if (c->format == SHL_FORMAT_OTHER)
        return refuse_other(file, error);
    shl_value exif =
        c->format == SHL_FORMAT_TIFF ? file : (shl_value){0}; /* which is EXIF's format */
    if (c->format <= SHL_FORMAT_WEBP)
        SHL_TRY((c->format == SHL_FORMAT_JPEG  ? read_jpeg
                 : c->format == SHL_FORMAT_PNG ? read_png
                                               : read_webp)(file, &exif, error));
    c->orientation = shl_exif_orientation(exif);
    return SHL_OK;
}

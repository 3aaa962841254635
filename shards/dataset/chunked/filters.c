/* The filters' table, and the checksums among them. */
#include "dataset/chunked/filters.h"

#include <string.h>

#include "array/bitshuffle.h"
#include "base/crc32c.h"
#include "base/error.h"
#include "base/size.h"

enum {
    OWN = -1,    /* undone here */
    FOREIGN = -2 /* named only */
};

typedef struct known_filter {
    int id, codec;
    const char *name;
} known_filter;

static const known_filter *find(int id) {
    static const known_filter filters[] = {
        {SHL_FILTER_DEFLATE, SHL_CODEC_DEFLATE, "deflate"},
        {SHL_FILTER_SHUFFLE, OWN, "shuffle"},
        {SHL_FILTER_FLETCHER32, OWN, "Fletcher32"},
        {4, FOREIGN, "szip"},
        {5, FOREIGN, "n-bit"},
        {6, FOREIGN, "scale-offset"},
        {307, FOREIGN, "bzip2"},
        {32000, SHL_CODEC_LZF, "LZF"},
        {SHL_FILTER_BLOSC, SHL_CODEC_BLOSC, "Blosc"},
        {32004, SHL_CODEC_LZ4, "LZ4"},
        {SHL_FILTER_BITSHUFFLE, OWN, "bitshuffle"},
        {32013, FOREIGN, "ZFP"},
        {SHL_FILTER_ZSTD, SHL_CODEC_ZSTD, "zstd"},
        {32026, FOREIGN, "Blosc2"},
        {SHL_FILTER_GZIP, SHL_CODEC_GZIP, "gzip"},
        {SHL_FILTER_SIZED_LZ4, SHL_CODEC_SIZED_LZ4, "LZ4"},
        {SHL_FILTER_CRC32C, OWN, "CRC32C"},
    };
    for (size_t i = 0; i < SHL_COUNT(filters); i++)
        if (filters[i].id == id)
            return &filters[i];
    return NULL;
}

/* Its parameters are a version of two numbers, the element's size, the block's, and a codec. */
static shl_bitshuffle bitshuffle_of(const shl_filter_use *use) {
    const unsigned *p = use->parameters;
    return (shl_bitshuffle){p[2], p[3], p[4] != 0,
                            p[4] == 2 ? SHL_CODEC_LZ4_BLOCK : SHL_CODEC_ZSTD};
}

bool shl_filter_can_undo(const shl_filter_use *use) {
    const known_filter *f = find(use->id);
    if (use->id == SHL_FILTER_BITSHUFFLE && use->parameters[4])
        return use->parameters[4] / 2 == 1 && shl_codec_exists(bitshuffle_of(use).codec);
    return f && (f->codec == OWN || (f->codec >= 0 && shl_codec_exists((shl_codec)f->codec)));
}

bool shl_filter_may_be_misread(const shl_filter_use *use) {
    return use->id == SHL_FILTER_BITSHUFFLE && use->parameters[4] > 2;
}

const char *shl_filter_name(int id) {
    return find(id) ? find(id)->name : NULL;
}

/* One filter may leave more than the chunk for the next to undo. */
size_t shl_filter_room(size_t chunk_size) {
    return chunk_size + chunk_size / 8 + 4096;
}

/* HDF5 keeps each sum from 1 to 65535, unless all is zero. */
static uint32_t fold(uint64_t sum) {
    return sum ? (uint32_t)((sum - 1) % 65535 + 1) : 0;
}

/* Over big-endian words. Within a block the second sum is a dot product, which vectorises. */
static uint32_t fletcher32(const uint8_t *data, size_t size) {
    enum {
        BLOCK = 256
    };
    uint64_t first = 0, second = 0;
    for (size_t words = size / 2; words > 0;) {
        uint32_t count = (uint32_t)SHL_MIN(words, BLOCK), sum = 0, weighted = 0;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t word = (uint32_t)data[2 * (size_t)i] << 8 | data[2 * (size_t)i + 1];
            sum += word;
            weighted += (count - i) * word;
        }
        second = fold(second + count * first + weighted);
        first = fold(first + sum);
        data += 2 * (size_t)count;
        words -= count;
    }
    if (size % 2) {
        first += (uint32_t)*data << 8;
        second += first;
    }
    return fold(second) << 16 | fold(first);
}

/* HDF5 before 1.6.3 swapped the bytes of each sum. */
static shl_status check_fletcher32(shl_value *data, shl_error *error) {
    uint32_t stored, computed;
    if (data->size < sizeof stored)
        return SHL_FAIL(error, SHL_ERR_DATA, "its Fletcher32 checksum is missing");
    data->size -= sizeof stored;
    memcpy(&stored, (const uint8_t *)data->data + data->size, sizeof stored);
    computed = fletcher32(data->data, data->size);
    if (stored == computed || stored == ((computed & 0xff00ff) << 8 | (computed >> 8 & 0xff00ff)))
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_DATA, "Fletcher32 checksum mismatch");
}

shl_status shl_check_crc32c(shl_value *data, shl_error *error) {
    uint32_t stored;
    if (data->size < sizeof stored)
        return SHL_FAIL(error, SHL_ERR_DATA, "its CRC32C checksum is missing");
    data->size -= sizeof stored;
    memcpy(&stored, (const uint8_t *)data->data + data->size, sizeof stored);
    return stored == shl_crc32c(data->data, data->size)
               ? SHL_OK
               : SHL_FAIL(error, SHL_ERR_DATA, "CRC32C checksum mismatch");
}

static shl_status undo(shl_codecs *codecs, shl_filter_use filter, shl_value *data, uint8_t *to,
                       size_t capacity, shl_error *error) {
    if (filter.id == SHL_FILTER_BITSHUFFLE) {
        SHL_TRY(shl_bitshuffle_undo(codecs, bitshuffle_of(&filter), *data, to, &capacity, error));
        *data = (shl_value){to, capacity};
    } else if (filter.id != SHL_FILTER_SHUFFLE) {
        SHL_TRY(
            shl_decompress(codecs, (shl_codec)find(filter.id)->codec, *data, to, &capacity, error));
        *data = (shl_value){to, capacity};
    } else if (data->size > capacity) {
        return SHL_FAIL(error, SHL_ERR_DATA, "it is larger than its shape allows");
    } else if (filter.parameters[0] > 1) {
        shl_unshuffle(to, data->data, data->size, filter.parameters[0]);
        data->data = to;
    }
    return SHL_OK;
}

shl_status shl_undo_filters(shl_array_reader *r, const shl_form *form, uint32_t skipped,
                            size_t room, uint8_t *to, shl_value *data, shl_error *error) {
    *data = (shl_value){r->scratch[0].data, r->scratch[0].size};
    for (int k = form->filter_count - 1; k >= 0; k--) {
        int id = form->filters[k].id;
        if (skipped >> k & 1)
            continue;
        if (id == SHL_FILTER_FLETCHER32 || id == SHL_FILTER_CRC32C) {
            SHL_TRY((id == SHL_FILTER_CRC32C ? shl_check_crc32c : check_fletcher32)(data, error));
            continue;
        }
        bool is_last = to && k == 0;
        uint8_t *other = r->scratch[data->data == r->scratch[0].data].data;
        SHL_TRY(undo(&r->codecs, form->filters[k], data, is_last ? to : other,
                     is_last ? shl_form_chunk_size(form) : room, error));
    }
    return SHL_OK;
}

shl_status shl_unfilter(shl_array_reader *r, const shl_form *form, uint32_t skipped, uint8_t *to,
                        const uint8_t **result, shl_error *error) {
    size_t size = shl_form_chunk_size(form);
    shl_value data;
    SHL_TRY(shl_undo_filters(r, form, skipped, shl_filter_room(size), to, &data, error));
    if (data.size != size)
        return SHL_FAIL(error, SHL_ERR_DATA, "it holds %zu bytes instead of %zu", data.size, size);
    *result = to && data.data != to ? memcpy(to, data.data, size) : data.data;
    return SHL_OK;
}

/* Loading an index and reading values, without HDF5. */
#include "dataset/packed/index.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

enum {
    KEPT_OF_CHECKSUM = 4 /* bytes: damage then passes once in 2^32, as it does a CRC's check */
};

/* The arrays of the file, at their full width. */
typedef struct arrays {
    uint64_t *offsets, *checksums;
    uint8_t *values;
    size_t offset_count, checksum_count, value_count;
} arrays;

static arrays count_arrays(const shl_manifest *manifest, size_t shard, size_t column) {
    const shl_column *about = &manifest->columns[column];
    uint64_t samples = shl_manifest_shard(manifest, shard)->samples;
    uint64_t data_size = shl_manifest_placement(manifest, shard, column)->data_size;
    return (arrays){.offset_count = about->value_size ? 0 : samples + 1,
                    .checksum_count = shl_first_checksum(about, samples, data_size),
                    .value_count = shl_column_is_tiny(about) ? samples : 0};
}

void shl_index_ranges(const shl_manifest *manifest, size_t shard, size_t column,
                      shl_range ranges[3]) {
    const shl_placement *place = shl_manifest_placement(manifest, shard, column);
    arrays a = count_arrays(manifest, shard, column);
    ranges[0] = (shl_range){place->offsets, place->offsets + 8 * a.offset_count};
    ranges[1] = (shl_range){place->checksums, place->checksums + 8 * a.checksum_count};
    ranges[2] = (shl_range){place->data, place->data + (a.value_count ? place->data_size : 0)};
}

static shl_status check_offsets(const uint64_t *offsets, uint64_t samples, const shl_column *column,
                                const shl_placement *place, shl_error *error) {
    bool sound = offsets[0] == 0 && offsets[samples] == place->data_size;
    for (uint64_t row = 0; row < samples; row++)
        sound &= offsets[row] <= offsets[row + 1] &&
                 offsets[row + 1] - offsets[row] <= column->max_stored;
    return sound ? SHL_OK : SHL_FAIL(error, SHL_ERR_DATA, "malformed offsets");
}

/* If anything is wrong with tiny values they are left out, and reads then blame the right sample.
 */
static shl_status read_arrays(const shl_input *input, arrays *a, const shl_column *column,
                              const shl_placement *place, shl_error *error) {
    SHL_TRY(shl_input_read(input, a->offsets, 8 * a->offset_count, place->offsets, error));
    SHL_TRY(shl_input_read(input, a->checksums, 8 * a->checksum_count, place->checksums, error));
    if (shl_hash_more(shl_hash(a->offsets, 8 * a->offset_count), a->checksums,
                      8 * a->checksum_count) != place->index_hash)
        return SHL_FAIL(error, SHL_ERR_DATA, "its index is damaged, or from another dataset");
    size_t size = column->value_size;
    bool sound =
        shl_input_read(input, a->values, a->value_count * size, place->data, NULL) == SHL_OK;
    for (uint64_t row = 0; sound && row < a->value_count; row++)
        sound = shl_hash(a->values + row * size, size) == a->checksums[row];
    a->value_count = sound ? a->value_count : 0;
    return a->offset_count ? check_offsets(a->offsets, a->offset_count - 1, column, place, error)
                           : SHL_OK;
}

static size_t width_of(const void *numbers, size_t count, size_t size) {
    size_t width = 0;
    for (const uint8_t *number = numbers; count > 0 && width < size; count--, number += size)
        for (size_t byte = width; byte < size; byte++)
            width = number[byte] ? byte + 1 : width;
    return width;
}

static shl_narrow narrow(uint8_t **end, const void *numbers, size_t count, size_t size,
                         size_t width) {
    shl_narrow kept = {count ? *end : NULL, width};
    for (size_t i = 0; i < count; i++, *end += width)
        memcpy(*end, (const uint8_t *)numbers + i * size, width);
    return kept;
}

/* It reads eight bytes in any case, and the allocation has as many to spare. */
static uint64_t number_at(shl_narrow numbers, uint64_t i) {
    uint64_t number;
    memcpy(&number, numbers.bytes + i * numbers.width, sizeof number);
    return numbers.width < 8 ? number & ((UINT64_C(1) << 8 * numbers.width) - 1) : number;
}

static shl_index *compact(const arrays *a, const shl_column *column, uint64_t data) {
    size_t offset_width = a->offset_count ? width_of(a->offsets + a->offset_count - 1, 1, 8) : 0;
    size_t value_width = width_of(a->values, a->value_count, column->value_size);
    size_t checksum_count = a->value_count ? 0 : a->checksum_count;
    size_t size = sizeof(shl_index) + a->offset_count * offset_width +
                  checksum_count * KEPT_OF_CHECKSUM + a->value_count * value_width + 8;
    shl_index *index = calloc(1, size);
    if (!index)
        return NULL;
    uint8_t *end = (uint8_t *)(index + 1);
    *index = (shl_index){column, data, .size = size};
    index->offsets = narrow(&end, a->offsets, a->offset_count, 8, offset_width);
    index->checksums = narrow(&end, a->checksums, checksum_count, 8, KEPT_OF_CHECKSUM);
    index->resident = narrow(&end, a->values, a->value_count, column->value_size, value_width);
    return index;
}

shl_status shl_index_load(const shl_input *input, const shl_manifest *manifest, size_t shard,
                          size_t column, shl_index **index, shl_error *error) {
    const shl_column *about = &manifest->columns[column];
    const shl_placement *place = shl_manifest_placement(manifest, shard, column);
    arrays a = count_arrays(manifest, shard, column);
    size_t size = 8 * (a.offset_count + a.checksum_count) + a.value_count * about->value_size;
    if (!(a.offsets = shl_pages_allocate(size)))
        return SHL_FAIL_MEMORY(error);
    a.checksums = a.offsets + a.offset_count;
    a.values = (uint8_t *)(a.checksums + a.checksum_count);
    shl_status status = read_arrays(input, &a, about, place, error);
    if (status == SHL_OK && !(*index = compact(&a, about, place->data)))
        status = SHL_FAIL_MEMORY(error);
    shl_pages_free(a.offsets, size);
    return status;
}

uint64_t shl_index_size(const shl_index *index, uint64_t row) {
    return index->offsets.bytes
               ? number_at(index->offsets, row + 1) - number_at(index->offsets, row)
               : index->column->value_size;
}

void shl_index_prefetch(const shl_index *index, uint64_t row) {
    shl_narrow first = index->offsets.bytes ? index->offsets : index->resident;
    if (!first.bytes) {
        first = index->checksums;
        row = shl_first_checksum(index->column, row, row * index->column->value_size);
    }
    __builtin_prefetch(first.bytes + row * first.width);
}

shl_status shl_index_read(const shl_index *index, const shl_input *input, uint64_t row,
                          shl_range range, void *buffer, shl_error *error) {
    uint64_t size = shl_index_size(index, row);
    uint64_t offset = index->offsets.bytes ? number_at(index->offsets, row) : row * size;
    if (shl_input_is_dry(input))
        return shl_input_read(input, NULL, index->resident.bytes ? 0 : range.end - range.begin,
                              index->data + offset + range.begin, error);
    if (index->resident.bytes) {
        memcpy(memset(buffer, 0, size), index->resident.bytes + row * index->resident.width,
               index->resident.width);
        return SHL_OK;
    }
    uint64_t first = shl_first_checksum(index->column, row, offset);
    /* Under a shuffle it is far away, and the read gives it time to come. */
    __builtin_prefetch(index->checksums.bytes + first * KEPT_OF_CHECKSUM);
    SHL_TRY(shl_input_read(input, (uint8_t *)buffer + range.begin, range.end - range.begin,
                           index->data + offset + range.begin, error));
    for (uint64_t at = range.begin; at < range.end; at += SHL_BLOCK_SIZE)
        if ((uint32_t)shl_hash((uint8_t *)buffer + at, SHL_MIN(size - at, SHL_BLOCK_SIZE)) !=
            number_at(index->checksums, first + at / SHL_BLOCK_SIZE))
            return SHL_FAIL(error, SHL_ERR_DATA, "checksum mismatch");
    return SHL_OK;
}

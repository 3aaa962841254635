/* A chunk: two bytes of its size, one of a parameter, three that choose filters, and its data. */
#include "dataset/chunked/filters.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const int ids[] = {32008,
                              1,
                              2,
                              3,
                              32000,
                              32001,
                              32004,
                              32015,
                              SHL_FILTER_GZIP,
                              SHL_FILTER_SIZED_LZ4,
                              SHL_FILTER_CRC32C};
    if (size < 6)
        return 0;
    size_t chunk = 1 + data[0] + 256 * (size_t)data[1];
    shl_form form = {.file_rank = 1,
                     .rank = 1,
                     .dims = {(int64_t)chunk},
                     .chunk = {(int64_t)chunk},
                     .element_size = 1};
    for (int i = 3; i < 6; i++) {
        shl_filter_use use = {ids[data[i] % 16 < 13 ? data[i] % 8 : data[i] % 16 - 5],
                              {data[2], 0, data[2], data[i] & 0x30, data[i] >> 6}};
        if (data[i] && shl_filter_can_undo(&use))
            form.filters[form.filter_count++] = use;
    }
    /* No larger than they must be, so that the sanitizer sees a step beyond. */
    shl_array_reader reader = {0};
    shl_bytes_resize(&reader.scratch[0], shl_filter_room(chunk));
    shl_bytes_resize(&reader.scratch[1], shl_filter_room(chunk));
    memcpy(shl_bytes_resize(&reader.scratch[0], size - 6), data + 6, size - 6);
    uint8_t *to = data[3] & 8 ? malloc(chunk) : NULL;
    const uint8_t *result;
    if (shl_unfilter(&reader, &form, 0, to, &result, NULL) == SHL_OK)
        REQUIRE(!to || result == to);
    free(to);
    shl_array_reader_free(&reader);
    return 0;
}

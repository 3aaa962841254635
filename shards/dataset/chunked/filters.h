/* HDF5's filters and Zarr's codecs, undone without their libraries. */
#pragma once

#include "dataset/chunked/read.h"

/* HDF5's ids, and behind those some for what only Zarr has. */
enum {
    SHL_FILTER_DEFLATE = 1,
    SHL_FILTER_SHUFFLE,
    SHL_FILTER_FLETCHER32,
    SHL_FILTER_BLOSC = 32001,
    SHL_FILTER_BITSHUFFLE = 32008,
    SHL_FILTER_ZSTD = 32015,
    SHL_FILTER_GZIP = 1 << 16,
    SHL_FILTER_SIZED_LZ4,
    SHL_FILTER_CRC32C
};

/* Whether this build undoes the filter with that id. */
bool shl_filter_can_undo(const shl_filter_use *use);

/* Whether an older plugin gives wrong values for it, and no error. */
bool shl_filter_may_be_misread(const shl_filter_use *use);

/* A short name, or NULL. */
const char *shl_filter_name(int id);

/* What each of a reader's two scratch buffers needs for an ordinary chunk of this size. */
size_t shl_filter_room(size_t chunk_size);

/* Undoes the filters on a chunk's stored bytes, which fill the reader's first scratch. Points
 * `*result` to the chunk: at `to`, or in the scratch if that is NULL. */
shl_status shl_unfilter(shl_array_reader *reader, const shl_form *form, uint32_t skipped,
                        uint8_t *to, const uint8_t **result, shl_error *error);

/* The same for a chunk of any size up to `room`, which both scratches have. `to` has the form's. */
shl_status shl_undo_filters(shl_array_reader *reader, const shl_form *form, uint32_t skipped,
                            size_t room, uint8_t *to, shl_value *data, shl_error *error);

/* Checks the CRC32C that ends the data, and takes it off. */
shl_status shl_check_crc32c(shl_value *data, shl_error *error);

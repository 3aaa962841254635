/* HDF5's filters, undone without HDF5. */
#pragma once

#include "dataset/chunked/read.h"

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

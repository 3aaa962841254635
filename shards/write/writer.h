/* The writer's entries for packing, which needs the folder before it knows the fields, and prepares
 * samples on other threads. */
#pragma once

#include "write/prepare.h"
#include "write/staging.h"

/* shl_writer_open, for a caller that claims the folder, ends parts and publishes them itself. */
shl_status shl_writer_open_unclaimed(const char *path, const shl_writer_options *options,
                                     shl_writer **writer, shl_error *error);

/* Whether the shard that is being gathered has no room for this sample. */
bool shl_writer_is_full(const shl_writer *writer, const shl_prepared *sample);

/* Makes a part with this number of the samples since the last one, which must fit one shard. */
shl_status shl_writer_end_part(shl_writer *writer, uint64_t part, shl_error *error);

const shl_preparation *shl_writer_preparation(const shl_writer *writer);

shl_status shl_writer_append_prepared(shl_writer *writer, const shl_prepared *sample,
                                      shl_error *error);

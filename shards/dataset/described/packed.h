/* Folders of our own shards among a description's files. Each is a dataset by itself, through which
 * its values are read, so that their checksums hold. */
#pragma once

#include "dataset/described/files.h"

/* Once the samples are numbered. */
shl_status shl_files_open_packed(shl_files *files, shl_error *error);

/* One thread's. All zero but `files` is empty. */
typedef struct shl_packed_reader {
    const shl_files *files;
    shl_reader **readers;          /* for each listed file, once it is needed */
    struct shl_held_value *values; /* for each variable: the last */
    uint64_t bytes_read;
} shl_packed_reader;

void shl_packed_reader_forget(shl_packed_reader *reader);
void shl_packed_reader_free(shl_packed_reader *reader);

typedef struct shl_packed_target {
    shl_packed_reader *reader;
    size_t file, variable;
    shl_io *io;
} shl_packed_target;

/* An shl_array_read's `lend`, with a target for its context. */
shl_status shl_packed_lend(void *context, shl_chunk value, shl_range bytes, const uint8_t **memory,
                           shl_error *error);

/* Replaces `to`, unless the run is dry. A value's column is the count of fields for its name. */
shl_status shl_packed_load_whole(const shl_packed_target *target, shl_chunk value, shl_bytes *to,
                                 shl_error *error);

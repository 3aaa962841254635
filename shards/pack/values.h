/* Reads the values that a sample list points to. */
#pragma once

#include "array/npy.h"
#include "pack/sample_list.h"

enum {
    SHL_KEPT_FILES = 8
};

/* One thread's. All zero is empty. */
typedef struct shl_value_reader {
    shl_text files[SHL_KEPT_FILES]; /* that are open, or 0 */
    int fds[SHL_KEPT_FILES];
    unsigned opened;
    shl_bytes scratch;
} shl_value_reader;

void shl_value_reader_free(shl_value_reader *reader);

/* Replaces `value`. What is wrong with this sample alone gives SHL_ERR_DATA or SHL_ERR_UNSUPPORTED.
 * The messages of all these leave names to the caller. */
shl_status shl_value_read(shl_value_reader *reader, const shl_sample_list *sample_list,
                          uint64_t sample, size_t field, shl_bytes *value, shl_error *error);

/* Reads up to `*size` of the first bytes, and sets it to the number of all. */
shl_status shl_location_peek(const shl_sample_list *sample_list, shl_location location, void *to,
                             uint64_t *size, shl_error *error);

shl_status shl_location_read_npy(const shl_sample_list *sample_list, shl_location location,
                                 shl_npy *npy, shl_error *error);

/* A file's own path, or for a range the name of what holds it. */
shl_path shl_location_name(const shl_sample_list *sample_list, shl_location location);

/* Gives a field the type and shape of an array, from this axis on. */
shl_status shl_field_of_npy(shl_field *field, const shl_npy *npy, int first_axis, bool is_ragged,
                            shl_error *error);

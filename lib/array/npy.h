/* NumPy's .npy files. */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"
#include "shardline.h"

enum {
    SHL_NPY_HEAD_BYTES = 12 + 4096 /* the most before the values */
};

typedef struct shl_npy {
    shl_dtype dtype;
    bool is_big_endian, is_fortran;
    int ndim;
    int64_t shape[SHL_MAX_DIMS + 1];
    size_t count;  /* of values */
    size_t offset; /* of the first */

    /* Of a member of records. Its own axes come last. */
    size_t record_size, offset_in_record;
    int member_ndim;
} shl_npy;

/* A file's array, which has no name, or one member of its records. */
typedef struct shl_npy_member {
    char name[256];
    bool holds_numbers; /* or else `npy` means nothing */
    shl_npy npy;
} shl_npy_member;

#define SHL_NPY_NO_NUMBERS "it holds objects, text, dates or long doubles, which no field can hold"

/* `data` is the file's first `size` bytes, of `file_size`. Messages leave its name to the caller.
 */
shl_status shl_npy_parse(shl_npy *npy, const uint8_t *data, size_t size, uint64_t file_size,
                         shl_error *error);

/* The same for a file that may hold records. It adds shl_npy_member. */
shl_status shl_npy_list(shl_bytes *members, const uint8_t *data, size_t size, uint64_t file_size,
                        shl_error *error);

/* Sets the type and byte order from a text such as "<f4". False unless it is of numbers. */
bool shl_npy_read_type(shl_npy *npy, const char *text);

/* Copies the values, into C's order and this machine's bytes. */
void shl_npy_copy(const shl_npy *npy, const uint8_t *from, uint8_t *to);

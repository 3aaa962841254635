/* NumPy's .npy files. */
#pragma once

#include <stdbool.h>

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
} shl_npy;

/* `data` is the file's first `size` bytes, of `file_size`. Messages leave its name to the caller.
 */
shl_status shl_npy_parse(shl_npy *npy, const uint8_t *data, size_t size, uint64_t file_size,
                         shl_error *error);

/* Copies the values, into C's order and this machine's bytes. */
void shl_npy_copy(const shl_npy *npy, const uint8_t *from, uint8_t *to);

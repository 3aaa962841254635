/* Writing an HDF5 file without a check after every call: the first failure is kept for
 * shl_h5_status, and later calls with its invalid ids fail harmlessly. */
#pragma once

#include <stdbool.h>

#include "dataset/hdf5/errors.h"

typedef struct shl_h5 {
    hid_t file;
    int fd;      /* our own descriptor of it */
    hid_t links; /* creation properties: UTF-8 names, and groups made on the way */
    bool failed;
    shl_h5_cause cause;
} shl_h5;

/* Notes a negative result as a failure, and returns the result. */
hid_t shl_h5_check(shl_h5 *h5, hid_t result);

shl_status shl_h5_status(const shl_h5 *h5, const char *path, shl_error *error);

/* Creates or replaces a file. Close it also on failure. */
void shl_h5_create(shl_h5 *h5, const char *path);
void shl_h5_close(shl_h5 *h5);

/* Claims disk space for `size` more bytes, where the file system can, and tells whether to go on.
 * HDF5 must not meet a full disk: it can then no longer close the file, and crashes at exit. */
bool shl_h5_make_room(shl_h5 *h5, uint64_t size);

/* New types, as h5py reads them. */
hid_t shl_h5_type(shl_h5 *h5, shl_dtype dtype);
hid_t shl_h5_text_type(shl_h5 *h5);

/* A dataset without time stamps, so that equal contents give equal files. It closes the type, the
 * space and the creation properties. */
hid_t shl_h5_dataset(shl_h5 *h5, const char *name, hid_t type, hid_t space, hid_t properties);

void shl_h5_set_number(shl_h5 *h5, hid_t object, const char *name, uint64_t value);
void shl_h5_set_text(shl_h5 *h5, hid_t object, const char *name, const char *text);

/* What an HDF5 type is in our terms. */
#pragma once

#include "dataset/chunked/array.h"
#include "dataset/hdf5/session.h"

/* Fills in the form's type, and adds the axes within an element. `member` is NULL, or names one of
 * a compound, with dots between nested ones. It may choose the library's route. `*memory_type`
 * makes H5Dread give dense elements of `*dense_size` bytes; the caller closes it. */
shl_status shl_h5_read_type(hid_t type, const char *member, shl_form *form, hid_t *memory_type,
                            size_t *dense_size, shl_error *error);

/* Chooses the library's route, unless an earlier reason has. */
void shl_form_needs_library(shl_form *form, const char *format, ...) SHL_PRINTF(2);

/* Appends the terminated names of the members within `member`, or for "" within the type. */
void shl_h5_list_members(hid_t type, const char *member, shl_bytes *names);

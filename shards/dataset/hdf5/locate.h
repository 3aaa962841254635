/* Finds where a dataset's bytes lie, and checks that reading them there gives what HDF5 gives. */
#pragma once

#include "dataset/hdf5/opened.h"

/* All zero is empty. It keeps its memory from dataset to dataset. */
typedef struct shl_located {
    shl_store *store;
    shl_stored_array *array; /* that gets what is found; it has the form */
    shl_array_reader reader;
    shl_bytes ours, theirs;
} shl_located;

void shl_located_free(shl_located *located);

/* `input` is that of the file that holds it. */
shl_status shl_locate(shl_located *located, shl_opened *opened, const shl_input *input,
                      shl_error *error);

/* Then: compares its first and last elements, read directly, with H5Dread's. */
shl_status shl_located_check(shl_located *located, shl_opened *opened, const shl_input *input,
                             shl_error *error);

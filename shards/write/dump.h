/* Records delivered batches in an HDF5 file, a row per valid sample. Packed rows stay as they are,
 * and what is of their samples goes into a group of its own. */
#pragma once

#include "shardline.h"

typedef struct shl_dump shl_dump;

/* Creates or replaces the file. Names come from `dataset`, which must outlive the dump. */
shl_status shl_dump_open(const char *path, shl_dataset *dataset, shl_dump **dump, shl_error *error);

/* Reads the fields from the batch's device, on `stream`, as a trainer would. */
shl_status shl_dump_add(shl_dump *dump, const shl_batch *batch, void *stream, shl_error *error);

/* Completes the file and frees the dump, which may be NULL. */
shl_status shl_dump_close(shl_dump *dump, shl_error *error);

/* The writer's entries for packing, which needs the folder before it knows the fields, and prepares
 * samples on other threads. */
#pragma once

#include "write/prepare.h"
#include "write/staging.h"

/* shl_writer_open, where rank 0 takes over a claim of `path`. */
shl_status shl_writer_open_claimed(const char *path, const shl_writer_options *options,
                                   shl_claim *claim, shl_writer **writer, shl_error *error);

const shl_preparation *shl_writer_preparation(const shl_writer *writer);

shl_status shl_writer_append_prepared(shl_writer *writer, const shl_prepared *sample,
                                      shl_error *error);

/* The writer's entry for callers that have already readied their pictures, on other threads. */
#pragma once

#include "image/storage.h"

/* How its options ask for pictures to be stored. */
shl_storage shl_writer_storage(const shl_writer *writer);

/* shl_writer_append, given the extent of each picture field's value. */
shl_status shl_writer_append_checked(shl_writer *writer, const char *name, const shl_value *values,
                                     const shl_extent *extents, shl_error *error);

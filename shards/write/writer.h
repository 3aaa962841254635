/* The writer's entry for callers that have already checked their pictures, on other threads. */
#pragma once

#include "image/strip.h"
#include "shardline.h"

/* shl_writer_append, given the extent of each picture field's value. */
shl_status shl_writer_append_checked(shl_writer *writer, const char *name, const shl_value *values,
                                     const shl_extent *extents, shl_error *error);

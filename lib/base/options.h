/* Option structs that start with their size, so that programs and the library can differ in age. */
#pragma once

#include "shardline.h"

/* Fills a caller's struct of `size` bytes from the library's defaults. */
void shl_options_export(void *theirs, size_t size, const void *defaults, size_t our_size);

/* Lays a caller's struct over `ours`, which holds the defaults. Refuses one that was never
 * initialised, and one that sets members which this library does not know. */
shl_status shl_options_import(void *ours, size_t our_size, const void *theirs, const char *type,
                              shl_error *error);

/* A struct must not end in padding, which a later member could take without changing its size.
 * Where it would, it names that room `reserved`; this refuses a use of it. */
shl_status shl_options_check_reserved(int32_t reserved, const char *type, shl_error *error);

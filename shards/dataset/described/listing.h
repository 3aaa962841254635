/* Turns what the user named into a list of files. */
#pragma once

#include "base/bytes.h"
#include "dataset/described/description.h"

#define SHL_ANY_VARIABLE UINT64_MAX

/* Appends to `listing`, for each file, the variable that named it or SHL_ANY_VARIABLE, and its
 * path. */
shl_status shl_list_files(const char *const *paths, size_t count,
                          const shl_description *description, shl_bytes *listing, shl_error *error);

/* The same for one path, without a description. */
shl_status shl_list_path(const char *path, shl_bytes *listing, shl_error *error);

/* Puts the texts from `start` on, each with `head` bytes before it, in the order 1, 2, 10. */
void shl_sort_by_numbers(shl_bytes *list, size_t start, size_t head);

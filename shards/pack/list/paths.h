/* The paths in a list's cells. */
#pragma once

#include "base/file.h"
#include "pack/list/table.h"

/* Spells it from the list's root, or with a slash from the system's. Returns what is wrong with it,
 * or NULL. */
const char *shl_path_of_cell(shl_path *path, const char *cell, const char *suffix,
                             const shl_list_choices *choices);

/* Returns whether columns come before the paths, and `choices` now say so: the table must then be
 * split anew. */
bool shl_list_place_paths(const shl_table *table, const char *root, shl_list_choices *choices);

/* A list file: a row for each sample, with a path, a label and further numbers. docs/packing.md has
 * the rules. */
#pragma once

#include "pack/choices.h"
#include "pack/sample_list.h"

shl_status shl_read_list(shl_sample_list *sample_list, const shl_choices *choices,
                         shl_error *error);

/* The same from the file's bytes. Messages leave its name to the caller. */
shl_status shl_list_parse(shl_sample_list *sample_list, const shl_choices *choices, shl_value file,
                          shl_error *error);

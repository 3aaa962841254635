/* Commands that read users' files. Each has been tried. */
#pragma once

#include "base/bytes.h"
#include "cli/data.h"

/* Appends texts to `commands`, and a "path" and a "reason" to `left_out` for each dataset that none
 * of them reads. */
void info_suggest(const data_options *data, const shl_bytes *listing, json_t *commands,
                  json_t *left_out);

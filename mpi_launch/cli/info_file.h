/* What `info` says of HDF5 files without a description. */
#pragma once

#include "base/bytes.h"
#include "cli/data.h"

/* Lists the datasets of the listing's first file, and suggests commands for all its files. */
shl_status info_file(const data_options *data, const shl_bytes *listing, bool as_json,
                     shl_error *error);

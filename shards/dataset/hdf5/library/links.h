/* Finds groups and datasets by their names. */
#pragma once

#include "base/bytes.h"
#include "dataset/hdf5/library/errors.h"

/* Replaces `groups` with the terminated paths of those that match a shell pattern, in the order of
 * their names. The pattern "" gives the root, as "". It fails if there are none. */
shl_status shl_h5_match_groups(hid_t file, const char *pattern, shl_bytes *groups,
                               shl_error *error);

/* Appends the terminated paths of all links below the root that lead to no group. */
shl_status shl_h5_list_leaves(hid_t file, shl_bytes *paths, shl_error *error);

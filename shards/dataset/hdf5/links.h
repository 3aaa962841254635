/* Finds groups and datasets by their names. */
#pragma once

#include "base/bytes.h"
#include "dataset/hdf5/errors.h"

/* Replaces `groups` with the terminated paths of those that match a shell pattern, in the order of
 * their names. The pattern "" gives the root, as "". It fails if there are none. */
shl_status shl_h5_match_groups(hid_t file, const char *pattern, shl_bytes *groups,
                               shl_error *error);

/* Appends the terminated paths of all links below the root: those that lead to a group to `groups`,
 * and the others to `leaves`. */
shl_status shl_h5_list_links(hid_t file, shl_bytes *leaves, shl_bytes *groups, shl_error *error);

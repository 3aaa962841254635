/* WebDataset's keys: the files of a sample share their path up to a dot of their names. What
 * follows that dot is an extension, which says which field each is. */
#pragma once

#include "pack/members.h"

/* NULL for a member without one. */
const char *shl_member_extension(const shl_members *members, size_t index);

/* The end of the run of members that share the key of `first`. */
size_t shl_members_end_of_key(const shl_members *members, size_t first);

/* Makes keys end at the last dot, and sorts the members to suit. */
void shl_members_use_dotted_keys(shl_members *members);

/* Such as "jpg", unlike "left.jpg". It may be NULL. */
bool shl_is_plain_picture(const char *extension);

/* SHL_PACK_WEBDATASET if most files pair up by their names, or else SHL_PACK_FOLDERS. Fails if
 * it could be either. */
shl_status shl_members_judge(const shl_members *members, shl_pack_format *format, shl_error *error);

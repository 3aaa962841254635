/* From the paths that a user names to a sample list, in three steps, of which ranks can share the
 * second: survey the paths, list the archives among them, and read. */
#pragma once

#include "pack/members.h"

/* All zero is empty. */
typedef struct shl_pack_source {
    shl_sample_list sample_list;
    shl_bytes archives; /* terminated paths */
    shl_bytes
        stamps; /* for each file that holds many samples: its stamp, and its terminated path */
    shl_members members;
    shl_pack_format format;
} shl_pack_source;

shl_status shl_pack_source_survey(shl_pack_source *source, const shl_choices *choices,
                                  shl_error *error);

/* `listing` is that of all the archives, in their order. */
shl_status shl_pack_source_read(shl_pack_source *source, const shl_choices *choices,
                                shl_value listing, shl_error *error);

/* Fails if one of those files has changed since the survey. */
shl_status shl_pack_source_confirm(const shl_pack_source *source, shl_error *error);

void shl_pack_source_free(shl_pack_source *source);

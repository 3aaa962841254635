/* An open dataset with its form, and reading it through H5Dread. */
#pragma once

#include "dataset/formats/format.h"
#include "dataset/hdf5/types.h"

typedef struct shl_opened {
    shl_session *session;
    hid_t dataset, type, memory_type, creation;
    H5D_layout_t layout;
    size_t dense_size;   /* of an element that H5Dread gives */
    bool is_placeholder; /* if it has failed for that */
    shl_form form;
    json_t *attributes;              /* CF's */
    int64_t extent[SHL_MAX_RANK];    /* that is stored */
    hobj_ref_t scales[SHL_MAX_RANK]; /* of its axes, or 0 */
} shl_opened;

/* The path starts at `place`, whatever the group. SHL_END if there is no such dataset. Close it
 * also if this fails. */
shl_status shl_opened_init(shl_opened *opened, shl_session *session, hid_t place,
                           const shl_wanted *wanted, shl_error *error);
void shl_opened_close(shl_opened *opened);

/* For elements of one size. */
shl_status shl_opened_read(shl_opened *opened, const shl_hyperslab *slab, void *to,
                           shl_error *error);

/* For variable-length ones. Replaces `values` with those of the selection's first element, and
 * gives the most values that any has. */
shl_status shl_opened_read_lists(shl_opened *opened, const shl_hyperslab *slab, shl_bytes *values,
                                 uint64_t *longest, shl_error *error);

/* Fails unless every source of a virtual dataset can be read. */
shl_status shl_opened_check_sources(shl_opened *opened, shl_error *error);

/* The name of the file that holds it, which a link may have led to. */
shl_status shl_h5_file_name(hid_t object, char *name, size_t capacity, shl_error *error);

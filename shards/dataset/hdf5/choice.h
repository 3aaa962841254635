/* Which elements of an array a field shows, and the shape that they come in. */
#pragma once

#include "dataset/chunked/read.h"
#include "dataset/hdf5/description.h"

/* For the sample at index 0 of each sample axis. */
typedef struct shl_choice {
    shl_axis_read axes[SHL_MAX_RANK];
    int ndim;
    int64_t shape[SHL_MAX_RANK]; /* a complex number's two parts are its last axis */
    int stored[SHL_MAX_RANK];    /* the array's axis behind each of those */
    int channel_axis;            /* the array's, or -1 */
    size_t size;
} shl_choice;

typedef struct shl_chooser {
    const shl_description *description;
    const shl_field_spec *spec;
    int slab; /* -1 for the whole */
    size_t value_size;
} shl_chooser;

shl_status shl_choose(const shl_chooser *chooser, const shl_form *form, shl_choice *choice,
                      shl_error *error);

/* Whether the field brings that axis of the array to a length of its own. */
bool shl_is_fitted(const shl_field_spec *spec, const shl_form *form, int axis);

/* The form of one variable-length element: a single sample, with `length` values. */
shl_form shl_form_of_list(const shl_form *form, uint64_t length);

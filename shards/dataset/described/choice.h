/* Which elements of an array a field shows, and the shape that they come in. */
#pragma once

#include "dataset/chunked/read.h"
#include "dataset/described/description.h"

/* A tensor's axes that are none of the array's: steps that are files, and a stack's layers. */
enum {
    SHL_STEP_AXIS = SHL_MAX_RANK,
    SHL_STACK_AXIS,
    SHL_CHOICE_AXES
};

/* For the sample at index 0 of each sample axis. */
typedef struct shl_choice {
    shl_axis_read axes[SHL_CHOICE_AXES];
    int ndim;
    int64_t shape[SHL_CHOICE_AXES]; /* a complex number's two parts are its last axis */
    int stored[SHL_CHOICE_AXES];    /* the axis behind each of those */
    int step_axis;
    int channel_axis, channel_from_end; /* -1 if none; the same, as statistics count it */
    int64_t stored_channels;
    size_t size;
} shl_choice;

typedef struct shl_chooser {
    const shl_description *description;
    const shl_field_spec *spec;
    int slab; /* -1 for the whole */
    size_t value_size;
    int64_t scale[SHL_MAX_DIMS]; /* its points for one of the patch's, along each axis of that */
} shl_chooser;

/* Where a row's patch lies. It is flipped, and then turned as by NumPy's rot90. */
typedef struct shl_patch {
    int64_t origin[SHL_MAX_DIMS];
    unsigned flips, turns;
} shl_patch;

/* Without a patch it takes all that patches are cut from, and no slab of it. */
shl_status shl_choose(const shl_chooser *chooser, const shl_form *form, const shl_patch *patch,
                      shl_choice *choice, shl_error *error);

/* Where an axis of the array is delivered, or `ndim` if it is dropped. */
int shl_place_of(const shl_choice *choice, int axis);

/* The array's axis behind each of the patch's, for a field that has been chosen. */
int shl_patched_axis(const shl_field_spec *spec, const shl_form *form, int entry);

/* Whether the field brings that axis of the array to a length of its own, by a fit or a patch. */
bool shl_is_fitted(const shl_field_spec *spec, const shl_form *form, int axis);

/* The form of one variable-length element: a single sample, with `length` values. */
shl_form shl_form_of_list(const shl_form *form, uint64_t length);

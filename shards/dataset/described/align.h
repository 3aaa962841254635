/* Makes arrays that are put side by side agree in what their numbers mean. What has one reading is
 * turned, by a view; anything else gets a warning that names both files. */
#pragma once

#include "dataset/described/files.h"

/* The work on one variable. */
typedef struct shl_aligner {
    shl_files *files;
    size_t number;
    shl_variable *variable;
    int sample_axes;    /* the most of its fields */
    const int *axis_of; /* of that field */
    bool runs_on;       /* its time is continuous, so that its files need not be the lead's */
    bool has_warned;    /* once is enough, in each step */
    struct shl_known_order {
        const shl_meaning *model, *axis;
        const int64_t *order;
    } known[SHL_MAX_RANK]; /* the last that each axis got, since files share their grids */
} shl_aligner;

/* The steps, in their order, each in the file of its name. */
shl_status shl_align_pairs(shl_aligner *aligner, shl_error *error);
shl_status shl_align_files(shl_aligner *aligner, shl_error *error);
shl_status shl_align_values(shl_aligner *aligner, shl_error *error);
shl_status shl_align_fields(shl_aligner *aligner, shl_error *error);

/* Says that the array in `unit`, which has `ours`, differs from another, which has `theirs`. */
void shl_aligner_warn(shl_aligner *aligner, size_t unit, const char *ours, size_t other_variable,
                      size_t other_unit, const char *theirs);

static inline bool shl_reads_variable(const shl_field_spec *spec, size_t variable) {
    return spec->index == SHL_INDEX_NONE && spec->variable == variable;
}

/* Whether it has an array for each of the lead's, which holds the same samples. */
static inline bool shl_follows_lead(const shl_aligner *a) {
    return a->variable != a->files->lead && !a->runs_on &&
           shl_found_count(a->variable) == a->files->unit_count &&
           a->sample_axes == a->files->description.sample_axes;
}

/* A date in the units of an axis, and how far from that a time may be. False unless both are such.
 */
bool shl_date_in(const shl_meaning *axis, const char *date, double *value, double *tolerance);

/* As fields see it. */
const shl_meaning *shl_found_axis(const shl_found *found, int axis);

/* The axis of that dimension which is not among the bits of `taken`, or -1. */
int shl_found_find_axis(const shl_found *found, const shl_meaning *dimension, unsigned taken);

/* Has the catalog free it. NULL, for want of memory, if that is what it is given. */
void *shl_catalog_own(shl_catalog *catalog, void *memory);

/* Makes one if it has none; NULL for want of memory. */
shl_view *shl_view_of(shl_catalog *catalog, shl_found *found);

/* Before any axis has an order. Axis i becomes what was `from[i]`. */
shl_status shl_view_transpose(shl_catalog *catalog, shl_found *found, const int *from,
                              shl_error *error);

/* Puts an axis in the order of the model's coordinates. SHL_END if it has other ones. */
shl_status shl_view_reorder(shl_aligner *aligner, shl_found *found, int axis,
                            const shl_meaning *model, shl_error *error);

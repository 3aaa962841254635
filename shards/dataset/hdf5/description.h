/* What a sample of users' own files is, parsed. docs/hdf5.md specifies the JSON. */
#pragma once

#include "dataset/hdf5/keys.h"

enum {
    SHL_MAX_SAMPLE_AXES = 4,
    SHL_MAX_GRID_AXES = 4
};

/* A dataset that fields are cut from. Fields that name the same one share it. */
typedef struct shl_variable_spec {
    const char *files; /* NULL: those that were opened */
    const char *path, *member;
    bool avoids_direct;
} shl_variable_spec;

typedef enum shl_index_kind {
    SHL_INDEX_NONE = -1,
    SHL_INDEX_FILE,
    SHL_INDEX_GROUP,
    SHL_INDEX_ROW,
    SHL_INDEX_TIME
} shl_index_kind;

typedef struct shl_field_spec {
    const char *name;
    shl_index_kind index; /* such a field has nothing more */
    size_t variable;

    int sample_axes;
    shl_selection steps, select;
    shl_indices offsets; /* that the steps come to */
    shl_integers fit, transpose, slab;
    bool is_ragged, has_halo, has_channel_axis;
    int64_t channel_axis;

    int dtype; /* or -1 */
    bool unpacks, says_unpack, takes_log1p, replaces_nan;
    double nan_becomes, padding;
    const json_t *normalise;
} shl_field_spec;

/* One axis of the grid of slabs. */
typedef struct shl_grid_axis {
    int64_t parts, halo;
    const json_t *bounds; /* or NULL, for even ones */
    bool is_periodic;
} shl_grid_axis;

/* It points into its JSON. */
typedef struct shl_description {
    json_t *json;
    int sample_axes;
    const char *groups;
    const json_t *except_groups; /* a list of patterns, or NULL */
    bool aligns;

    /* Times are whole numbers, negative from the end, or real fractions. NULL is the default. */
    int64_t stride, gap;
    const json_t *begin, *end, *split;
    bool is_validation;

    int grid_rank;
    shl_grid_axis grid[SHL_MAX_GRID_AXES];
    int64_t slabs;

    size_t field_count, variable_count;
    shl_field_spec *fields;
    shl_variable_spec *variables;
} shl_description;

/* `description` starts as zeros; free it also if this fails. */
shl_status shl_description_parse(shl_description *description, const char *text, shl_error *error);
void shl_description_free(shl_description *description);

/* Of all that it says, but for where files lie and how they are read. */
shl_status shl_description_hash(const shl_description *description, uint64_t *hash,
                                shl_error *error);

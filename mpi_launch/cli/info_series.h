/* What HDF5 files hold, with the datasets that recur in files or groups taken together. */
#pragma once

#include "cli/cli.h"
#include "dataset/described/inventory.h"

/* One dataset, or member of one, in all the files and groups that have it. */
typedef struct info_series {
    const char *groups; /* a pattern, or "" */
    const char *path;   /* within those */
    shl_inventory_item first;
    json_t *holders; /* with a key for each such group */
    uint64_t count, rows;
    double bytes;
    int64_t least[SHL_MAX_RANK], most[SHL_MAX_RANK];
    bool needs_unpacking, mixes_types;
    bool is_suggested;
} info_series;

/* All zero is empty. */
typedef struct info_survey {
    info_series *list;
    size_t count;
    json_t *groups; /* with a key for each group of any file */
    uint64_t files;

    shl_bytes storage;
    json_t *numbers, *siblings;
    bool has_learnt;
} info_survey;

/* Of a listing's files. Free it also if this fails. */
shl_status info_survey_take(info_survey *survey, const shl_bytes *listing, shl_error *error);
void info_survey_free(info_survey *survey);

/* On that axis or a later one. */
bool info_varies_in_shape(const info_series *series, int from);

bool info_has_rows_of(const info_series *series, const info_series *lead);

/* Whether one of its arrays serves all the lead's rows in a file or group. */
bool info_is_static(const info_series *series, const info_series *lead);

/* A command that reads some series, and trying it out. */
#pragma once

#include "cli/data.h"
#include "cli/info_series.h"

enum {
    INFO_MOST_FIELDS = 200
};

typedef struct info_command {
    const data_options *data;
    const info_survey *survey;
    info_series *fields[INFO_MOST_FIELDS]; /* the first leads */
    size_t count;
    int sample_axes;
    bool evens_shapes;
    json_t *words; /* of the command, behind its paths */
    shl_error failure;
} info_command;

/* Makes its words. True if their dataset opens, and gives its first and last sample. */
bool info_command_works(info_command *command);

/* For a shell. NULL if it has bytes that a terminal would not show as they are. */
json_t *info_command_spell(const info_command *command);

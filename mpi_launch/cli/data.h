/* DATA, as several subcommands take it: folders of shards, or any files with a description. */
#pragma once

#include "cli/args.h"
#include "cli/cli.h"
#include "shardline_mpi.h"

enum {
    DATA_OPTIONS = 5
};

typedef struct data_options {
    const char *const *paths;
    size_t path_count;
    const char *describe;
    arg_list fields, settings;
    uint64_t chunk_cache;
    bool joins;    /* each path is a dataset of its own, as shards always are */
    bool is_whole; /* also where the description has slabs */
    bool is_quiet, has_slab;
    uint64_t slab;       /* of all ranks, if it has one */
    json_t *description; /* NULL for shards */
} data_options;

/* Writes DATA_OPTIONS entries. */
void data_table(data_options *data, arg_option *table);

/* After parsing: makes the description of the flags. Exits on wrong usage. */
void data_describe(data_options *data, const arg_command *command, char **paths, size_t count);

/* Collective, unless `group` is NULL. Prints the dataset's warnings, unless it is quiet. */
shl_status data_open(const data_options *data, shl_group *group, shl_dataset **dataset,
                     shl_error *error);

void data_free(data_options *data);

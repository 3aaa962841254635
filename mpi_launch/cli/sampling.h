/* The options that decide the order, as `run` and `order` share them. */
#pragma once

#include "cli/args.h"
#include "comm/group.h"

enum {
    SAMPLING_OPTIONS = 16, /* that need no data */
    ALL_SAMPLING_OPTIONS = 18
};

typedef struct sampling {
    shl_sampler_options options;
    uint64_t repeats, replicas, nodes;
    int shuffle, tail, split;
    const char *subset, *weights, *balance;
    arg_list mix;
    double shares[sizeof(arg_list){0}.items / sizeof(char *)];
    shl_bytes ids, weight_values, labels;
} sampling;

/* Writes the first `count` entries. */
void sampling_table(sampling *sampling, arg_option *table, size_t count);

/* After parsing. Exits on wrong usage. */
void sampling_apply(sampling *sampling, const arg_command *command);

/* Reads what the options name. Collective; `group` and `dataset` may both be NULL. */
shl_status sampling_load(sampling *sampling, shl_group *group, shl_dataset *dataset,
                         shl_error *error);

/* The tables, which are not needed once a sampler or loader is open. */
void sampling_free(sampling *sampling);

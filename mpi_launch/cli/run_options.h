/* The options of `shardline run`. */
#pragma once

#include <stdbool.h>

#include "cli/data.h"
#include "cli/run_images.h"
#include "cli/run_state.h"
#include "cli/sampling.h"

/* It points into itself, so it must stay where it was parsed. */
typedef struct run_options {
    data_options data;
    const char *dump;
    uint64_t epochs, steps;
    double step_ms, timeout;
    bool json;
    shl_barrier barrier;
    sampling sampling;
    run_state state;
    run_images images;
    arg_list fields;
    shl_storage_options storage;
    shl_loader_options loader;
} run_options;

/* Exits on wrong usage. */
void run_options_parse(run_options *options, char **arguments);

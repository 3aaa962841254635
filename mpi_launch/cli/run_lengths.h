/* The options about samples whose lengths vary, and how full their batches come out. */
#pragma once

#include "cli/args.h"
#include "shardline.h"

enum {
    EACH_FIELDS_OPTIONS = 8, /* which take VALUE for all fields, or FIELD=VALUE for one */
    LENGTH_OPTIONS = EACH_FIELDS_OPTIONS + 6,
    MOST_COLLATIONS = 64
};

typedef struct run_lengths {
    arg_list given[EACH_FIELDS_OPTIONS], drawn;
    int method;
    uint64_t row_samples;
    shl_collation collations[MOST_COLLATIONS];
} run_lengths;

/* Writes LENGTH_OPTIONS entries. */
void run_lengths_table(run_lengths *lengths, shl_loader_options *loader, arg_option *table);

/* After parsing, with those entries. Exits on wrong usage. */
void run_lengths_apply(run_lengths *lengths, const arg_command *command, const arg_option *table,
                       shl_loader_options *loader);

/* Over the fields whose lengths vary; `items` are of the first, and `cut` of the most cut. */
typedef struct length_measures {
    uint64_t bytes, filled, items, cut;
} length_measures;

void run_lengths_measure(length_measures *sum, const shl_batch *batch);

/* Turns the options about lengths into outputs of the collated kinds, and into a grouping. */
#pragma once

#include "batch/outputs.h"

/* Whether this is no stored field's name, but that of one which collation derives. */
bool shl_is_derived(const shl_dataset *dataset, const char *name);

/* How many outputs it may add to so many. */
size_t shl_collation_room(const shl_loader_options *options, size_t count);

/* Once all fields to deliver have been added. */
shl_status shl_collation_apply(shl_outputs *outputs, const shl_dataset *dataset,
                               const shl_loader_options *options, shl_error *error);

/* Part of that. Decides how batches are planned, once the outputs have their collations. */
shl_status shl_collation_plan(shl_outputs *outputs, const shl_dataset *dataset,
                              const shl_loader_options *options, shl_error *error);

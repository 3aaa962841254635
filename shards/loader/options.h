/* The public options. The loader-wide ones become each field's defaults. */
#pragma once

#include "batch/outputs.h"

/* Lays the caller's over the library's defaults. */
shl_status shl_loader_options_import(shl_loader_options *ours, const shl_loader_options *theirs,
                                     shl_error *error);

/* Adds the outputs that they ask for, each with its kind and its own options. */
shl_status shl_loader_options_map(const shl_loader_options *options, const shl_dataset *dataset,
                                  shl_outputs *outputs, shl_error *error);

/* Once those are laid out: writes what has become of the options that concern one kind. */
shl_status shl_loader_options_report(const shl_outputs *outputs, shl_loader_info *info,
                                     shl_error *error);

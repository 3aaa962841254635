/* The geometry of the image recipes: which part of a picture the output shows. */
#pragma once

#include <stdbool.h>

#include "shardline.h"

/* Output pixel i covers the source from origin + i * step to origin + (i + 1) * step. Its filter
 * may reach the source pixels [begin, end), and no others. */
typedef struct shl_axis {
    double origin, step;
    int begin, end;
} shl_axis;

typedef struct shl_view {
    shl_axis x, y;
    shl_crop crop; /* the same, to whole pixels */
    bool flip;
} shl_view;

/* Reads a caller's options over the defaults, checks them, and resolves `resize`. */
shl_status shl_image_options_import(shl_image_options *ours, const shl_image_options *theirs,
                                    shl_error *error);

/* Extends a running hash by every imported option. */
uint64_t shl_image_options_hash(uint64_t hash, const shl_image_options *options);

/* A pure function of its arguments; `key` is all the randomness. */
shl_view shl_recipe_view(const shl_image_options *options, int width, int height, uint64_t key);

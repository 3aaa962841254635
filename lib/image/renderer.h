/* Turns a stored picture into a row of a batch: decode, resize, flip, normalise and lay out. */
#pragma once

#include "image/decoder.h"

typedef struct shl_renderer shl_renderer;

/* All that one thread needs for pictures within `limits`. The options are imported ones. */
shl_status shl_renderer_open(const shl_image_options *options, const shl_kernels *kernels,
                             shl_picture_limits limits, shl_renderer **renderer, shl_error *error);
void shl_renderer_close(shl_renderer *renderer);

/* The tensor that the options make of a picture. */
shl_field shl_renderer_output(const shl_image_options *options, const char *name);

/* Writes that tensor to `output`, and tells what it shows. `key` is all the randomness. */
shl_status shl_render(shl_renderer *renderer, const void *data, size_t size, uint64_t key,
                      void *output, shl_view *view, shl_error *error);

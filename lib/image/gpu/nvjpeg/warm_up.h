/* Tries a context out at open: so that nvJPEG allocates and loads all that it will need, and so
 * that a back end which gives wrong planes is found before any sample goes through it. */
#pragma once

#include "image/gpu/nvjpeg/context.h"

/* A picture that fills the limits. */
shl_status shl_warm_up_picture(const shl_excerpt_limits *limits, shl_bytes *file, shl_error *error);

/* Seals the context's pools, and tells whether its back end decodes parts of pictures. */
shl_status shl_warm_up(shl_nvjpeg_context *context, const shl_bytes *file, bool *takes_regions,
                       shl_error *error);

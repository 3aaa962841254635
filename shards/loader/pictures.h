/* One worker's part in filling a row's pictures, and the masks that follow them. */
#pragma once

#include "image/renderer.h"
#include "loader/plan.h"

/* A position of an epoch, and the sample there. */
typedef struct shl_source_sample {
    uint64_t epoch, position, id;
    uint64_t key; /* of its augmentation */
} shl_source_sample;

typedef struct shl_pictures {
    const shl_plan *plan;
    shl_dataset *dataset;
    shl_renderer *renderer;
    uint8_t *stored; /* a picture's or a mask's bytes */
    int32_t *columns;
    struct shl_painting *paintings; /* when mixing: two per output, kept for the partner's turn */
} shl_pictures;

/* Free it also if this fails. */
shl_status shl_pictures_init(shl_pictures *pictures, const shl_plan *plan, shl_dataset *dataset,
                             shl_error *error);
void shl_pictures_free(shl_pictures *pictures);

/* `stored_size` receives the size of the sample's own value. */
shl_status shl_pictures_fill(shl_pictures *pictures, size_t output, shl_source_sample own,
                             shl_source_sample partner, shl_mixture mixture, void *to,
                             shl_view *view, size_t *stored_size, shl_error *error);

shl_status shl_pictures_fill_mask(shl_pictures *pictures, size_t output, uint64_t id,
                                  const shl_view *view, void *to, size_t *stored_size,
                                  shl_error *error);

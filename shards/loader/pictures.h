/* One worker's part in filling a row's pictures, and the masks that follow them. */
#pragma once

#include "image/renderer.h"
#include "loader/row.h"

typedef struct shl_pictures {
    const shl_plan *plan;
    const shl_handover *handover;
    shl_reader *reader;
    int worker;
    shl_renderer *renderer;
    uint8_t *stored; /* a picture's or a mask's bytes */
    int32_t *columns;
    struct shl_painting *paintings; /* when mixing: two per output, kept for the partner's turn */
} shl_pictures;

/* Free it also if this fails. */
shl_status shl_pictures_init(shl_pictures *pictures, const shl_plan *plan,
                             const shl_handover *handover, shl_reader *reader, int worker,
                             shl_error *error);
void shl_pictures_free(shl_pictures *pictures);

shl_status shl_pictures_fill(shl_pictures *pictures, size_t output, const shl_pairing *pairing,
                             void *to, shl_view *view, shl_error *error);

/* The same where the GPU finishes pictures, and then also for padding. */
shl_status shl_pictures_hand_over(shl_pictures *pictures, size_t output, const shl_row *row,
                                  const shl_pairing *pairing, shl_view *view, shl_error *error);

shl_status shl_pictures_fill_mask(shl_pictures *pictures, size_t output, uint64_t id,
                                  const shl_view *view, void *to, shl_error *error);

/* What those share. The bytes stay until the next read. */
shl_status shl_pictures_read(shl_pictures *pictures, const shl_output *output, uint64_t id,
                             shl_picture *picture, shl_error *error);

/* Through the memory cache. `picture` is NULL unless it has been read already. */
shl_status shl_pictures_paint(shl_pictures *pictures, size_t output, shl_source_sample sample,
                              const shl_picture *picture, shl_canvas *canvas, shl_view *view,
                              shl_error *error);

/* Names the sample and the field if `status` is a failure, and returns it. */
shl_status shl_pictures_blame(shl_pictures *pictures, const shl_output *output, uint64_t id,
                              shl_status status, shl_error *error);

/* Hands pictures over to the GPU's kernel, which finishes them: as canvases of bytes, or as JPEG
 * for the GPU's decoder. */
#pragma once

#include "image/gpu/decoder.h"
#include "loader/plan.h"

/* A loader's way to the GPU's decoder. All zero is none. */
typedef struct shl_handover {
    shl_gpu_decoder *decoder;
    shl_gpu_decoder_setup setup;
    double share;
    const char *name;
    shl_error reason; /* why it is not the best that was asked for */
} shl_handover;

/* Decides who decodes and who finishes pictures, and tells the plan. Close it also if this fails.
 */
shl_status shl_handover_open(shl_handover *handover, shl_plan *plan, const shl_device *device,
                             const shl_loader_options *options, shl_error *error);
void shl_handover_close(shl_handover *handover);

/* One slot's jobs, as far as they are not in its buffer. A job and its partner are one worker's. */
typedef struct shl_parcel {
    atomic_size_t canvases; /* in use; they lie side by side, so that one copy takes them */
    bool is_sent;           /* the GPU's decoder has its pictures, and takes no more */
    shl_view *views;        /* per job that has an origin */
    shl_excerpt *excerpts;
    uint8_t *streams; /* their bytes */
} shl_parcel;

/* Free it also if this fails. */
shl_status shl_parcel_init(shl_parcel *parcel, const shl_handover *handover, const shl_plan *plan,
                           shl_error *error);
void shl_parcel_free(shl_parcel *parcel);

/* Before a slot's first row. */
void shl_parcel_clear(shl_parcel *parcel, const shl_plan *plan, uint8_t *buffer);

/* Whether this sample's pictures are offered to the GPU's decoder. */
bool shl_handover_offers(const shl_handover *handover, uint64_t id);

/* Decodes the JPEGs of a batch with nvJPEG, on their way to the GPU. */
#pragma once

#include <stdatomic.h>

#include "device/device.h"
#include "image/excerpt.h"
#include "image/gpu/finish/launch.h"

typedef struct shl_gpu_decoder shl_gpu_decoder;

typedef struct shl_gpu_decoder_setup {
    int device, workers;
    size_t jobs; /* of a batch */
    shl_excerpt_limits limits;
    shl_work_layout work_layout;
    size_t fewest; /* pictures that are worth one call; the back end sets it */
} shl_gpu_decoder_setup;

/* Allocates all that it will need, and sets `limits.takes_regions` and `fewest`. `*name` tells
 * which back end serves, and `error`, also on success, why that is not the engine.
 * SHL_ERR_UNSUPPORTED if there is no nvJPEG. Close it also if this fails. */
shl_status shl_gpu_decoder_open(shl_gpu_decoder_setup *setup, shl_gpu_decoder **decoder,
                                const char **name, shl_error *error);

/* Waits for its work first. */
void shl_gpu_decoder_close(shl_gpu_decoder *decoder);

/* Judges by the header. Each worker may ask at any time. */
bool shl_gpu_decoder_accepts(shl_gpu_decoder *decoder, int worker, const shl_excerpt *excerpt);

typedef struct shl_gpu_batch {
    shl_finish_job *jobs;        /* on the host */
    const shl_excerpt *excerpts; /* per job; they stay until the batch's upload is done */
    const atomic_bool *halted;   /* ends the waits, with SHL_ERR_CANCELLED */
} shl_gpu_batch;

/* One batch's hold on a part of the decoder. Any thread may start one, and must then end it. */
typedef struct shl_nvjpeg_context shl_gpu_decoding;

/* Starts on the jobs that are SHL_CANVAS_DECODED, and makes those that it cannot, or that are too
 * few, SHL_CANVAS_FAILED. End it also if this fails. */
shl_status shl_gpu_decoding_start(shl_gpu_decoder *decoder, const shl_gpu_batch *batch,
                                  shl_gpu_decoding **decoding, shl_error *error);

/* Makes the device's stream wait for that work. Then it launches the finishing kernel with its
 * planes, unless `args` is NULL. */
shl_status shl_gpu_decoding_end(shl_gpu_decoding *decoding, const shl_device *device,
                                const shl_finish_args *args, shl_error *error);

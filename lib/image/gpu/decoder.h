/* Decodes the JPEGs of a batch with nvJPEG, on their way to the GPU. */
#pragma once

#include <stdatomic.h>

#include "device/device.h"
#include "image/excerpt.h"

typedef struct shl_gpu_decoder shl_gpu_decoder;

typedef struct shl_gpu_decoder_setup {
    int device, workers;
    size_t jobs; /* of a batch */
    shl_excerpt_limits limits;
    shl_work_layout work_layout;
} shl_gpu_decoder_setup;

/* Allocates all that it will need, and sets `limits.takes_regions`. `*name` tells which back end
 * serves, and `error`, also on success, why that is not the engine. SHL_ERR_UNSUPPORTED if there is
 * no nvJPEG. Close it also if this fails. */
shl_status shl_gpu_decoder_open(shl_gpu_decoder_setup *setup, shl_gpu_decoder **decoder,
                                const char **name, shl_error *error);

/* Waits for its work first. */
void shl_gpu_decoder_close(shl_gpu_decoder *decoder);

/* Judges by the header. Each worker may ask at any time. */
bool shl_gpu_decoder_accepts(shl_gpu_decoder *decoder, int worker, const shl_excerpt *excerpt);

typedef struct shl_gpu_batch {
    shl_buffer *buffer;
    shl_finish_args args;        /* but for its work area */
    const shl_excerpt *excerpts; /* per job; they stay until the buffer is writable again */
    const atomic_bool *halted;   /* ends the waits, with SHL_ERR_CANCELLED */
    /* Must give a job whose picture nvJPEG failed on another origin, or fail. */
    shl_status (*redo)(void *context, size_t job, shl_error *error);
    void *context;
} shl_gpu_batch;

/* Takes the place of the device's `upload` for a batch with jobs to decode. Any thread. */
shl_status shl_gpu_decoder_upload(shl_gpu_decoder *decoder, shl_gpu_batch *batch, shl_error *error);

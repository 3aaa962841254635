/* All that one batch needs while nvJPEG decodes it: a stream, nvJPEG's state, and work areas.
 * One thread at a time may use a context, within a CUDA scope. */
#pragma once

#include "image/gpu/decoder.h"
#include "image/gpu/nvjpeg/library.h"
#include "image/gpu/nvjpeg/pool.h"

/* Planes as they are stored. Upsampling and colours are our kernel's job, and so are libjpeg's. */
#define SHL_NVJPEG_FORMAT NVJPEG_OUTPUT_UNCHANGED

typedef struct shl_nvjpeg_context {
    const shl_nvjpeg_library *library;
    const shl_gpu_decoder_setup *setup;
    pthread_mutex_t lock; /* for its users */
    cudaStream_t stream;
    void *idle; /* an event behind all of its work */
    uint8_t *work;

    shl_nvjpeg_pool device_pool, pinned_pool;
    nvjpegDevAllocatorV2_t device_allocator;
    nvjpegPinnedAllocatorV2_t pinned_allocator;
    nvjpegHandle_t handle;
    nvjpegJpegState_t state;

    /* The pictures that were added. */
    size_t count;
    size_t *jobs, *sizes;
    const unsigned char **streams;
    nvjpegImage_t *destinations;
    nvjpegDecodeParams_t *parameters;
    bool has_parts;
} shl_nvjpeg_context;

/* `context` starts as zeros. Close it also if this fails, which leaves it zeros again. */
shl_status shl_nvjpeg_open(shl_nvjpeg_context *context, const shl_nvjpeg_library *library,
                           const shl_gpu_decoder_setup *setup, nvjpegBackend_t backend,
                           shl_error *error);
void shl_nvjpeg_close(shl_nvjpeg_context *context);

void shl_nvjpeg_clear(shl_nvjpeg_context *context);
nvjpegStatus_t shl_nvjpeg_add(shl_nvjpeg_context *context, size_t job, const shl_excerpt *excerpt);

/* Waits until the context's work is done. `halted` may be NULL. */
shl_status shl_nvjpeg_await(shl_nvjpeg_context *context, const atomic_bool *halted,
                            shl_error *error);

/* Starts on `count` of the pictures, on a context whose work is done. `*verdict` is nvJPEG's, on
 * all of them together; the status tells of other failures. */
shl_status shl_nvjpeg_decode(shl_nvjpeg_context *context, size_t first, size_t count,
                             nvjpegStatus_t *verdict, shl_error *error);

/* Makes parameters for the context's handle, and sets the part to decode. */
nvjpegStatus_t shl_nvjpeg_make_parameters(const shl_nvjpeg_context *context,
                                          nvjpegDecodeParams_t *parameters);
nvjpegStatus_t shl_nvjpeg_set_part(const shl_nvjpeg_context *context,
                                   nvjpegDecodeParams_t parameters, shl_crop part);

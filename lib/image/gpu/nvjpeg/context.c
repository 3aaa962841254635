/* nvJPEG's batched calls. */
#include "image/gpu/nvjpeg/context.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"

nvjpegStatus_t shl_nvjpeg_make_parameters(const shl_nvjpeg_context *context,
                                          nvjpegDecodeParams_t *parameters) {
    nvjpegStatus_t result = context->library->DecodeParamsCreate(context->handle, parameters);
    return SHL_NVJPEG_THEN(
        result, context->library->DecodeParamsSetOutputFormat(*parameters, SHL_NVJPEG_FORMAT));
}

nvjpegStatus_t shl_nvjpeg_set_part(const shl_nvjpeg_context *context,
                                   nvjpegDecodeParams_t parameters, shl_crop part) {
    if (part.width == 0)
        part = (shl_crop){0, 0, -1, -1};
    return context->library->DecodeParamsSetROI(parameters, part.x, part.y, part.width,
                                                part.height);
}

static shl_status start_nvjpeg(shl_nvjpeg_context *context, nvjpegBackend_t backend,
                               shl_error *error) {
    const shl_nvjpeg_library *nv = context->library;
    const shl_gpu_decoder_setup *setup = context->setup;
    context->device_allocator = (nvjpegDevAllocatorV2_t){
        shl_nvjpeg_pool_take, shl_nvjpeg_pool_give_back, &context->device_pool};
    context->pinned_allocator = (nvjpegPinnedAllocatorV2_t){
        shl_nvjpeg_pool_take, shl_nvjpeg_pool_give_back, &context->pinned_pool};
    nvjpegHandle_t handle;
    SHL_TRY(shl_nvjpeg_check(nv->CreateExV2(backend, &context->device_allocator,
                                            &context->pinned_allocator,
                                            NVJPEG_FLAGS_BITSTREAM_STRICT, &handle),
                             "start", error));
    context->handle = handle;
    nvjpegStatus_t result = nv->JpegStateCreate(handle, &context->state);
    for (size_t i = 0; i < setup->jobs; i++)
        SHL_NVJPEG_THEN(result, shl_nvjpeg_make_parameters(context, &context->parameters[i]));
    /* Only a hint, so a refusal is no failure. */
    if (result == NVJPEG_STATUS_SUCCESS && backend == NVJPEG_BACKEND_HARDWARE &&
        nv->DecodeBatchedPreAllocate(handle, context->state, (int)setup->jobs,
                                     setup->limits.room.width, setup->limits.room.height,
                                     NVJPEG_CSS_444,
                                     SHL_NVJPEG_FORMAT) == NVJPEG_STATUS_ALLOCATOR_FAILURE)
        result = NVJPEG_STATUS_ALLOCATOR_FAILURE;
    return shl_nvjpeg_check(result, "prepare", error);
}

shl_status shl_nvjpeg_open(shl_nvjpeg_context *context, const shl_nvjpeg_library *library,
                           const shl_gpu_decoder_setup *setup, nvjpegBackend_t backend,
                           shl_error *error) {
    *context = (shl_nvjpeg_context){
        library,
        setup,
        PTHREAD_MUTEX_INITIALIZER,
        .jobs = calloc(setup->jobs, sizeof(size_t)),
        .sizes = calloc(setup->jobs, sizeof(size_t)),
        .streams = calloc(setup->jobs, sizeof(unsigned char *)),
        .destinations = calloc(setup->jobs, sizeof(nvjpegImage_t)),
        .parameters = calloc(setup->jobs, sizeof(nvjpegDecodeParams_t)),
    };
    shl_nvjpeg_pool_init(&context->device_pool, false);
    shl_nvjpeg_pool_init(&context->pinned_pool, true);
    if (!context->jobs || !context->sizes || !context->streams || !context->destinations ||
        !context->parameters)
        return SHL_FAIL_MEMORY(error);
    cudaError_t result = cudaStreamCreateWithFlags(&context->stream, cudaStreamNonBlocking);
    SHL_CUDA_THEN(result, shl_cuda_create_event(&context->idle));
    SHL_CUDA_THEN(result, cudaMalloc((void **)&context->work,
                                     shl_mul_saturated(setup->jobs, setup->work_layout.size)));
    SHL_TRY(shl_cuda_check(result, "allocate for decoding (try a smaller batch or --gpu-max-side)",
                           error));
    return start_nvjpeg(context, backend, error);
}

void shl_nvjpeg_close(shl_nvjpeg_context *context) {
    if (!context->library)
        return;
    if (context->idle) {
        cudaEventSynchronize(context->idle);
        cudaEventDestroy(context->idle);
    }
    for (size_t i = 0; context->parameters && i < context->setup->jobs && context->parameters[i];
         i++)
        context->library->DecodeParamsDestroy(context->parameters[i]);
    if (context->state)
        context->library->JpegStateDestroy(context->state);
    if (context->handle)
        context->library->Destroy(context->handle);
    shl_nvjpeg_pool_free(&context->device_pool);
    shl_nvjpeg_pool_free(&context->pinned_pool);
    if (context->work)
        cudaFree(context->work);
    if (context->stream)
        cudaStreamDestroy(context->stream);
    free(context->jobs);
    free(context->sizes);
    free(context->streams);
    free(context->destinations);
    free(context->parameters);
    pthread_mutex_destroy(&context->lock);
    *context = (shl_nvjpeg_context){0};
}

void shl_nvjpeg_clear(shl_nvjpeg_context *context) {
    context->count = 0;
    context->has_parts = false;
}

nvjpegStatus_t shl_nvjpeg_add(shl_nvjpeg_context *context, size_t job, const shl_excerpt *excerpt) {
    const shl_work_layout *layout = &context->setup->work_layout;
    size_t i = context->count++;
    context->jobs[i] = job;
    context->streams[i] = excerpt->data;
    context->sizes[i] = excerpt->size;
    for (size_t c = 0; c < 3; c++) {
        context->destinations[i].channel[c] =
            context->work + job * layout->size + c * layout->plane_size;
        context->destinations[i].pitch[c] = (size_t)layout->pitch;
    }
    context->has_parts |= excerpt->part.width > 0;
    return shl_nvjpeg_set_part(context, context->parameters[i], excerpt->part);
}

/* Polls, because the work may lie behind a trainer's stream that is stuck. */
shl_status shl_nvjpeg_await(shl_nvjpeg_context *context, const atomic_bool *halted,
                            shl_error *error) {
    for (double start = shl_now();; shl_pause_since(start)) {
        cudaError_t result = cudaEventQuery(context->idle);
        if (result == cudaSuccess)
            break;
        if (result != cudaErrorNotReady)
            return shl_cuda_check(result, "decode pictures", error);
        if (halted && *halted)
            return SHL_FAIL(error, SHL_ERR_CANCELLED, "cancelled");
    }
    shl_nvjpeg_pool_reclaim(&context->device_pool);
    shl_nvjpeg_pool_reclaim(&context->pinned_pool);
    return SHL_OK;
}

shl_status shl_nvjpeg_decode(shl_nvjpeg_context *context, size_t first, size_t count,
                             nvjpegStatus_t *verdict, shl_error *error) {
    const shl_nvjpeg_library *nv = context->library;
    /* Initialising sets the batch's size, and also resets a state after a failure. */
    *verdict = nv->DecodeBatchedInitialize(context->handle, context->state, (int)count, 1,
                                           SHL_NVJPEG_FORMAT);
    if (context->has_parts)
        SHL_NVJPEG_THEN(
            *verdict, nv->DecodeBatchedEx(context->handle, context->state, context->streams + first,
                                          context->sizes + first, context->destinations + first,
                                          context->parameters + first, context->stream));
    else
        SHL_NVJPEG_THEN(*verdict,
                        nv->DecodeBatched(context->handle, context->state, context->streams + first,
                                          context->sizes + first, context->destinations + first,
                                          context->stream));
    return shl_cuda_check(cudaEventRecord(context->idle, context->stream), "decode pictures",
                          error);
}

/* The GPU decoder. Batches take turns on two contexts, so that one is submitted while the other is
 * decoded. A context decodes on a stream of its own, while the device's stream copies the batch. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "device/nvtx.h"
#include "image/gpu/finisher.h"
#include "image/gpu/nvjpeg/warm_up.h"

enum {
    CONTEXTS = 2,
    /* The CUDA back end decodes fewer on the calling thread, one by one (nvjpeg.h). */
    FEWEST_WITHOUT_ENGINE = 51
};

/* What a worker needs to ask nvJPEG about a picture. */
typedef struct screen {
    nvjpegJpegStream_t header;
    nvjpegDecodeParams_t parameters;
} screen;

struct shl_gpu_decoder {
    shl_nvjpeg_library library;
    shl_gpu_decoder_setup setup;
    shl_nvjpeg_context contexts[CONTEXTS];
    atomic_uint turn;
    screen screens[]; /* per worker, with the first context's handle */
};

static shl_status open_contexts(shl_gpu_decoder *d, nvjpegBackend_t backend,
                                const shl_bytes *picture, shl_error *error) {
    for (shl_nvjpeg_context *context = d->contexts; context < d->contexts + CONTEXTS; context++) {
        SHL_TRY(shl_nvjpeg_open(context, &d->library, &d->setup, backend, error));
        SHL_TRY(shl_warm_up(context, picture, &d->setup.limits.takes_regions, error));
    }
    return SHL_OK;
}

static void close_contexts(shl_gpu_decoder *d) {
    for (int i = 0; i < CONTEXTS; i++)
        shl_nvjpeg_close(&d->contexts[i]);
}

static void explain_lack_of_engine(const shl_gpu_decoder *d, bool was_tried, shl_error *reason) {
    void *driver_part = was_tried ? dlopen("libnvcuvid.so.1", RTLD_LAZY | RTLD_LOCAL) : NULL;
    if (driver_part)
        dlclose(driver_part);
    else if (was_tried)
        shl_error_append(reason,
                         "; an engine needs the driver's libnvcuvid.so.1, which is missing");
    if (d->setup.fewest > 1)
        shl_error_append(reason, "; without one, the GPU decodes only %zu or more at a time",
                         d->setup.fewest);
}

/* The engine may be absent, or hidden from a container, and nvJPEG reports that in several ways. */
static shl_status choose_backend(shl_gpu_decoder *d, const shl_bytes *picture, const char **name,
                                 shl_error *error) {
    const char *forced = getenv("SHARDLINE_NVJPEG"), *fewest = getenv("SHARDLINE_NVJPEG_FEWEST");
    bool is_forced = forced && strcmp(forced, "cuda") == 0;
    *name = "nvjpeg-hardware";
    shl_status status = is_forced ? SHL_FAIL(error, SHL_ERR_DEVICE, "as SHARDLINE_NVJPEG asks")
                                  : open_contexts(d, NVJPEG_BACKEND_HARDWARE, picture, error);
    if (status != SHL_ERR_DEVICE)
        return status;
    close_contexts(d);
    *name = "nvjpeg-cuda";
    d->setup.fewest = fewest ? strtoul(fewest, NULL, 10) : FEWEST_WITHOUT_ENGINE;
    explain_lack_of_engine(d, !is_forced, error);
    return open_contexts(d, NVJPEG_BACKEND_GPU_HYBRID, picture, error);
}

static shl_status start(shl_gpu_decoder *d, const char **name, shl_error *error) {
    shl_bytes picture = {0};
    shl_status status = shl_warm_up_picture(&d->setup.limits, &picture, error);
    if (status == SHL_OK)
        status = choose_backend(d, &picture, name, error);
    shl_bytes_free(&picture);
    SHL_TRY(status);
    nvjpegStatus_t result = NVJPEG_STATUS_SUCCESS;
    for (screen *s = d->screens; s < d->screens + d->setup.workers; s++) {
        SHL_NVJPEG_THEN(result, d->library.JpegStreamCreate(d->contexts->handle, &s->header));
        SHL_NVJPEG_THEN(result, shl_nvjpeg_make_parameters(d->contexts, &s->parameters));
    }
    return shl_nvjpeg_check(result, "prepare", error);
}

shl_status shl_gpu_decoder_open(shl_gpu_decoder_setup *setup, shl_gpu_decoder **decoder,
                                const char **name, shl_error *error) {
    shl_gpu_decoder *d = *decoder = calloc(1, sizeof *d + (size_t)setup->workers * sizeof(screen));
    if (!d)
        return SHL_FAIL_MEMORY(error);
    d->setup = *setup;
    SHL_TRY(shl_nvjpeg_library_load(&d->library, error));
    shl_cuda_scope scope;
    shl_status status = shl_cuda_check(shl_cuda_enter(&scope, setup->device), "start", error);
    if (status == SHL_OK)
        status = start(d, name, error);
    shl_cuda_leave(&scope, cudaSuccess, "", NULL);
    *setup = d->setup;
    return status;
}

void shl_gpu_decoder_close(shl_gpu_decoder *d) {
    if (!d)
        return;
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, d->setup.device);
    for (screen *s = d->screens; s < d->screens + d->setup.workers; s++) {
        if (s->header)
            d->library.JpegStreamDestroy(s->header);
        if (s->parameters)
            d->library.DecodeParamsDestroy(s->parameters);
    }
    close_contexts(d);
    shl_cuda_leave(&scope, result, "free the decoder", NULL);
    free(d);
}

static bool is_supported(const shl_gpu_decoder *d, const screen *s, const shl_excerpt *excerpt) {
    const shl_nvjpeg_library *nv = &d->library;
    nvjpegHandle_t handle = d->contexts->handle;
    int objection = -1;
    nvjpegStatus_t result =
        nv->JpegStreamParseHeader(handle, excerpt->data, excerpt->size, s->header);
    if (excerpt->part.width > 0) {
        SHL_NVJPEG_THEN(result, shl_nvjpeg_set_part(d->contexts, s->parameters, excerpt->part));
        SHL_NVJPEG_THEN(result,
                        nv->DecodeBatchedSupportedEx(handle, s->header, s->parameters, &objection));
    } else {
        SHL_NVJPEG_THEN(result, nv->DecodeBatchedSupported(handle, s->header, &objection));
    }
    return result == NVJPEG_STATUS_SUCCESS && objection == 0;
}

bool shl_gpu_decoder_accepts(shl_gpu_decoder *d, int worker, const shl_excerpt *excerpt) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, d->setup.device);
    bool accepts = result == cudaSuccess && is_supported(d, &d->screens[worker], excerpt);
    shl_cuda_leave(&scope, result, "", NULL);
    return accepts;
}

static shl_status gather(shl_nvjpeg_context *context, const shl_gpu_batch *batch,
                         shl_error *error) {
    nvjpegStatus_t result = NVJPEG_STATUS_SUCCESS;
    shl_nvjpeg_clear(context);
    for (size_t job = 0; job < context->setup->jobs; job++)
        if (batch->jobs[job].origin == SHL_CANVAS_DECODED)
            SHL_NVJPEG_THEN(result, shl_nvjpeg_add(context, job, &batch->excerpts[job]));
    return shl_nvjpeg_check(result, "choose a region", error);
}

/* One verdict covers all pictures of a call, so a failed call is repeated on half of them, until
 * the one at fault is alone. A GPU that has itself failed shows in the next wait.
 *
 * The waits are on the host. nvJPEG's state must be idle, and its hardware back end writes the
 * planes as soon as it is called, ahead of any earlier kernel that reads them. */
static shl_status decode(shl_nvjpeg_context *context, const shl_gpu_batch *batch,
                         shl_error *error) {
    SHL_TRY(shl_nvjpeg_await(context, batch->halted, error));
    SHL_TRY(gather(context, batch, error));
    if (context->count < context->setup->fewest) {
        for (size_t i = 0; i < context->count; i++)
            batch->jobs[context->jobs[i]].origin = SHL_CANVAS_FAILED;
        return SHL_OK;
    }
    for (size_t done = 0, span = context->count; done < context->count;) {
        span = SHL_MIN(span, context->count - done);
        nvjpegStatus_t verdict;
        SHL_TRY(shl_nvjpeg_decode(context, done, span, &verdict, error));
        bool succeeded = verdict == NVJPEG_STATUS_SUCCESS;
        /* For our own work alone, so not for long. */
        if (!succeeded || done + span < context->count)
            SHL_TRY(shl_nvjpeg_await(context, NULL, error));
        if (succeeded) {
            done += span;
            span *= 2;
        } else if (span > 1) {
            span /= 2;
        } else {
            batch->jobs[context->jobs[done++]].origin = SHL_CANVAS_FAILED;
        }
    }
    return SHL_OK;
}

shl_status shl_gpu_decoding_start(shl_gpu_decoder *d, const shl_gpu_batch *batch,
                                  shl_gpu_decoding **decoding, shl_error *error) {
    shl_nvjpeg_context *context = *decoding =
        &d->contexts[atomic_fetch_add(&d->turn, 1) % CONTEXTS];
    pthread_mutex_lock(&context->lock);
    shl_nvtx_push("shardline: nvJPEG");
    shl_cuda_scope scope;
    shl_status status = shl_cuda_check(shl_cuda_enter(&scope, d->setup.device), "decode", error);
    if (status == SHL_OK)
        status = decode(context, batch, error);
    shl_cuda_leave(&scope, cudaSuccess, "", NULL);
    shl_nvtx_pop();
    return status;
}

/* The context is idle only once the kernel has read its planes. */
static shl_status finish(shl_nvjpeg_context *context, const shl_device *device,
                         shl_finish_args args, shl_error *error) {
    args.work = context->work;
    args.work_layout = context->setup->work_layout;
    SHL_TRY(shl_finisher_launch(device, args, error));
    return shl_cuda_check(cudaEventRecord(context->idle, device->stream), "decode pictures", error);
}

/* The wait is needed without a kernel too: until then, nvJPEG may read the batch's excerpts. */
shl_status shl_gpu_decoding_end(shl_gpu_decoding *context, const shl_device *device,
                                const shl_finish_args *args, shl_error *error) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result, cudaStreamWaitEvent(device->stream, context->idle, 0));
    shl_status status = shl_cuda_check(result, "decode pictures", error);
    if (status == SHL_OK && args)
        status = finish(context, device, *args, error);
    shl_cuda_leave(&scope, cudaSuccess, "", NULL);
    pthread_mutex_unlock(&context->lock);
    return status;
}

/* The nvJPEG stand-in: batches. It judges one when called, and decodes it again, from the caller's
 * bytes, when the stream gets there. Like the real engine, its own touches the planes at once. */
#include <stdlib.h>
#include <string.h>

#include "nvjpeg_objects.h"

typedef struct item {
    const uint8_t *data;
    size_t size;
    nvjpegImage_t destination;
    struct nvjpegDecodeParams part;
} item;

typedef struct batch {
    nvjpegJpegState_t state;
    int count;
    item items[];
} batch;

static bool grow(standin_buffer *buffer, size_t size, tDevMallocV2 take, tDevFreeV2 give_back,
                 void *context) {
    if (size <= buffer->size)
        return true;
    if (buffer->memory)
        give_back(context, buffer->memory, buffer->size, NULL);
    *buffer = (standin_buffer){0};
    if (take(context, &buffer->memory, size, NULL) != 0)
        return false;
    buffer->size = size;
    return true;
}

static nvjpegStatus_t make_room(nvjpegJpegState_t s, size_t pixels, size_t bytes) {
    const nvjpegDevAllocatorV2_t *d = &s->handle->on_device;
    const nvjpegPinnedAllocatorV2_t *p = &s->handle->pinned;
    pixels *= standin_nvjpeg_mood.appetite;
    return grow(&s->on_device, pixels, d->dev_malloc, d->dev_free, d->dev_ctx) &&
                   grow(&s->pinned, bytes, p->pinned_malloc, p->pinned_free, p->pinned_ctx)
               ? NVJPEG_STATUS_SUCCESS
               : NVJPEG_STATUS_ALLOCATOR_FAILURE;
}

nvjpegStatus_t nvjpegDecodeBatchedPreAllocate(nvjpegHandle_t handle, nvjpegJpegState_t state,
                                              int batch_size, int width, int height,
                                              nvjpegChromaSubsampling_t subsampling,
                                              nvjpegOutputFormat_t format) {
    standin_check_idle(state);
    if (!handle->is_hardware)
        return NVJPEG_STATUS_IMPLEMENTATION_NOT_SUPPORTED;
    return make_room(state, (size_t)batch_size * (size_t)width * (size_t)height, 0);
}

nvjpegStatus_t nvjpegDecodeBatchedInitialize(nvjpegHandle_t handle, nvjpegJpegState_t state,
                                             int batch_size, int max_cpu_threads,
                                             nvjpegOutputFormat_t format) {
    standin_check_idle(state);
    if (state->handle != handle || batch_size < 1 || format != NVJPEG_OUTPUT_UNCHANGED)
        standin_violation("a batch is initialised wrongly");
    state->batch_size = batch_size;
    return NVJPEG_STATUS_SUCCESS;
}

/* Without planes in the picture, it writes poison. */
static void write_planes(const item *it, const standin_picture *p) {
    struct nvjpegDecodeParams part = it->part;
    if (part.width <= 0)
        part = (struct nvjpegDecodeParams){NULL, 0, 0, p->width, p->height};
    for (int c = 0; c < p->count; c++) {
        int h = c ? p->h : 1, v = c ? p->v : 1;
        size_t width = (size_t)((part.width + h - 1) / h), pitch = it->destination.pitch[c];
        if (width > pitch)
            standin_violation("a plane's pitch is less than its width");
        uint8_t *to = standin_resolve(it->destination.channel[c]);
        for (int y = 0; y < (part.height + v - 1) / v; y++, to += pitch)
            if (p->planes[c])
                memcpy(to, p->planes[c] + (size_t)(part.y / v + y) * p->pitch + part.x / h, width);
            else
                memset(to, STANDIN_POISON, width);
    }
}

static void finish(void *argument) {
    batch *b = argument;
    standin_delay();
    for (item *it = b->items; it < b->items + b->count; it++) {
        standin_picture picture;
        if (!standin_read_picture(&picture, it->data, it->size, false))
            standin_violation("a picture's bytes changed before its batch was done");
        write_planes(it, &picture);
        standin_free_picture(&picture);
    }
    const standin_buffer *own[] = {&b->state->on_device, &b->state->pinned};
    for (size_t i = 0; i < 2; i++)
        if (own[i]->memory)
            memset(standin_resolve(own[i]->memory), STANDIN_POISON, own[i]->size);
    b->state->busy = false;
    free(b);
}

static nvjpegStatus_t judge(nvjpegHandle_t handle, item *it, size_t *pixels) {
    standin_picture p;
    size_t every = standin_nvjpeg_mood.fails_every;
    bool is_sound = standin_read_picture(&p, it->data, it->size, false);
    standin_free_picture(&p);
    memset(p.planes, 0, sizeof p.planes);
    if (!is_sound || (every && it->size % every == 0))
        return NVJPEG_STATUS_BAD_JPEG;
    if (!standin_supports(handle, &p, &it->part))
        standin_violation("a batch holds a picture that was not screened");
    if (handle->is_hardware)
        write_planes(it, &p);
    *pixels += (size_t)p.width * (size_t)p.height;
    return NVJPEG_STATUS_SUCCESS;
}

/* A batch that fails has still set to work on the pictures before the one at fault. */
nvjpegStatus_t nvjpegDecodeBatchedEx(nvjpegHandle_t handle, nvjpegJpegState_t state,
                                     const unsigned char *const *data, const size_t *lengths,
                                     nvjpegImage_t *destinations, nvjpegDecodeParams_t *parameters,
                                     cudaStream_t stream) {
    standin_check_idle(state);
    if (state->batch_size == 0)
        standin_violation("a batch is decoded on a state that is not initialised, or has failed");
    if (parameters && !handle->is_hardware)
        return NVJPEG_STATUS_IMPLEMENTATION_NOT_SUPPORTED;
    batch *b = calloc(1, sizeof *b + (size_t)state->batch_size * sizeof(item));
    b->state = state;
    int fault = handle->is_hardware ? standin_setting("STANDIN_JPEG_FAULT", 0) : 0;
    size_t pixels = 0, bytes = 0;
    nvjpegStatus_t result = NVJPEG_STATUS_SUCCESS;
    for (int i = 0; i < state->batch_size && result == NVJPEG_STATUS_SUCCESS; i++) {
        b->items[i] = (item){data[i], lengths[i], destinations[i]};
        if (parameters && fault != 1)
            b->items[i].part = *parameters[i];
        result = judge(handle, &b->items[i], &pixels);
        b->count += result == NVJPEG_STATUS_SUCCESS && fault != 2;
        bytes += lengths[i];
    }
    if (result == NVJPEG_STATUS_SUCCESS)
        result = make_room(state, pixels, bytes);
    if (result != NVJPEG_STATUS_SUCCESS)
        state->batch_size = 0;
    if (!handle->is_hardware && b->count <= 50)
        standin_counts()->jpegs_on_host += (size_t)b->count;
    standin_counts()->jpeg_batches++;
    standin_counts()->jpeg_pixels += pixels;
    state->busy = true;
    standin_launch(stream, finish, b);
    return result;
}

nvjpegStatus_t nvjpegDecodeBatched(nvjpegHandle_t handle, nvjpegJpegState_t state,
                                   const unsigned char *const *data, const size_t *lengths,
                                   nvjpegImage_t *destinations, cudaStream_t stream) {
    return nvjpegDecodeBatchedEx(handle, state, data, lengths, destinations, NULL, stream);
}

/* The consumer copies every batch out on its stream, and they are compared at the end. */
#include "compare.h"

#include "base/clock.h"

enum {
    LOG_BYTES = 8 << 20
};

static void sleep_for(void *seconds) {
    shl_sleep(*(const double *)seconds);
}

void delay_stream(cudaStream_t stream, const double *seconds) {
    CUDA(cudaLaunchHostFunc(stream, sleep_for, (void *)seconds));
}

static const shl_batch *take(shl_loader *loader, void *stream, comparison how) {
    const shl_batch *batch;
    const shl_loader_info *info = shl_loader_get_info(loader);
    shl_status status = shl_loader_next(loader, stream, &batch, &error);
    if (status == SHL_END && how.halves_size)
        OK(shl_loader_set_size(loader, info->width / 2 + 1, info->height / 2 + 1, &error));
    if (status == SHL_END)
        status = shl_loader_next(loader, stream, &batch, &error);
    OK(status);
    return batch;
}

typedef struct array {
    const char *name;
    const void *data;
    size_t size;
    bool is_picture;
} array;

/* All that a batch has on its device, ending in an array without a name. */
static void list_arrays(const shl_batch *batch, array *list) {
    *list++ = (array){"ids", batch->device_ids, batch->rows * sizeof(uint64_t)};
    *list++ = (array){"valid", batch->device_valid, batch->rows};
    for (size_t f = 0; f < batch->field_count; f++) {
        const shl_tensor *t = batch->fields[f];
        *list++ = (array){t->name, t->data, t->size, t->crops != NULL};
        if (t->lengths)
            *list++ = (array){"lengths", t->device_lengths, batch->rows * sizeof(uint64_t)};
        if (t->crops) {
            *list++ = (array){"crops", t->device_crops, batch->rows * sizeof(shl_crop)};
            *list++ = (array){"flips", t->device_flips, batch->rows};
        }
    }
    list->name = NULL;
}

static totals consume(shl_loader *loader, comparison how, uint8_t *log) {
    totals sum = {0};
    cudaStream_t stream;
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    if (how.when_open)
        how.when_open(loader);
    size_t used = 0;
    for (int step = 0; step < how.steps; step++) {
        const shl_batch *batch = take(loader, stream, how);
        if (how.step_seconds > 0)
            delay_stream(stream, &how.step_seconds);
        array arrays[32];
        list_arrays(batch, arrays);
        for (array *a = arrays; a->name; used += a++->size) {
            CHECK(used + a->size <= LOG_BYTES);
            CUDA(cudaMemcpyAsync(log + used, a->data, a->size, cudaMemcpyDeviceToHost, stream));
        }
        sum.samples += batch->count;
        sum.gpu_decoded += batch->gpu_decoded;
        sum.skipped += batch->skipped;
        OK(shl_batch_release(batch, stream, &error));
    }
    shl_loader_close(loader); /* must wait for the steps that still read its memory */
    CUDA(cudaStreamSynchronize(stream));
    CUDA(cudaStreamDestroy(stream));
    return sum;
}

static int compare_log(shl_loader *reference, comparison how, const uint8_t *log) {
    int largest = 0;
    for (int step = 0; step < how.steps; step++) {
        const shl_batch *batch = take(reference, NULL, how);
        array arrays[32];
        list_arrays(batch, arrays);
        for (array *a = arrays; a->name; log += a++->size)
            for (size_t i = 0; i < a->size; i++) {
                int difference = abs(log[i] - ((const uint8_t *)a->data)[i]);
                largest = SHL_MAX(largest, difference);
                if (difference > (a->is_picture ? how.tolerance : 0))
                    ck_abort_msg("step %d, %s: byte %zu of %zu is off by %d", step, a->name, i,
                                 a->size, difference);
            }
        OK(shl_batch_release(batch, NULL, &error));
    }
    return largest;
}

totals compare_with_cpu(shl_dataset *dataset, const shl_loader_options *options, comparison how) {
    uint8_t *log;
    CUDA(cudaHostAlloc((void **)&log, LOG_BYTES, cudaHostAllocDefault));
    shl_loader_options o = *options;
    o.device = SHL_DEVICE_CUDA;
    shl_loader *loader;
    OK(shl_loader_open(dataset, &o, &loader, &error));
    totals sum = consume(loader, how, log);

    o.device = SHL_DEVICE_CPU;
    o.decode = SHL_DECODE_CPU;
    o.workers = 0;
    OK(shl_loader_open(dataset, &o, &loader, &error));
    sum.largest_error = compare_log(loader, how, log);
    shl_loader_close(loader);
    CUDA(cudaFreeHost(log));
    return sum;
}

shl_dataset *make_photos(int count, int max_side, photo_style style, bool tiles) {
    static const shl_field fields[] = {{sizeof(shl_field), "image", SHL_FIELD_IMAGE},
                                       {sizeof(shl_field), "label", SHL_FIELD_TENSOR, SHL_I64}};
    shl_writer_options options = numbers_options(1 << 30);
    options.fields = fields;
    options.field_count = 2;
    options.tiles = tiles;
    options.overwrite = 1;
    shl_writer *writer;
    OK(shl_writer_open("photos", &options, &writer, &error));
    shl_random random = {(uint64_t)(count + max_side), 0};
    for (int64_t i = 0; i < count; i++) {
        picture_kind kind = draw_kind(&random, max_side);
        if (style == ORDINARY)
            kind = (picture_kind){draw(&random, max_side / 2, max_side),
                                  draw(&random, max_side / 2, max_side),
                                  YCBCR,
                                  1 + (i % 3 > 0),
                                  1 + (i % 3 > 1),
                                  85};
        kind.flat = style == FLAT_PATCHES;
        kind.quality = kind.flat ? 100 : kind.quality;
        shl_bytes file = make_picture(kind, (uint64_t)i);
        OK(shl_writer_append(writer, NULL, (shl_value[]){{file.data, file.size}, {&i, 8}}, &error));
        shl_bytes_free(&file);
    }
    OK(shl_writer_commit(writer, &error));
    shl_writer_close(writer);
    shl_dataset *dataset;
    OK(shl_dataset_open("photos", &dataset, &error));
    return dataset;
}

void photo_setup_init(photo_setup *p, uint64_t global_batch, int workers, shl_decode decode) {
    setup_init(&p->s, global_batch, workers);
    shl_image_options_init(&p->image, sizeof p->image, SHL_RECIPE_TRAIN);
    p->image.width = p->image.height = 24;
    p->image.exact_decode = 1; /* as on the GPU */
    p->s.loader.image = &p->image;
    p->s.loader.decode = decode;
}

capture begin_capture(void) {
    capture streams;
    CUDA(cudaStreamCreateWithFlags(&streams.capturing, cudaStreamNonBlocking));
    CUDA(cudaStreamCreateWithFlags(&streams.other, cudaStreamNonBlocking));
    CUDA(cudaStreamBeginCapture(streams.capturing, cudaStreamCaptureModeGlobal));
    return streams;
}

void end_capture(capture streams, shl_loader *loader) {
    cudaGraph_t graph;
    CUDA(cudaStreamEndCapture(streams.capturing, &graph));
    CUDA(cudaGraphDestroy(graph));
    shl_loader_close(loader);
    CUDA(cudaStreamDestroy(streams.capturing));
    CUDA(cudaStreamDestroy(streams.other));
}

/* Compares a loader on the GPU with one on the CPU. Like all in this folder, it uses CUDA's own
 * interface alone, and so runs both on a GPU and on the stand-ins. */
#pragma once

#include <cuda_runtime_api.h>

#include "pictures.h"

#define CUDA(call) ck_assert_msg((call) == cudaSuccess, "%s failed", #call)

typedef struct comparison {
    int steps;
    double step_seconds; /* that the consumer's stream spends before it reads each batch */
    int tolerance;       /* of u8 pictures' values */
    bool halves_size;    /* after each epoch */
    void (*when_open)(shl_loader *loader);
} comparison;

typedef struct totals {
    uint64_t samples, gpu_decoded, skipped;
    int largest_error;
} totals;

/* The host never waits for the consumer, so it runs as far ahead as the loader lets it. */
totals compare_with_cpu(shl_dataset *dataset, const shl_loader_options *options, comparison how);

/* Holds a stream up. `seconds` must stay until then. */
void delay_stream(cudaStream_t stream, const double *seconds);

/* A stream that captures a graph in CUDA's strictest mode, and one that does not. */
typedef struct capture {
    cudaStream_t capturing, other;
} capture;

capture begin_capture(void);

/* Fails if anything broke it. It closes the loader before its streams go. */
void end_capture(capture streams, shl_loader *loader);

typedef enum photo_style {
    ANY_KIND,     /* that draw_kind gives */
    FLAT_PATCHES, /* the same, in patches that every inverse DCT gives exactly */
    ORDINARY      /* baseline YCbCr, which every decoder takes */
} photo_style;

/* Fields "image" and "label". */
shl_dataset *make_photos(int count, int max_side, photo_style style, bool tiles);

/* Loader options for them. */
typedef struct photo_setup {
    setup s;
    shl_image_options image;
} photo_setup;

void photo_setup_init(photo_setup *p, uint64_t global_batch, int workers, shl_decode decode);

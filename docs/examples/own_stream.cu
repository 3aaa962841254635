/* Learns each class's mean colour on the GPU, and then tells pictures apart by it. Batches are used
 * on the program's own stream, and the host never waits for them.
 * Run it as: example_own_stream pictures.shards */
#include <cuda_runtime_api.h>
#include <shardline.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 32,
    AREA = SIDE * SIDE,
    CLASSES = 4,
    ROWS = 48
};

typedef struct model {
    float sums[CLASSES][3], counts[CLASSES];
    float right, seen;
} model;

typedef struct step {
    const float *pixels;
    const int64_t *labels;
    const uint8_t *valid;
    model *learnt;
    int is_test;
} step;

/* A thread for each row. */
static __global__ void look(step s) {
    unsigned row = threadIdx.x;
    if (!s.valid[row] || s.labels[row] >= CLASSES)
        return;
    float colour[3] = {0, 0, 0};
    for (unsigned i = 0; i < 3 * AREA; i++)
        colour[i / AREA] += s.pixels[row * 3 * AREA + i] / AREA;
    float grey = (colour[0] + colour[1] + colour[2]) / 3, least = 0;
    model *m = s.learnt;
    if (!s.is_test) {
        for (int c = 0; c < 3; c++)
            atomicAdd(&m->sums[s.labels[row]][c], colour[c] - grey);
        atomicAdd(&m->counts[s.labels[row]], 1.0F);
        return;
    }
    int best = 0;
    for (int k = 0; k < CLASSES; k++) {
        float distance = 0;
        for (int c = 0; c < 3; c++) {
            float apart = colour[c] - grey - m->sums[k][c] / m->counts[k];
            distance += apart * apart;
        }
        best = k == 0 || distance < least ? k : best;
        least = best == k ? distance : least;
    }
    atomicAdd(&m->right, best == s.labels[row] ? 1.0F : 0.0F);
    atomicAdd(&m->seen, 1.0F);
}

static shl_error error;

static int ok(shl_status status) {
    if (status == SHL_OK || status == SHL_END)
        return status == SHL_OK;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static void check(cudaError_t result) {
    if (result == cudaSuccess)
        return;
    fprintf(stderr, "%s\n", cudaGetErrorString(result));
    exit(1);
}

int main(int argc, char **argv) {
    shl_sampler_options sampler;
    shl_image_options image;
    shl_loader_options options;
    shl_sampler_options_init(&sampler, sizeof sampler);
    shl_image_options_init(&image, sizeof image, SHL_RECIPE_TRAIN);
    shl_loader_options_init(&options, sizeof options);
    sampler.batch = ROWS;
    image.width = image.height = SIDE;
    options.sampler = &sampler;
    options.image = &image;
    options.device = SHL_DEVICE_CUDA;
    shl_dataset *dataset;
    shl_loader *loader;
    ok(shl_dataset_open(argv[argc > 1], &dataset, &error));
    ok(shl_loader_open(dataset, &options, &loader, &error));

    static model result;
    void *learnt;
    cudaStream_t stream;
    check(cudaSetDevice(shl_loader_get_info(loader)->device_index));
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&learnt, sizeof result));
    check(cudaMemcpyAsync(learnt, &result, sizeof result, cudaMemcpyHostToDevice, stream));
    for (int epoch = 0; epoch < 2; epoch++) /* the second has other crops */
        for (const shl_batch *batch; ok(shl_loader_next(loader, stream, &batch, &error));) {
            step s = {(const float *)shl_batch_field(batch, "image")->data,
                      (const int64_t *)shl_batch_field(batch, "label")->data, batch->device_valid,
                      (model *)learnt, epoch};
            look<<<1, ROWS, 0, stream>>>(s);
            check(cudaGetLastError());
            ok(shl_batch_release(batch, stream, &error)); /* it is reused only after the kernel */
        }
    check(cudaMemcpyAsync(&result, learnt, sizeof result, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    printf("%.0f of %.0f right\n", result.right, result.seen);
    shl_loader_close(loader);
    shl_dataset_close(dataset);
    check(cudaFree(learnt));
    check(cudaStreamDestroy(stream));
    return 0;
}

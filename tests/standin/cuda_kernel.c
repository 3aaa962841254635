/* The CUDA stand-in: the product's own kernel, run block by block on a stream's thread. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "image/gpu/finish/finish.h"
#include "state.h"

typedef struct launch {
    shl_finish_args args;
    unsigned blocks;
} launch;

static atomic_bool loaded;

const void *shl_finish_kernel(void) {
    return &loaded;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
    standin_check_capture();
    loaded = true;
    return cudaSuccess;
}

static void run(void *argument) {
    launch *l = argument;
    standin_delay();
    l->args.buffer = standin_resolve(l->args.buffer);
    l->args.work = standin_resolve(l->args.work);
    shl_shared *shared = malloc(sizeof *shared);
    /* Evens backwards and then odds, so that no block can rely on another. */
    for (unsigned parity = 0; parity < 2; parity++)
        for (unsigned block = l->blocks; block-- > 0;)
            if (block % 2 == parity)
                shl_finish_block(&l->args, block, memset(shared, STANDIN_POISON, sizeof *shared));
    free(shared);
    free(l);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
    if (func != shl_finish_kernel() || !loaded)
        standin_violation("a kernel is loaded by its first launch, which may wait for the GPU");
    if (gridDim.x == 0 || gridDim.y * gridDim.z != 1 || blockDim.x != SHL_FINISH_THREADS ||
        blockDim.y * blockDim.z != 1)
        return cudaErrorInvalidConfiguration;
    launch *l = malloc(sizeof *l);
    *l = (launch){*(const shl_finish_args *)args[0], gridDim.x};
    standin_counts()->launches++;
    if (gridDim.x > standin_counts()->most_blocks)
        standin_counts()->most_blocks = gridDim.x;
    standin_launch(stream, run, l);
    return cudaSuccess;
}

/* The kernel's entry. The tests' stand-in runs the same body on the CPU. */
#include "image/gpu/finish/finish.h"

static __global__ void __launch_bounds__(SHL_FINISH_THREADS, 2)
    shardline_finish(shl_finish_args args) {
    __shared__ shl_shared shared;
    shl_finish_block(&args, blockIdx.x, &shared);
}

const void *shl_finish_kernel(void) {
    return (const void *)shardline_finish;
}

/* docs/examples/own_stream.cu on the stand-ins. Its launch has been rewritten as a call. */
#include <stdlib.h>

#include "standin.h"

#undef __global__
#define __global__ /* NOLINT(bugprone-reserved-identifier) */
#define atomicAdd(sum, value) (*(sum) += (value))

static _Thread_local struct { unsigned x; } threadIdx;

struct step;
static void launch(cudaStream_t stream, struct step s);

#include "own_stream.inc"

static void run_threads(void *argument) {
    const step *s = argument;
    for (threadIdx.x = 0; threadIdx.x < ROWS; threadIdx.x++)
        look((step){standin_resolve(s->pixels), standin_resolve(s->labels),
                    standin_resolve(s->valid), standin_resolve(s->learnt), s->is_test});
    free(argument);
}

static void launch(cudaStream_t stream, step s) {
    step *kept = malloc(sizeof s);
    *kept = s;
    standin_launch(stream, run_threads, kept);
}

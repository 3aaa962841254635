/* A block of threads, on a GPU or taking turns on a CPU.
 *
 * Code inside SHL_EACH is spread over the threads, between two barriers. Code outside it is run by
 * all of them alike: it may read memory, but not write it. */
#pragma once

#include "image/gpu/finish/launch.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is a name to declare */
#ifdef __CUDA_ARCH__
#define SHL_EACH(i, count)                                                         \
    for (bool once = (__syncthreads(), true); once; once = false, __syncthreads()) \
        for (unsigned i = threadIdx.x; i < (count); i += SHL_FINISH_THREADS)
#define SHL_COUNT_UP(counter) atomicAdd(counter, 1)
#else
/* The turns are scattered, so that a thread which relies on any other gives wrong pixels. */
#define SHL_EACH(i, count)                                                      \
    for (unsigned turn = 0; turn < SHL_FINISH_THREADS; turn++)                  \
        for (unsigned i = (turn * 197 + 300) % SHL_FINISH_THREADS; i < (count); \
             i += SHL_FINISH_THREADS)
#define SHL_COUNT_UP(counter) ((*(counter))++)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* The block's shared memory. */
typedef struct shl_shared {
    uint32_t strip[SHL_FINISH_MAX_SIDE]; /* rows of a region, a byte per channel */
    uint32_t counts[3][256];
    uint8_t tables[3][256];
    float offset;
} shl_shared;

SHL_ANYWHERE bool shl_finish_does(const shl_finish_args *p, shl_finish_phase phase) {
    return phase >= p->first_phase && phase <= p->last_phase;
}

typedef struct shl_stripe {
    unsigned first, count;
} shl_stripe;

/* A block's share of so many rows or pixels. */
SHL_ANYWHERE shl_stripe shl_stripe_of(const shl_finish_args *p, unsigned stripe, unsigned all) {
    unsigned length = (all + p->stripes - 1) / p->stripes, first = SHL_MIN(stripe * length, all);
    shl_stripe own = {first, SHL_MIN(length, all - first)};
    return own;
}

SHL_ANYWHERE unsigned shl_finish_area(const shl_finish_args *p) {
    return (unsigned)p->size.width * (unsigned)p->size.height;
}

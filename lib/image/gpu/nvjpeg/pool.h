/* Device or pinned memory for nvJPEG, which allocates whenever a batch needs more than the last.
 * The pool takes memory from CUDA until it is sealed, and gives none back before it is freed. */
#pragma once

#include <pthread.h>

#include "base/bytes.h"
#include "device/cuda_scope.h"

typedef struct shl_nvjpeg_pool {
    pthread_mutex_t lock; /* nvJPEG may call from threads of its own */
    bool pinned, sealed;
    shl_bytes pieces; /* those of one block of CUDA's follow each other, in order */
} shl_nvjpeg_pool;

/* All these are for use within a CUDA scope. */
void shl_nvjpeg_pool_init(shl_nvjpeg_pool *pool, bool pinned);
void shl_nvjpeg_pool_free(shl_nvjpeg_pool *pool);

/* nvJPEG's allocator functions: 0 is success. What is given back may still be in use. */
int shl_nvjpeg_pool_take(void *pool, void **memory, size_t size, cudaStream_t stream);
int shl_nvjpeg_pool_give_back(void *pool, void *memory, size_t size, cudaStream_t stream);

/* Once the GPU has finished all work so far: makes what was given back available. */
void shl_nvjpeg_pool_reclaim(shl_nvjpeg_pool *pool);

/* Adds a reserve. */
cudaError_t shl_nvjpeg_pool_seal(shl_nvjpeg_pool *pool);

/* Best fit, over a list of pieces that is short and seldom changes. */
#include "image/gpu/nvjpeg/pool.h"

#include <string.h>

#include "base/size.h"

enum {
    ALIGNMENT = 512,
    LEAST_RESERVE = 4 << 20
};

typedef enum piece_state {
    AVAILABLE,
    TAKEN,
    GIVEN_BACK
} piece_state;

typedef struct piece {
    uint8_t *memory;
    size_t size;
    piece_state state;
    bool starts_block;
} piece;

static piece *pieces_of(const shl_nvjpeg_pool *pool) {
    return (piece *)pool->pieces.data;
}

static size_t count_of(const shl_nvjpeg_pool *pool) {
    return pool->pieces.size / sizeof(piece);
}

void shl_nvjpeg_pool_init(shl_nvjpeg_pool *pool, bool pinned) {
    *pool = (shl_nvjpeg_pool){PTHREAD_MUTEX_INITIALIZER, pinned};
}

void shl_nvjpeg_pool_free(shl_nvjpeg_pool *pool) {
    for (size_t i = 0; i < count_of(pool); i++)
        if (pieces_of(pool)[i].starts_block)
            (pool->pinned ? cudaFreeHost : cudaFree)(pieces_of(pool)[i].memory);
    shl_bytes_free(&pool->pieces);
    pthread_mutex_destroy(&pool->lock);
}

static cudaError_t add_block(shl_nvjpeg_pool *pool, size_t size) {
    piece *p = shl_bytes_extend(&pool->pieces, sizeof *p);
    if (!p)
        return cudaErrorMemoryAllocation;
    *p = (piece){.size = size, .starts_block = true};
    cudaError_t result = pool->pinned
                             ? cudaHostAlloc((void **)&p->memory, size, cudaHostAllocPortable)
                             : cudaMalloc((void **)&p->memory, size);
    if (result != cudaSuccess) {
        cudaGetLastError(); /* or it would surface in the host's checks */
        pool->pieces.size -= sizeof *p;
    }
    return result;
}

static void *take(shl_nvjpeg_pool *pool, size_t size) {
    size_t count = count_of(pool), best = count;
    for (size_t i = 0; i < count; i++) {
        const piece *p = &pieces_of(pool)[i];
        if (p->state == AVAILABLE && p->size >= size &&
            (best == count || p->size < pieces_of(pool)[best].size))
            best = i;
    }
    if (best == count && (pool->sealed || add_block(pool, size) != cudaSuccess))
        return NULL;
    if (pieces_of(pool)[best].size > size && shl_bytes_extend(&pool->pieces, sizeof(piece))) {
        piece *p = &pieces_of(pool)[best];
        memmove(p + 1, p, (count - best) * sizeof *p);
        p[1] = (piece){p->memory + size, p->size - size};
        p->size = size;
    }
    pieces_of(pool)[best].state = TAKEN;
    return pieces_of(pool)[best].memory;
}

int shl_nvjpeg_pool_take(void *context, void **memory, size_t size, cudaStream_t stream) {
    shl_nvjpeg_pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    *memory = take(pool, shl_round_up(SHL_MAX(size, 1), ALIGNMENT));
    pthread_mutex_unlock(&pool->lock);
    return *memory ? 0 : cudaErrorMemoryAllocation;
}

int shl_nvjpeg_pool_give_back(void *context, void *memory, size_t size, cudaStream_t stream) {
    shl_nvjpeg_pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < count_of(pool); i++)
        if (pieces_of(pool)[i].memory == memory)
            pieces_of(pool)[i].state = GIVEN_BACK;
    pthread_mutex_unlock(&pool->lock);
    return 0;
}

void shl_nvjpeg_pool_reclaim(shl_nvjpeg_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    piece *pieces = pieces_of(pool);
    size_t kept = 0;
    for (size_t i = 0; i < count_of(pool); i++) {
        piece p = pieces[i];
        p.state = p.state == TAKEN ? TAKEN : AVAILABLE;
        if (!p.starts_block && p.state == AVAILABLE && pieces[kept - 1].state == AVAILABLE)
            pieces[kept - 1].size += p.size;
        else
            pieces[kept++] = p;
    }
    pool->pieces.size = kept * sizeof *pieces;
    pthread_mutex_unlock(&pool->lock);
}

cudaError_t shl_nvjpeg_pool_seal(shl_nvjpeg_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    size_t total = 0;
    for (size_t i = 0; i < count_of(pool); i++)
        total += pieces_of(pool)[i].size;
    cudaError_t result = add_block(pool, shl_round_up(total / 4 + LEAST_RESERVE, ALIGNMENT));
    pool->sealed = true;
    pthread_mutex_unlock(&pool->lock);
    return result;
}

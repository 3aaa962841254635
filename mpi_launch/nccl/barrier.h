/* One rank's end of the NCCL barrier. It knows nothing of MPI. */
#pragma once

#include "base/bytes.h"
#include "shardline.h"

typedef struct shl_nccl shl_nccl;

/* Loads NCCL; SHL_ERR_UNSUPPORTED if it is not to be had. With a `borrowed` communicator of
 * `world` ranks the barrier is then ready; otherwise connect it. Close it also on failure. */
shl_status shl_nccl_open(int device, void *borrowed, int world, shl_nccl **nccl, shl_error *error);

/* Of the library that would be loaded: 10000 * major + 100 * minor + patch. */
shl_status shl_nccl_version(int *version, shl_error *error);

/* Tells the GPUs of one node apart, however each process numbers them. */
uint64_t shl_nccl_gpu(const shl_nccl *nccl);

/* Called between polls while connecting. A failure ends that. */
typedef shl_status (*shl_nccl_watch)(void *context, shl_error *error);

/* One rank makes the id, and all connect with it. Abort it unless all ranks have succeeded. */
shl_status shl_nccl_make_id(shl_nccl *nccl, shl_bytes *id, shl_error *error);
shl_status shl_nccl_connect(shl_nccl *nccl, shl_value id, int world, int rank, double timeout,
                            shl_nccl_watch watch, void *context, shl_error *error);
void shl_nccl_abort(shl_nccl *nccl);

/* Refuses one that is capturing a graph. */
shl_status shl_nccl_check_stream(const shl_nccl *nccl, void *stream, shl_error *error);

/* All-reduces one word behind the work on `stream`, and waits for it. It fails
 * with SHL_ERR_COMM or SHL_ERR_TIMEOUT, and then aborts a communicator that is not borrowed, where
 * that is safe. */
shl_status shl_nccl_barrier(shl_nccl *nccl, void *stream, double timeout, shl_error *error);

void shl_nccl_close(shl_nccl *nccl, double timeout);

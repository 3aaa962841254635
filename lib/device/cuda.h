/* What the GPU decoder uses of the CUDA back end. */
#pragma once

#include "device/cuda_scope.h"
#include "device/device.h"

/* Within a scope. An event on which a waiting thread sleeps. */
cudaError_t shl_cuda_create_event(void **event);

/* Within a scope. The back end's `upload`, on any stream. */
cudaError_t shl_cuda_upload(shl_buffer *buffer, const shl_finish_args *args, cudaStream_t stream);

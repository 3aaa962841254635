/* Calling the CUDA runtime as a guest: on our device, beside a host that may be capturing a graph,
 * and leaving the thread as it was. */
#pragma once

#include <cuda_runtime_api.h>

#include "shardline.h"

typedef struct shl_cuda_scope {
    int previous_device; /* -1: nothing to restore */
    enum cudaStreamCaptureMode previous_mode;
} shl_cuda_scope;

/* Leave the scope even if entering it failed. */
cudaError_t shl_cuda_enter(shl_cuda_scope *scope, int device);

/* Turns the result of calls into a status. `action` completes "cannot ...". */
shl_status shl_cuda_check(cudaError_t result, const char *action, shl_error *error);

/* Checks the result of the calls in the scope in that way. */
shl_status shl_cuda_leave(shl_cuda_scope *scope, cudaError_t result, const char *action,
                          shl_error *error);

/* Comes before any use of the caller's stream. Waiting for our event would end its capture, and
 * recording one would draw our work into it. Asking does neither. */
cudaError_t shl_cuda_refuse_capturing(cudaStream_t stream);

/* Within a scope. An event on which a waiting thread sleeps. */
cudaError_t shl_cuda_create_event(void **event);

/* Makes `call` unless an earlier one of the same run has failed. */
#define SHL_CUDA_THEN(result, call) ((result) = (result) == cudaSuccess ? (call) : (result))

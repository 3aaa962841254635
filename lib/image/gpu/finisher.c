/* Loading the kernel, and choosing its grid. */
#include "image/gpu/finisher.h"

#include "device/cuda_scope.h"

enum {
    STRIPE_PIXELS = 8192
};

shl_status shl_finisher_load(const shl_device *device, shl_error *error) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result,
                  cudaFuncGetAttributes(&(struct cudaFuncAttributes){0}, shl_finish_kernel()));
    return shl_cuda_leave(&scope, result, "open the GPU", error);
}

/* A block that makes a canvas must have all of it. Others are cut up, to fill the GPU. */
shl_status shl_finisher_launch(const shl_device *device, shl_finish_args args, shl_error *error) {
    if (args.job_count == 0)
        return SHL_OK;
    size_t area = (size_t)args.size.width * (size_t)args.size.height;
    args.stripes = args.work ? 1 : (unsigned)shl_divide_up(area, STRIPE_PIXELS);
    dim3 grid = {args.job_count / args.group * args.stripes, 1, 1};
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result,
                  cudaLaunchKernel(shl_finish_kernel(), grid, (dim3){SHL_FINISH_THREADS, 1, 1},
                                   (void *[]){&args}, 0, device->stream));
    return shl_cuda_leave(&scope, result, "finish pictures on the GPU", error);
}

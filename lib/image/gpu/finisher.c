/* Loading the kernel, and choosing its grid. */
#include "image/gpu/finisher.h"

#include "device/cuda_scope.h"

enum {
    STRIPE_PIXELS = 8192,
    BLOCKS_A_MULTIPROCESSOR = 2 /* as the kernel's launch bounds allow */
};

shl_status shl_finisher_load(const shl_device *device, shl_error *error) {
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    SHL_CUDA_THEN(result,
                  cudaFuncGetAttributes(&(struct cudaFuncAttributes){0}, shl_finish_kernel()));
    return shl_cuda_leave(&scope, result, "open the GPU", error);
}

static cudaError_t launch(const shl_device *device, shl_finish_args args, shl_finish_phase first,
                          shl_finish_phase last, unsigned stripes) {
    args.first_phase = first;
    args.last_phase = last;
    args.stripes = stripes;
    dim3 grid = {args.job_count / args.group * stripes, 1, 1};
    return cudaLaunchKernel(shl_finish_kernel(), grid, (dim3){SHL_FINISH_THREADS, 1, 1},
                            (void *[]){&args}, 0, device->stream);
}

/* Pictures are cut into stripes, to fill the GPU. Where canvases are yet to be made that takes a
 * launch for each phase, and so is only done if there are few. */
shl_status shl_finisher_launch(const shl_device *device, shl_finish_args args, shl_error *error) {
    if (args.job_count == 0)
        return SHL_OK;
    size_t area = (size_t)args.size.width * (size_t)args.size.height;
    unsigned stripes = (unsigned)shl_divide_up(area, STRIPE_PIXELS);
    unsigned room = BLOCKS_A_MULTIPROCESSOR * (unsigned)device->multiprocessors;
    stripes = args.work ? SHL_MIN(stripes, room / (args.job_count / args.group)) : stripes;
    shl_cuda_scope scope;
    cudaError_t result = shl_cuda_enter(&scope, device->index);
    if (stripes <= 1)
        SHL_CUDA_THEN(result, launch(device, args, SHL_PHASE_FILTERS, SHL_PHASE_ROWS, 1));
    for (shl_finish_phase phase = args.work ? SHL_PHASE_FILTERS : SHL_PHASE_ROWS;
         stripes > 1 && phase <= SHL_PHASE_ROWS; phase++)
        SHL_CUDA_THEN(result,
                      launch(device, args, phase, phase,
                             phase == SHL_PHASE_FILTERS || phase == SHL_PHASE_EDITS ? 1 : stripes));
    return shl_cuda_leave(&scope, result, "finish pictures on the GPU", error);
}

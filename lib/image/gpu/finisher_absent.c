/* Takes the place of the finishing kernel in a build without CUDA, where no device asks for it. */
#include "base/error.h"
#include "image/gpu/finisher.h"

shl_status shl_finisher_load(const shl_device *device, shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_DEVICE, "this build has no CUDA");
}

shl_status shl_finisher_launch(const shl_device *device, shl_finish_args args, shl_error *error) {
    return shl_finisher_load(device, error);
}

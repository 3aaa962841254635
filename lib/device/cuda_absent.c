/* Takes the place of the CUDA back end in a build without CUDA. */
#include "base/error.h"
#include "device/device.h"

shl_status shl_cuda_open(shl_device *device, shl_device_request request, shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "this build has no CUDA");
}

shl_cuda_versions shl_cuda_get_versions(void) {
    return (shl_cuda_versions){0};
}

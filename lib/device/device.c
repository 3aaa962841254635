/* Chooses the back end. */
#include "device/device.h"

#include <stdio.h>

#include "base/error.h"

shl_status shl_device_open(shl_device *device, shl_device_request request, shl_error *error) {
    if ((unsigned)request.kind > SHL_DEVICE_CUDA)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_device_kind", request.kind);
    if ((unsigned)request.pin > SHL_PIN_OFF)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_pin", request.pin);
    if (request.index < SHL_AUTO || request.local_rank < 0)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the device index or local rank is negative");

    shl_error why = {.message = "as asked"};
    if (request.kind != SHL_DEVICE_CPU || request.pin == SHL_PIN_ON) {
        shl_status status = shl_cuda_open(device, request, &why);
        if (status == SHL_OK)
            return SHL_OK;
        /* A GPU that is there but fails is no reason to fall back without a word. */
        if (status != SHL_ERR_UNSUPPORTED)
            return shl_error_copy(error, &why);
        if (request.kind == SHL_DEVICE_CUDA)
            return SHL_FAIL(error, SHL_ERR_DEVICE, "cannot use CUDA: %s", why.message);
    }
    shl_host_open(device, request.pin == SHL_PIN_ON);
    snprintf(device->name, sizeof device->name, "%.300s", why.message);
    return SHL_OK;
}

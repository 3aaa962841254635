/* Runs the kernel that finishes pictures, on a CUDA device. */
#pragma once

#include "device/device.h"
#include "image/gpu/finish/launch.h"

/* Before the first launch, which could else allocate, and wait for the GPU. */
shl_status shl_finisher_load(const shl_device *device, shl_error *error);

/* On the device's stream. Any thread. */
shl_status shl_finisher_launch(const shl_device *device, shl_finish_args args, shl_error *error);

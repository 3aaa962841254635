/* Loads nvJPEG, for good, and names its failures. */
#include "image/gpu/nvjpeg/library.h"

#include <dlfcn.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/size.h"

#define TEXT_OF(number) #number
#define SONAME_OF(major) "libnvjpeg.so." TEXT_OF(major)
#define SONAME SONAME_OF(NVJPEG_VER_MAJOR)

shl_status shl_nvjpeg_library_load(shl_nvjpeg_library *library, shl_error *error) {
    /* A toolkit's folder is often not among those that the dynamic linker searches. */
    void *handle = dlopen(SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        handle = dlopen(SHL_NVJPEG_FOLDER "/" SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                        "cannot load " SONAME "; add its folder to LD_LIBRARY_PATH");
    bool complete = true;
#define SHL_NVJPEG_FIND(name) \
    complete &= (*(void **)&library->name = dlsym(handle, "nvjpeg" #name)) != 0;
    SHL_NVJPEG_FUNCTIONS(SHL_NVJPEG_FIND)
#undef SHL_NVJPEG_FIND
    return complete ? SHL_OK : SHL_FAIL(error, SHL_ERR_UNSUPPORTED, SONAME " is too old");
}

shl_status shl_nvjpeg_check(nvjpegStatus_t result, const char *action, shl_error *error) {
    static const char *const causes[] = {
        [NVJPEG_STATUS_NOT_INITIALIZED] = "it is not initialised",
        [NVJPEG_STATUS_INVALID_PARAMETER] = "a parameter is invalid",
        [NVJPEG_STATUS_BAD_JPEG] = "a JPEG is bad",
        [NVJPEG_STATUS_JPEG_NOT_SUPPORTED] = "a JPEG is not supported",
        [NVJPEG_STATUS_ALLOCATOR_FAILURE] = "out of memory; try a smaller batch or --gpu-max-side",
        [NVJPEG_STATUS_EXECUTION_FAILED] = "the GPU failed",
        [NVJPEG_STATUS_ARCH_MISMATCH] = "this GPU has no JPEG engine",
        [NVJPEG_STATUS_INTERNAL_ERROR] = "an internal error",
        [NVJPEG_STATUS_IMPLEMENTATION_NOT_SUPPORTED] = "its back end does not support that",
    };
    if (result == NVJPEG_STATUS_SUCCESS)
        return SHL_OK;
    shl_status status = result == NVJPEG_STATUS_ALLOCATOR_FAILURE ? SHL_ERR_MEMORY : SHL_ERR_DEVICE;
    return SHL_FAIL(error, status, "nvJPEG cannot %s: %s (status %d)", action,
                    (size_t)result < SHL_COUNT(causes) ? causes[result] : "it failed", result);
}

/* nvJPEG's functions, found at run time so that one build also runs where there is no nvJPEG. */
#pragma once

#include <nvjpeg.h>

#include "shardline.h"

/* clang-format off */
#define SHL_NVJPEG_FUNCTIONS(X) \
    X(CreateExV2) X(Destroy) X(JpegStateCreate) X(JpegStateDestroy) X(JpegStreamCreate) \
    X(JpegStreamDestroy) X(JpegStreamParseHeader) X(DecodeParamsCreate) X(DecodeParamsDestroy) \
    X(DecodeParamsSetOutputFormat) X(DecodeParamsSetROI) X(DecodeBatchedSupported) \
    X(DecodeBatchedSupportedEx) X(DecodeBatchedPreAllocate) X(DecodeBatchedInitialize) \
    X(DecodeBatched) X(DecodeBatchedEx)
/* clang-format on */

typedef struct shl_nvjpeg_library {
#define SHL_NVJPEG_MEMBER(name) __typeof__(nvjpeg##name) *(name);
    SHL_NVJPEG_FUNCTIONS(SHL_NVJPEG_MEMBER)
#undef SHL_NVJPEG_MEMBER
} shl_nvjpeg_library;

/* SHL_ERR_UNSUPPORTED if there is none. */
shl_status shl_nvjpeg_library_load(shl_nvjpeg_library *library, shl_error *error);

/* `action` completes "nvJPEG cannot ...". */
shl_status shl_nvjpeg_check(nvjpegStatus_t result, const char *action, shl_error *error);

/* Makes `call` unless an earlier one of the same run has failed. */
#define SHL_NVJPEG_THEN(result, call) \
    ((result) = (result) == NVJPEG_STATUS_SUCCESS ? (call) : (result))

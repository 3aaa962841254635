/* DLPack's binary interface, at version 1.0, which distributions' packages do not all have yet. */
#pragma once

#include <stdint.h>

enum {
    DL_CPU = 1,
    DL_CUDA = 2
};

enum {
    DL_INT = 0,
    DL_UINT = 1,
    DL_FLOAT = 2,
    DL_BFLOAT = 4,
    DL_COMPLEX = 5
};

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* the latter count elements */
    uint64_t byte_offset;
} dl_tensor;

/* In a capsule named "dltensor". */
typedef struct dl_plain {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_plain *self);
} dl_plain;

/* In one named "dltensor_versioned". */
typedef struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

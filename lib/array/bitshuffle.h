/* The bitshuffle filter, which detectors write. Its own library is an HDF5 plugin only. */
#pragma once

#include "array/codecs.h"

typedef struct shl_bitshuffle {
    size_t element_size;
    size_t block; /* elements, or 0 for the usual number */
    bool is_compressed;
    shl_codec codec;
} shl_bitshuffle;

/* As shl_decompress. */
shl_status shl_bitshuffle_undo(shl_codecs *codecs, shl_bitshuffle how, shl_value from, uint8_t *to,
                               size_t *size, shl_error *error);

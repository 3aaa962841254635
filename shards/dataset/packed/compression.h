/* A compressed value is one zstd frame of its elements' bytes, sorted into planes. */
#pragma once

#include "array/codecs.h"
#include "dataset/packed/manifest.h"

/* One thread's state. All zero is empty. */
typedef struct shl_compressor {
    shl_codecs codecs;
    shl_bytes planes;
} shl_compressor;

void shl_compressor_free(shl_compressor *compressor);

/* Whether a writer that compresses does so for this field. Pictures and tiny tensors gain nothing.
 */
bool shl_is_compressible(const shl_field *field);

/* Replaces `stored`. */
shl_status shl_value_compress(shl_compressor *compressor, const shl_column *column, int level,
                              shl_value value, shl_bytes *stored, shl_error *error);

/* Points `planes` to the value's bytes, still in planes, until the next call. */
shl_status shl_value_inflate(shl_compressor *compressor, const shl_column *column, shl_value stored,
                             shl_value *planes, shl_error *error);

void shl_value_unshuffle(const shl_column *column, shl_value planes, void *to);

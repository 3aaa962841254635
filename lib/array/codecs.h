/* Compression, through whichever libraries the build has. */
#pragma once

#include "base/bytes.h"
#include "shardline.h"

typedef enum shl_codec {
    SHL_CODEC_DEFLATE, /* in zlib's wrapping */
    SHL_CODEC_LZF,
    SHL_CODEC_ZSTD,
    SHL_CODEC_LZ4,       /* in the blocks of HDF5's filter */
    SHL_CODEC_LZ4_BLOCK, /* one bare block */
    SHL_CODEC_BLOSC,
    SHL_CODEC_GZIP,
    SHL_CODEC_SIZED_LZ4 /* one block behind its size, as in Zarr */
} shl_codec;

/* One thread's state, made as needed. All zero is empty. */
typedef struct shl_codecs {
    void *deflate, *zstd_in, *zstd_out;
    shl_bytes block; /* for bitshuffle */
} shl_codecs;

void shl_codecs_free(shl_codecs *codecs);

bool shl_codec_exists(shl_codec codec);

/* `*size` is the capacity of `to`, and becomes the size of what is there. */
shl_status shl_decompress(shl_codecs *codecs, shl_codec codec, shl_value from, void *to,
                          size_t *size, shl_error *error);

/* Replaces `to` with one zstd frame. */
shl_status shl_compress(shl_codecs *codecs, int level, shl_value from, shl_bytes *to,
                        shl_error *error);

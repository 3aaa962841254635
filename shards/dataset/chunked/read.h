/* Reads a selection of an array into a tensor. Messages leave all names to the caller. */
#pragma once

#include "array/codecs.h"
#include "array/selector.h"
#include "dataset/chunked/array.h"
#include "dataset/chunked/cache.h"
#include "dataset/chunked/memo.h"
#include "source/input.h"

/* One thread's scratch. All zero is empty. */
typedef struct shl_array_reader {
    shl_codecs codecs;
    shl_bytes scratch[2], pieces;
    shl_memo memo; /* which its owner clears */
    uint64_t bytes_read;
} shl_array_reader;

/* Allocates ahead what reading such an array takes. */
shl_status shl_array_reader_reserve(shl_array_reader *reader, const shl_form *form,
                                    shl_error *error);
void shl_array_reader_free(shl_array_reader *reader);

/* A patch's place i shows index origin + i, or from its other end if it is flipped. */
typedef struct shl_axis_window {
    int64_t origin, length; /* the latter is 0 for none */
    bool is_flipped, wraps;
} shl_axis_window;

/* Place j of the tensor's axis shows place j + shift of the window, or without one of `indices`.
 * Outside either it is padding, unless that wraps round. */
typedef struct shl_axis_read {
    shl_indices indices;
    int64_t shift, length;
    ptrdiff_t stride; /* in the tensor */
    bool wraps, is_channel;
    shl_axis_window window;
} shl_axis_read;

/* A regular selection on the file's axes. */
typedef struct shl_hyperslab {
    int64_t start[SHL_MAX_RANK], step[SHL_MAX_RANK], count[SHL_MAX_RANK];
} shl_hyperslab;

typedef struct shl_array_read {
    const shl_array *array;
    shl_axis_read axes[SHL_MAX_RANK];
    shl_conversion conversion;
    const void *padding; /* one value of the tensor's type */
    uint8_t *to;
    size_t channel;       /* of the first value */
    unsigned part, parts; /* each writes its own share of the tensor; 0 parts is 1 */

    shl_input input;
    shl_source *const *files; /* where chunks lie in several: the input changes among these */
    shl_chunk_cache *cache;   /* or NULL */
    bool is_shared;           /* other fields of the sample need the same records or chunks */
    /* For the library's route: gives the elements, dense. */
    shl_status (*fetch)(void *context, const shl_hyperslab *slab, void *to, shl_error *error);
    /* For that of shards: gives memory for the whole value, in which these bytes are there. */
    shl_status (*lend)(void *context, shl_chunk value, shl_range bytes, const uint8_t **memory,
                       shl_error *error);
    void *context;
    shl_chunk lent; /* the value at hand */
} shl_array_read;

shl_status shl_array_gather(shl_array_reader *reader, shl_array_read *read, shl_error *error);

/* A read of whole elements, dense and as they are stored. */
shl_array_read shl_array_read_of(const shl_array *array, const shl_hyperslab *slab, void *to);

shl_hyperslab shl_form_whole(const shl_form *form);

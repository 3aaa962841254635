/* An array of a Zarr store, version 2 or 3, on its way from its metadata to an shl_stored_array. */
#pragma once

#include "dataset/formats/store.h"
#include "dataset/formats/stored_array.h"

typedef enum shl_zarr_text {
    SHL_ZARR_NO_TEXT, /* or bytes of one length, which need no decoding */
    SHL_ZARR_UTF32,
    SHL_ZARR_UTF8 /* of any lengths */
} shl_zarr_text;

typedef struct shl_zarr_array {
    shl_store *store;
    shl_stored_array *array;
    const char *folder;
    const json_t *metadata;
    bool is_version_2, is_big_endian;
    shl_zarr_text text;

    /* Each file holds a block of chunks, with an index if it is a shard. */
    int64_t block[SHL_MAX_RANK];
    bool is_sharded;
    struct {
        bool is_first, is_big_endian, has_checksum;
    } index;
} shl_zarr_array;

/* The steps, in their order, each in the file of its name. */
shl_status shl_zarr_read_codecs(shl_zarr_array *z, shl_error *error);
shl_status shl_zarr_read_type(shl_zarr_array *z, const char *member, shl_error *error);
shl_status shl_zarr_find_chunks(shl_zarr_array *z, shl_error *error);
shl_status shl_zarr_decode_texts(shl_zarr_array *z, shl_error *error);

/* Of a list of `count` lengths from `least` on; the key is for the message. */
shl_status shl_zarr_read_lengths(const json_t *list, const char *key, size_t count, int64_t least,
                                 int64_t *lengths, shl_error *error);

/* Version 3 names a thing by a text, or by an object with a "name" and a "configuration". Version 2
 * has an "id", with the settings beside it. */
const char *shl_zarr_name(const json_t *thing);
const json_t *shl_zarr_setting(const json_t *thing, const char *key);

static inline bool shl_zarr_is(const json_t *text, const char *word) {
    return json_is_string(text) && strcmp(json_string_value(text), word) == 0;
}

/* Asking a store of any format, and what formats share in answering. */
#pragma once

#include "dataset/formats/format.h"

/* Of any format. Fails with SHL_ERR_CANCELLED if the caller wants no more. */
shl_status shl_scan_go_on(shl_scan *scan, shl_error *error);

/* Replaces `groups` with the terminated paths of those that match a shell pattern, in the order of
 * their names. The pattern "" gives the root, as "". It fails if there are none. */
shl_status shl_store_match_groups(shl_store *store, const char *pattern, shl_bytes *groups,
                                  shl_error *error);

shl_status shl_store_find(shl_store *store, const shl_wanted *wanted, shl_stored_array *array,
                          shl_error *error);

/* An array whose samples lie one after the other along an axis, as another array of the same group
 * tells: with their offsets, or if `has_lengths` with those. */
typedef struct shl_flat {
    const char *table; /* or NULL, unless the format has one of its own */
    bool has_lengths;
    int axis; /* negative from the last */
} shl_flat;

shl_status shl_store_find_flat(shl_store *store, const shl_wanted *wanted, const shl_flat *flat,
                               shl_stored_array *array, shl_error *error);

/* An attribute of what is wanted, as an array in memory: of i64, of f64, or a text. SHL_END if
 * there is none. */
shl_status shl_store_find_attribute(shl_store *store, const shl_wanted *wanted, const char *name,
                                    shl_stored_array *array, shl_error *error);

/* These two are about the array that was found last. The first replaces `to` with an shl_meaning,
 * or empties it if the store says nothing. The second is the same for axes with the same meaning,
 * or 0. */
shl_status shl_store_read_meaning(shl_store *store, const shl_stored_array *array, int which,
                                  shl_bytes *to, shl_error *error);
uint64_t shl_store_axis_key(shl_store *store, const shl_stored_array *array, int axis);

/* Opens the store's file as its input, and reads up to `size` bytes from its start. SHL_END unless
 * it can, and they start with the signature. */
shl_status shl_store_read_head(shl_store *store, const char *signature, size_t size,
                               shl_bytes *head, shl_error *error);

/* From the root, with a '/' before it, and none behind unless it is the root. */
shl_status shl_wanted_path(const shl_wanted *wanted, shl_path *path, shl_error *error);

/* A store of one array has no name for it but its own. It answers to that without its ending, to
 * the last words of that, as case_7_x.npy does to x, to a pattern, and to "/". */
bool shl_store_answers_to(const shl_store *store, const shl_wanted *wanted);

/* Lists it under a name that the others of its series answer to as well. */
void shl_store_list_own_name(const shl_store *store, shl_bytes *arrays);

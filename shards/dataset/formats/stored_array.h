/* Filling in what a format tells of an array, and reading a little of it at open. */
#pragma once

#include "dataset/formats/format.h"

void shl_stored_array_clear(shl_stored_array *array);
void shl_stored_array_free(shl_stored_array *array);

/* Returns its number among the array's. */
uint32_t shl_stored_array_add_holder(shl_stored_array *array, const char *path,
                                     const shl_identity *identity);

/* Gives the next holder's path. */
const char *shl_take_holder(shl_cursor *holders, shl_identity *identity);

/* A form is made in this order: the file's axes, unchunked at first; those within an element; the
 * type, which makes an element just that large; and at last the check of its limits. */
shl_status shl_form_set_axes(shl_form *form, size_t rank, const int64_t *dims, shl_error *error);
shl_status shl_form_add_axis(shl_form *form, uint64_t length, shl_error *error);
shl_status shl_form_set_type(shl_form *form, shl_dtype dtype, bool is_big_endian, shl_error *error);
shl_status shl_form_check(const shl_form *form, shl_error *error);

/* Its first axis is the one along which elements lie side by side. */
void shl_form_set_fortran_order(shl_form *form);

/* These read from `own` unless the array has chunk files. The first sets its hash. */
shl_status shl_stored_array_sample(shl_stored_array *array, const shl_store *store,
                                   const shl_input *own, shl_error *error);

/* Replaces `to` with some elements, as that type. Without a selection it takes all. */
shl_status shl_stored_array_read(const shl_stored_array *array, shl_store *store,
                                 const shl_hyperslab *slab, shl_dtype dtype, shl_bytes *to,
                                 shl_error *error);

/* Replaces `to` with a chunk that has no fixed size, but at most `most` bytes. */
shl_status shl_stored_array_read_chunk(const shl_stored_array *array, shl_store *store,
                                       shl_chunk chunk, size_t most, shl_bytes *to,
                                       shl_error *error);

/* For a member that is not among the array's `members`, or for none. */
shl_status shl_refuse_member(const shl_stored_array *array, const char *member, shl_error *error);

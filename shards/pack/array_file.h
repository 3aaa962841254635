/* A sample's .npy or .npz file, whose arrays are fields. */
#pragma once

#include "pack/choices.h"
#include "pack/sample_list.h"

/* All zero is empty. */
typedef struct shl_array_file {
    shl_bytes bytes;  /* of the file, and once it is parsed those that the arrays' offsets are in */
    shl_bytes arrays; /* shl_npy_member, named as in x, x.member or member */
    shl_bytes scratch;
} shl_array_file;

/* After filling `bytes`. */
shl_status shl_array_file_parse(shl_array_file *file, shl_error *error);

/* Replaces `value` with the field's array, which must have its type and shape. */
shl_status shl_array_file_take(const shl_array_file *file, const shl_sample_list *sample_list,
                               const shl_listed_field *field, shl_bytes *value, shl_error *error);

void shl_array_file_free(shl_array_file *file);

/* Gives a field the type and shape of an array, from this axis on. */
shl_status shl_field_of_npy(shl_field *field, const shl_npy_member *array, int first_axis,
                            bool is_ragged, shl_error *error);

/* Replaces each field that stands in for arrays with those of its first sound file. */
shl_status shl_array_fields_describe(shl_sample_list *sample_list, const shl_choices *choices,
                                     shl_error *error);

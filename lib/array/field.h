/* Checking and measuring descriptions of fields. */
#pragma once

#include "shardline.h"

/* Copies element `index` of a caller's array, whose stride is its struct_size, and checks it.
 * Members that the field's kind does not use become zero. The name stays the caller's. */
shl_status shl_field_import(shl_field *field, const shl_field *array, size_t index,
                            shl_error *error);

/* Bytes of one value of a tensor field; 0 for the kinds that vary in size. */
size_t shl_field_size(const shl_field *field);

/* Bytes at one index of the first axis: 1 for bytes and pictures. */
size_t shl_field_item_size(const shl_field *field);

/* Extends a running hash by all that describes the field. */
uint64_t shl_field_hash(uint64_t hash, const shl_field *field);

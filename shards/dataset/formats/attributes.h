/* Attributes of all formats are JSON: a number, a text, or lists of those. As in Zarr, a number
 * that JSON lacks is the text "NaN", "Infinity" or "-Infinity". */
#pragma once

#include <jansson.h>

#include "base/bytes.h"
#include "dataset/chunked/array.h"

/* Of values in C order that are SHL_I64 or SHL_F64. NULL if memory runs out. */
json_t *shl_attribute_make(const void *values, shl_dtype dtype, int rank, const int64_t *dims);

/* A bool counts as one too. */
bool shl_attribute_number(const json_t *value, double *number);

/* How many it has; 0 if it is NULL, holds anything else, or more than `most`. */
size_t shl_attribute_numbers(const json_t *value, double *numbers, size_t most);

/* The first value within any lists. */
const json_t *shl_attribute_first(const json_t *value);

/* Of the attribute of that name; "" if it is none. */
const char *shl_attribute_text(const json_t *attributes, const char *name);

/* Into a cleared form. */
shl_status shl_attribute_to_array(const json_t *value, shl_form *form, shl_bytes *memory,
                                  shl_error *error);

/* The names of those that the next function and coordinates.h look at, up to a NULL. */
extern const char *const shl_cf_attributes[];

/* netCDF's conventions for packed and missing values. Only its own files have default fill values.
 */
void shl_read_packing(shl_form *form, const json_t *attributes, bool has_default_fill);

/* What netCDF gives where nothing was written, or NaN for a type that it lacks. */
double shl_default_fill(shl_dtype dtype);

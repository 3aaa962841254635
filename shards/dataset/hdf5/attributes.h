/* Attributes that hold numbers or a text. */
#pragma once

#include "dataset/hdf5/errors.h"

#include "base/bytes.h"

/* Its class, or H5T_NO_CLASS if there is none. */
H5T_class_t shl_h5_attribute_class(hid_t object, const char *name);

/* How many it has; 0 if it is absent, holds no numbers, or more than `most`. */
size_t shl_h5_read_numbers(hid_t object, const char *name, double *numbers, size_t most);

/* Appends the terminated texts of an attribute or a dataset, and returns their count. */
size_t shl_h5_read_texts(hid_t attribute_or_dataset, shl_bytes *texts);

/* Replaces `texts` with those of an attribute, which it returns; "" if there are none. */
const char *shl_h5_text(hid_t object, const char *name, shl_bytes *texts);

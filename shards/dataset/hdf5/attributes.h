/* Attributes that hold numbers or a text. */
#pragma once

#include <jansson.h>

#include "dataset/hdf5/errors.h"

#include "base/bytes.h"

/* As formats/attributes.h has them; a list of one is that value, as in netCDF. It gives NULL if
 * there is none, and JSON's null for one of another type. */
shl_status shl_h5_read_attribute(hid_t object, const char *name, json_t **value, shl_error *error);

/* An object of those with these names, up to a NULL. Release it also if this fails. */
shl_status shl_h5_read_attributes(hid_t object, const char *const *names, json_t **all,
                                  shl_error *error);

/* Appends the terminated texts of an attribute or a dataset, and returns their count. */
size_t shl_h5_read_texts(hid_t attribute_or_dataset, shl_bytes *texts);

/* Replaces `texts` with those of an attribute, which it returns; "" if there are none. */
const char *shl_h5_text(hid_t object, const char *name, shl_bytes *texts);

/* Makes a field's scaling from its "normalise". */
#pragma once

#include "dataset/described/choice.h"

/* The array's index of a place on an axis, or -1 for padding. */
int64_t shl_index_shown(const shl_axis_read *axis, int64_t place);

/* Extends the hashes by the numbers. Free the scaling also if this fails. */
shl_status shl_make_scaling(shl_scaling *scaling, const shl_field_spec *spec,
                            const shl_choice *choice, uint64_t hashes[2], shl_error *error);

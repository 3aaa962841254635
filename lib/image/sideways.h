/* Resizes a picture that is stored on its side, to the very bytes that turning it first would give.
 * Its stored rows are resampled down and then across, and only the small result is transposed. */
#pragma once

#include "image/resizer.h"

/* From the region that the decoder has selected, into `narrow`, as output rows. */
shl_status shl_resize_sideways(shl_resizer *resizer, shl_error *error);

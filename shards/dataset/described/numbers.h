/* The numbers that normalising takes: written out, or in a file. */
#pragma once

#include "base/bytes.h"
#include "dataset/described/keys.h"

/* All zero is empty. */
typedef struct shl_numbers {
    shl_bytes values;   /* double */
    shl_bytes channels; /* int64_t: which each belongs to, if their file says */
    int64_t axis;       /* of those, from -1 for the last; else 0 */
} shl_numbers;

/* `given` is a number, a list, "FILE.npy", "FILE.h5:DATASET", or "FILE.json" from `shardline
 * stats`, which gives `key` of `field`, or of another with "FILE.json:FIELD". Free them also on
 * failure. */
shl_status shl_numbers_read(shl_numbers *numbers, const json_t *given, const char *field,
                            const char *key, shl_error *error);
void shl_numbers_free(shl_numbers *numbers);

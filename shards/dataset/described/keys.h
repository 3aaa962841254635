/* Takes typed values from a JSON object. The first failure is kept, so that a run of calls needs
 * one check at its end; a missing key gives the default. */
#pragma once

#include <stdbool.h>

#include <jansson.h>

#include "array/selector.h"
#include "base/error.h"

typedef struct shl_keys {
    const json_t *object;
    const char *asked[32];
    size_t count;
    shl_error failure;
} shl_keys;

/* A key's value as it is, or NULL. */
json_t *shl_key(shl_keys *keys, const char *key);

/* Notes that the key's value should have been `expected`. */
void shl_key_refuse(shl_keys *keys, const char *key, const char *expected);

const char *shl_key_text(shl_keys *keys, const char *key);
bool shl_key_flag(shl_keys *keys, const char *key, bool fallback);
int64_t shl_key_integer(shl_keys *keys, const char *key, int64_t fallback, int64_t low,
                        int64_t high);

/* A number, or "nan". False if it is missing. */
bool shl_key_number(shl_keys *keys, const char *key, double *number);

/* The place of the value among the alternatives, as in "train|validation"; or -1. */
int shl_key_choice(shl_keys *keys, const char *key, const char *choices);

typedef struct shl_integers {
    int count;
    int64_t values[SHL_MAX_RANK];
} shl_integers;

/* A list, in which null is 0. */
shl_integers shl_key_integers(shl_keys *keys, const char *key);

/* A text, or a number or list that reads as one. Free it in any case. */
void shl_key_selection(shl_keys *keys, const char *key, shl_selection *selection);

/* Fails with the first failure, or if the object has a key that was never asked for. */
shl_status shl_keys_finish(const shl_keys *keys, shl_error *error);

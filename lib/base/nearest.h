/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

typedef struct shl_nearest {
    const char *typed;
    size_t length;
    const char *word; /* NULL until one is near enough */
    size_t word_length, distance;
} shl_nearest;

/* Of words that are equally near, the first stays. */
void shl_nearest_offer(shl_nearest *nearest, const char *word, size_t length);

/* Each of the alternatives, which are written as in "pad|drop". */
void shl_nearest_offer_choices(shl_nearest *nearest, const char *choices);

typedef struct shl_hint {
    char text[96];
} shl_hint;

/* Such as " (did you mean --batch?)", with this before the word; or "". */
shl_hint shl_nearest_hint(const shl_nearest *nearest, const char *prefix);

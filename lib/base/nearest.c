/* The distance counts insertions, deletions, changes and swaps of neighbours. */
#include "base/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"

enum {
    LONGEST = 48
};

static int fold(char c) {
    return c == '_' ? '-' : tolower((unsigned char)c);
}

static size_t distance_of(const char *a, size_t m, const char *b, size_t n) {
    uint8_t d[LONGEST + 1][LONGEST + 1] = {0};
    for (size_t i = 0; i <= m; i++)
        for (size_t j = 0; j <= n; j++) {
            size_t best = i + j;
            if (i && j) {
                best = SHL_MIN(d[i - 1][j], d[i][j - 1]) + 1U;
                best = SHL_MIN(best, (size_t)d[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = SHL_MIN(best, d[i - 2][j - 2] + 1U);
            d[i][j] = (uint8_t)best;
        }
    return d[m][n];
}

/* As "batch" is in "batch_size", and "work" in "workers". */
static bool holds(const char *whole, size_t size, const char *part, size_t length) {
    return length >= 3 && memmem(whole, size, part, length);
}

void shl_nearest_offer(shl_nearest *n, const char *word, size_t length) {
    if (SHL_MAX(n->length, length) > LONGEST)
        return;
    /* A part of a word ranks between one slip of the fingers and two. */
    size_t slips = distance_of(n->typed, n->length, word, length),
           distance = 2 * (size_t)LONGEST * slips;
    if (holds(word, length, n->typed, n->length) || holds(n->typed, n->length, word, length))
        distance = SHL_MIN(distance, 3 * (size_t)LONGEST + slips);
    else if (slips > (n->length + 1) / 3)
        return;
    if (!n->word || distance < n->distance)
        *n = (shl_nearest){n->typed, n->length, word, length, distance};
}

void shl_nearest_offer_choices(shl_nearest *n, const char *choices) {
    for (size_t length; *choices; choices += length + (choices[length] == '|'))
        shl_nearest_offer(n, choices, length = strcspn(choices, "|"));
}

shl_hint shl_nearest_hint(const shl_nearest *n, const char *prefix) {
    shl_hint hint = {""};
    if (n->word)
        snprintf(hint.text, sizeof hint.text, " (did you mean %s%.*s?)", prefix,
                 (int)n->word_length, n->word);
    return hint;
}

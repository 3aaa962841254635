/* Makes a field of labels that are texts: one name for each sample, or several names or numbers.
 * Show it all texts, settle it, and then take them one by one. */
#pragma once

#include "pack/classes.h"

#define SHL_BETWEEN_COLUMNS '\x1f' /* a separator that no cell has */

/* The caller sets the first three, and zeros the rest. */
typedef struct shl_labels {
    const shl_choices *choices;
    shl_sample_list *sample_list;
    char separator; /* between a sample's labels, or 0 if it has one */

    shl_classes classes;
    uint64_t samples, numbers, words;
    bool are_names, has_fractions;
    int64_t greatest;
    shl_bytes part, values; /* scratch */
} shl_labels;

/* Whether labels are names even where they look like numbers. */
bool shl_labels_must_be_names(const shl_choices *choices);

void shl_labels_see(shl_labels *labels, const char *text);

/* Refuses names that seem to hold several labels each. */
shl_status shl_labels_settle(shl_labels *labels, shl_listed_field *field, shl_error *error);

/* Sets a sample's word for that field. */
shl_status shl_labels_take(shl_labels *labels, const char *text, uint64_t *word, shl_error *error);

void shl_labels_free(shl_labels *labels);

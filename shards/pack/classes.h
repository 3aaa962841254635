/* Numbers the names of classes: in the order of their bytes, as torchvision does, or as the user
 * has given them. */
#pragma once

#include "pack/choices.h"
#include "pack/sample_list.h"

/* All zero is empty. */
typedef struct shl_classes {
    shl_bytes names; /* terminated, as they were added */
    size_t last;     /* where the last of them starts */
    shl_bytes index;
} shl_classes;

/* A name may be added many times. */
void shl_classes_add(shl_classes *classes, const char *name, size_t length);

/* Writes the sample list's classes. Unless `given` is NULL they are those, and the added ones do
 * not count. */
shl_status shl_classes_number(shl_classes *classes, const shl_words *given,
                              shl_sample_list *sample_list, shl_error *error);

size_t shl_classes_count(const shl_classes *classes);

/* After numbering. Only given ones can lack a name, or have it twice. */
shl_status shl_classes_find(const shl_classes *classes, const char *name, size_t length,
                            uint64_t *label, shl_error *error);

/* After numbering: warns of two names that may be one, spelled in two ways. */
void shl_classes_note_twins(const shl_classes *classes, shl_sample_list *sample_list);

void shl_classes_free(shl_classes *classes);

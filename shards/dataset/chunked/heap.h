/* Variable-length elements, whose values lie in the file's global heap. */
#pragma once

#include "dataset/chunked/read.h"

typedef struct __attribute__((packed)) shl_reference {
    uint32_t count; /* of values */
    uint64_t address;
    uint32_t index; /* within the collection there */
} shl_reference;

/* Reads the references of a selection. `how` gives the array, the input and the cache. */
shl_status shl_references_read(shl_array_reader *reader, const shl_array_read *how,
                               const shl_hyperslab *slab, shl_reference *references,
                               shl_error *error);

/* Finds where in the file a reference's values lie. It has some. */
shl_status shl_heap_find(shl_array_reader *reader, const shl_input *input, const shl_form *form,
                         shl_reference reference, uint64_t *address, shl_error *error);

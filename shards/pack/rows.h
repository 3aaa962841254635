/* Small rows of arrays, gathered for many samples at once. They are read in the order of their
 * files, and neighbours together, where a read for each would take far longer than the rest of
 * packing. */
#pragma once

#include "pack/sample_list.h"

#define SHL_NOT_GATHERED SIZE_MAX

/* All zero is empty. */
typedef struct shl_rows {
    shl_bytes
        places;   /* for each field: the offset of its row among a sample's, or SHL_NOT_GATHERED */
    size_t size;  /* of a sample's rows */
    bool has_all; /* fields */
    shl_bytes data, sorted, starts;
} shl_rows;

shl_status shl_rows_lay_out(shl_rows *rows, const shl_sample_list *sample_list, shl_error *error);

/* How many samples' rows take about this much memory, with all that gathering them needs. */
uint64_t shl_rows_fitting(const shl_rows *rows, uint64_t bytes);

shl_status shl_rows_gather(shl_rows *rows, const shl_sample_list *sample_list,
                           const uint64_t *indexes, size_t count, int threads, shl_error *error);

/* That of the `number`th of those indexes, or NULL. */
static inline const uint8_t *shl_rows_at(const shl_rows *rows, size_t number, size_t field) {
    uint64_t place = ((const uint64_t *)rows->places.data)[field];
    return place == SHL_NOT_GATHERED ? NULL : rows->data.data + number * rows->size + place;
}

void shl_rows_free(shl_rows *rows);

/* Fills rows of a batch. Each worker has a filler of its own; none of this takes a lock. */
#pragma once

#include "loader/pictures.h"
#include "sampler/schedule.h"

typedef struct shl_filler {
    const shl_plan *plan;
    shl_dataset *dataset;
    uint64_t seed;
    int worker;
    shl_pictures pictures;
    void **data; /* the row at hand, per output */
    size_t *sizes;
} shl_filler;

typedef struct shl_row {
    uint8_t *buffer; /* the slot's host side */
    uint64_t index;
    uint64_t id; /* SHL_NO_SAMPLE for padding */
    uint64_t epoch, position;
    const shl_order *order;
} shl_row;

/* Free it also if this fails. */
shl_status shl_filler_init(shl_filler *filler, const shl_plan *plan, shl_dataset *dataset,
                           uint64_t seed, int worker, shl_error *error);
void shl_filler_free(shl_filler *filler);

/* Writes every byte of the row, and adds what it read to `stored_bytes`. */
shl_status shl_filler_fill(shl_filler *filler, const shl_row *row, uint64_t *stored_bytes,
                           shl_error *error);

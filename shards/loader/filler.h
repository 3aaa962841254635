/* Fills rows of a batch. Each worker has a filler of its own; none of this takes a lock. */
#pragma once

#include "loader/outcome.h"
#include "loader/pictures.h"

typedef struct shl_filler {
    const shl_plan *plan;
    shl_reader *reader;
    uint64_t seed;
    int worker;
    shl_pictures pictures;
    void **data; /* the row at hand, per output */
    size_t *sizes;
    const shl_field **fields;
} shl_filler;

/* Free it also if this fails. */
shl_status shl_filler_init(shl_filler *filler, const shl_plan *plan, const shl_handover *handover,
                           shl_dataset *dataset, uint64_t seed, int worker, shl_error *error);
void shl_filler_free(shl_filler *filler);

/* Announces rows that will be filled next. Under a shuffle each one's place in a large index misses
 * the CPU's caches, and asked for together the misses overlap. */
void shl_filler_expect(const shl_filler *filler, const shl_row *rows, size_t count);

/* Loads the row's part. Once all are done, every byte of the row is written. */
void shl_filler_fill(shl_filler *filler, const shl_row *row, shl_outcome *outcome);

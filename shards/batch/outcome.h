/* What came of filling some rows of a batch. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* The error of the first row that had one, so that it does not depend on timing. */
typedef struct shl_row_error {
    uint64_t row;
    shl_error error; /* SHL_OK: no row had */
} shl_row_error;

typedef struct shl_outcome {
    uint64_t stored_bytes;
    uint64_t count, checksum; /* of the positions that workers really took */
    shl_row_error failure, skip;
    shl_error warning; /* of any row, unless SHL_OK */
} shl_outcome;

/* Leaves the messages alone: this happens for every claim. */
static inline void shl_outcome_clear(shl_outcome *outcome) {
    outcome->stored_bytes = outcome->count = outcome->checksum = 0;
    outcome->failure.row = outcome->skip.row = 0;
    outcome->failure.error.status = outcome->skip.error.status = outcome->warning.status = SHL_OK;
}

static inline bool shl_outcome_failed(const shl_outcome *outcome) {
    return outcome->failure.error.status != SHL_OK;
}

static inline void shl_row_error_note(shl_row_error *first, uint64_t row, const shl_error *error) {
    if (error->status != SHL_OK && (first->error.status == SHL_OK || row < first->row))
        *first = (shl_row_error){row, *error};
}

static inline void shl_outcome_add(shl_outcome *sum, const shl_outcome *part) {
    sum->stored_bytes += part->stored_bytes;
    sum->count += part->count;
    sum->checksum += part->checksum;
    shl_row_error_note(&sum->failure, part->failure.row, &part->failure.error);
    shl_row_error_note(&sum->skip, part->skip.row, &part->skip.error);
    if (part->warning.status != SHL_OK)
        sum->warning = part->warning;
}

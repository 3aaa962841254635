/* Where the readers of all formats get a source's bytes. The same code that loads a value also
 * tells, in a dry run, which bytes that would take. */
#pragma once

#include "source/read_set.h"

typedef struct shl_input {
    shl_source *source;
    shl_io *io;
} shl_input;

static inline bool shl_input_is_dry(const shl_input *input) {
    return input->io->mode.is_dry;
}

static inline shl_activity shl_input_switch(const shl_input *input, shl_activity next) {
    return shl_stopwatch_switch(&input->io->watch, next);
}

/* Exactly `size` bytes, from what was prefetched if they are there. In a dry run, `to` may be NULL.
 * Messages leave names to the caller. */
shl_status shl_input_read(const shl_input *input, void *to, size_t size, uint64_t offset,
                          shl_error *error);

/* Reads a piece that a read set has given out. */
shl_status shl_input_read_piece(const shl_read *piece, shl_io *io, shl_error *error);

/* A read set: reads that are noted first, then merged with their neighbours, and then made. It has
 * no lock. */
#pragma once

#include "source/source.h"

typedef struct shl_read_set {
    shl_bytes reads; /* shl_read */
    uint8_t *memory; /* aligned to a page, and not its own */
    size_t capacity;
    size_t next;    /* the read that is to be made next, */
    uint64_t taken; /* from so many of its bytes on */
    shl_bytes made; /* a bool for each read, if their source has been offered all at once */
} shl_read_set;

static inline size_t shl_read_set_count(const shl_read_set *set) {
    return set->reads.size / sizeof(shl_read);
}

/* Appends to a list of them. One that reaches past its source's end is left out. */
void shl_reads_note(shl_bytes *reads, shl_read read);

/* Once all are noted. Keeps as many as fit the memory, and returns the bytes that all would take.
 */
uint64_t shl_read_set_merge(shl_read_set *set);

/* Whether a source of its reads can make many at once; and lets it do so. Pieces then come only of
 * the others. */
bool shl_read_set_has_many(const shl_read_set *set);
void shl_read_set_read_many(shl_read_set *set, shl_io *io);

/* The next piece to read, and the number of the read that it belongs to; false after the last. */
bool shl_read_set_take(shl_read_set *set, shl_read *piece, size_t *number);

/* Forgets a read that has failed; `and_rest` also those that were not taken. */
void shl_read_set_drop(shl_read_set *set, size_t number, bool and_rest);

/* Once all are read: where these bytes are, or NULL. */
const uint8_t *shl_read_set_find(const shl_read_set *set, const shl_read *read);

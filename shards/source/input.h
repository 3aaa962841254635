/* Where the readers of all formats get a file's bytes. The same code that loads a value also tells,
 * in a dry run, which bytes that would take. */
#pragma once

#include "base/stopwatch.h"
#include "source/read_set.h"

/* One thread's way to storage. All zero is a plain one. */
typedef struct shl_access {
    const shl_read_set *haul; /* what was read ahead, or NULL */
    shl_bytes *wanted;        /* unless NULL, each read is noted there, */
    bool is_dry;              /* and with this, only noted */
    bool is_fresh;            /* neither the haul nor the cache is to be trusted */
    shl_meter meter;
    shl_stopwatch watch;
    uint8_t *pages; /* scratch, for a paged store */
} shl_access;

void shl_access_free(shl_access *access);

/* A file of a store; or without one, a descriptor. */
typedef struct shl_input {
    int fd;
    shl_store *store;
    size_t file;
    shl_access *access;
} shl_input;

static inline bool shl_input_is_dry(const shl_input *input) {
    return input->store && input->access->is_dry;
}

static inline shl_activity shl_input_switch(const shl_input *input, shl_activity next) {
    return shl_stopwatch_switch(input->store ? &input->access->watch : NULL, next);
}

/* Exactly `size` bytes. In a dry run, `to` may be NULL. Messages leave names to the caller. */
shl_status shl_input_read(const shl_input *input, void *to, size_t size, uint64_t offset,
                          shl_error *error);

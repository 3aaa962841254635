/* One thread's I/O context: how its reads are to be made, and what they have come to. */
#pragma once

#include "base/file.h"
#include "base/stopwatch.h"

enum {
    SHL_PAGE = 4096, /* also the alignment that O_DIRECT gets */
    SHL_LARGEST_READ = 8192 * SHL_PAGE
};

typedef struct shl_io_statistics {
    shl_traffic traffic;
    uint64_t probes, waits; /* reads that were watched, and those of them that had to wait */
} shl_io_statistics;

typedef struct shl_io_mode {
    const struct shl_read_set *prefetched; /* or NULL */
    shl_bytes *wanted;                     /* unless NULL, each read is noted there, */
    bool is_dry;                           /* and with this, only noted */
    bool bypasses_caches;                  /* and corrects them */
    const atomic_bool *is_needed; /* unless NULL, nobody waits for the reads before it is set */
    bool is_left_over;            /* by the source's `read_many` */
    /* Unless NULL, a source need not confirm at each read that it is unchanged, but may add itself
     * to this list. What was read is of no use before shl_sources_confirm. */
    shl_bytes *unconfirmed;
} shl_io_mode;

/* All zero is a plain one. */
typedef struct shl_io {
    shl_io_mode mode;
    const atomic_bool *halted; /* unless NULL, nothing is retried while it is set */
    bool is_ahead;             /* it works for a loader, which tells when its caller has to wait */
    shl_io_statistics statistics;
    unsigned unwatched; /* bytes, roughly, that may pass before the next read is watched */
    unsigned reader;    /* its number among those who lease descriptors */
    shl_stopwatch watch;
    uint8_t *aligned; /* scratch, for sources with an alignment */
} shl_io;

void shl_io_free(shl_io *io);

static inline bool shl_io_is_halted(const shl_io *io) {
    return io->halted && *io->halted;
}

void shl_traffic_add(shl_traffic *sum, const shl_traffic *part);

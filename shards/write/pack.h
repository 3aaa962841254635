/* Packs a source's pictures: threads read and ready them, and the caller's thread appends. */
#pragma once

#include "write/source.h"

/* What `pack` writes: image and label. */
extern const shl_field shl_pack_fields[2];

typedef struct shl_pack {
    const char *folder;
    const shl_source *source;
    uint64_t seed;
    int threads;
    bool skip_bad;
    shl_writer *writer;
    void (*on_picture)(void *context); /* after each, on the caller's thread; may be NULL */
    void *context;

    /* Results, which add up over calls. */
    uint64_t source_bytes, untiled;
    shl_bytes skipped; /* a terminated message for each picture left out */
} shl_pack;

/* Appends positions [begin, end) of the source's one seeded shuffle. Whoever packs which range,
 * the ranges in order give the same samples. */
shl_status shl_pack_range(shl_pack *pack, uint64_t begin, uint64_t end, shl_error *error);

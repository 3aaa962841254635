/* Packs a sample list or a dataset: threads read and prepare the samples, and the caller's
 * thread appends. */
#pragma once

#include "dataset/dataset.h"
#include "pack/parts.h"
#include "pack/rows.h"

/* The caller sets the members up to the results, and zeros the rest. */
typedef struct shl_pack {
    const shl_sample_list *sample_list;
    shl_dataset *dataset; /* instead of that */
    uint64_t seed;
    int threads;
    bool skip_bad, keeps_order;
    const char *folder;
    shl_writer *writer;               /* of that, unclaimed */
    uint64_t key;                     /* of its parts */
    void (*on_sample)(void *context); /* after each, on the caller's thread; may be NULL */
    void *context;

    shl_bytes
        skipped; /* for each sample left out: its name and a message; the caller may empty it */

    shl_part part; /* that is being filled */
    shl_bytes skipped_in_part;
    shl_rows rows;
    shl_bytes indexes; /* in the source, of the range at hand */
} shl_pack;

uint64_t shl_pack_count(const shl_pack *pack);

/* A hash of its options, its fields, and the stamps of the files that hold many samples. */
uint64_t shl_pack_key(const shl_pack *pack, const shl_bytes *stamps);

/* That of a part with these positions, if it were packed now. */
uint64_t shl_pack_stamp(const shl_pack *pack, uint64_t begin, uint64_t end);

/* Packs positions from `range->begin` on of the source's one seeded shuffle, and moves that behind
 * them: as many as suit one round, so that a failure elsewhere soon stops this rank too. Whoever
 * packs which range, the ranges in order give the same samples. A range's end ends a part. */
shl_status shl_pack_some(shl_pack *pack, shl_range *range, shl_error *error);

/* But for what the caller has set. */
void shl_pack_free(shl_pack *pack);

/* Packs a sample list or a dataset: threads read and prepare the samples, and the caller's
 * thread appends. */
#pragma once

#include "dataset/dataset.h"
#include "pack/sample_list.h"

typedef struct shl_pack {
    const shl_sample_list *sample_list;
    shl_dataset *dataset; /* instead of that */
    uint64_t seed;
    int threads;
    bool skip_bad, keeps_order;
    shl_writer *writer;
    void (*on_sample)(void *context); /* after each, on the caller's thread; may be NULL */
    void *context;

    /* Results, which add up over calls. */
    uint64_t source_bytes, untiled, dim;
    shl_bytes skipped; /* for each sample left out: its name and a message, terminated */
} shl_pack;

uint64_t shl_pack_count(const shl_pack *pack);

/* Appends positions [begin, end) of the source's one seeded shuffle. Whoever packs which range,
 * the ranges in order give the same samples. */
shl_status shl_pack_range(shl_pack *pack, uint64_t begin, uint64_t end, shl_error *error);

/* What the two kinds of dataset share whose samples come from a caller's function. */
#pragma once

#include "dataset/dataset.h"
#include "dataset/packed/manifest.h"

/* The first member of each. */
typedef struct shl_fed {
    shl_dataset dataset;      /* first */
    shl_feed_options options; /* its pointers expire with the open, but for the feed's context */
    shl_manifest schema;
} shl_fed;

/* Makes a dataset of `size` bytes, with no samples yet. Close it also if this fails. */
shl_status shl_fed_open(size_t size, const shl_dataset_ops *ops, const shl_feed_options *options,
                        shl_dataset **dataset, shl_error *error);
void shl_fed_free(shl_dataset *dataset);
void shl_fed_blame(shl_dataset *dataset, uint64_t id, shl_error *error);

/* One sample's values. All zero is none. */
typedef struct shl_fed_sample {
    void **data;
    size_t *sizes;
} shl_fed_sample;

/* With room for the largest. Free it also if this fails. */
shl_status shl_fed_sample_init(shl_fed_sample *sample, const shl_fed *fed, shl_error *error);
void shl_fed_sample_free(shl_fed_sample *sample);

/* Calls the feed, and checks what it gave. SHL_END and SHL_ERR_TIMEOUT pass only from a stream. */
shl_status shl_fed_sample_fill(shl_fed_sample *sample, shl_fed *fed, uint64_t id, shl_error *error);

/* Serves a load from it. */
shl_status shl_fed_sample_load(const shl_fed_sample *sample, shl_reader *reader,
                               const shl_load *load, size_t *size, shl_error *error);

/* A dataset of users' own HDF5 files. open.c has them listed and scanned into a catalog, align.h
 * makes them agree, samples.c numbers their samples, fields.c fits the description to them,
 * caches.c shares out the chunk cache, and load.c reads. */
#pragma once

#include "dataset/dataset.h"
#include "dataset/hdf5/catalog.h"
#include "dataset/hdf5/choice.h"
#include "dataset/hdf5/library/fallback.h"

typedef struct shl_unit {
    uint64_t first_id;
    int64_t first_time, times; /* of its samples, on the last sample axis */
    int64_t file;              /* counted among those that have units */
} shl_unit;

typedef struct shl_file_field {
    shl_chooser chooser;
    shl_choice choice; /* in the first unit */
    bool changes;      /* from unit to unit */
    shl_conversion conversion;
    shl_scaling scaling;
    uint64_t padding;
} shl_file_field;

typedef struct shl_files {
    shl_dataset dataset; /* first */
    shl_description description;
    shl_catalog catalog;

    const shl_variable *lead; /* it has an array in each unit, with all sample axes */
    size_t unit_count;
    shl_unit *units;
    shl_file_field *fields;

    shl_fallback *fallback;
} shl_files;

/* Where a sample lies. */
typedef struct shl_whereabouts {
    size_t unit;
    int64_t indices[SHL_MAX_SAMPLE_AXES];
} shl_whereabouts;

/* Replaces `bytes` with those of all ranks. Each rank takes part, also one that has failed, and all
 * then fail as the first that did. `error` is not NULL. */
shl_status shl_files_share(const shl_files *files, const shl_files_options *options,
                           shl_status status, shl_bytes *bytes, shl_error *error);

/* In this order. */
shl_status shl_files_choose_lead(shl_files *files, shl_error *error);
shl_status shl_files_align(shl_files *files, shl_error *error);
shl_status shl_files_number_samples(shl_files *files, shl_error *error);
shl_whereabouts shl_files_find(const shl_files *files, uint64_t id);

shl_dtype shl_delivered_dtype(const shl_field_spec *spec, const shl_form *form);

/* Fills in the dataset's columns, and extends its fingerprint. */
shl_status shl_files_make_fields(shl_files *files, int slab, shl_error *error);

shl_status shl_files_make_caches(shl_files *files, size_t budget, shl_error *error);

shl_status shl_files_open_reader(shl_dataset *dataset, bool for_loading, shl_reader **reader,
                                 shl_error *error);
void shl_files_close_reader(shl_reader *reader);
shl_status shl_files_load(shl_reader *reader, const shl_load *load, size_t *size, shl_error *error);
void shl_files_blame(shl_dataset *dataset, uint64_t id, shl_error *error);

static inline shl_dataset_name shl_files_name(const shl_files *f, size_t variable, size_t unit) {
    const shl_found *found = shl_found_in(&f->catalog.variables[variable], unit);
    return shl_name_dataset(shl_catalog_file(&f->catalog, found->file)->path, found->group,
                            f->description.variables[variable].path);
}

/* A dataset of arrays where they lie, and a description of what a sample is. open.c has the files
 * listed and scanned into a catalog, align.h makes them agree, coordinates.c finds what is chosen
 * by value, timeline.c joins their times, patches.c measures them, samples.c numbers the samples,
 * fields.c fits the description to them, caches.c shares out the chunk cache, and load.c reads. */
#pragma once

#include "base/hash.h"
#include "dataset/dataset.h"
#include "dataset/described/catalog.h"
#include "dataset/described/choice.h"
#include "dataset/described/foreground.h"
#include "dataset/hdf5/fallback.h"

typedef struct shl_unit {
    uint64_t first_id;
    int64_t first_time, times; /* of its samples, on the last sample axis */
    int64_t file;              /* counted among those that have units */
    int64_t earlier;           /* rows of its file, where shards make a unit of each */
    int64_t patches;           /* for each time: those of the grid, or 1 */
} shl_unit;

typedef struct shl_file_field {
    shl_chooser chooser;
    shl_choice choice;    /* in the first unit */
    unsigned ragged_axes; /* a bit for each of the array's that is delivered at its own length */
    size_t head_size;     /* of a value, which then starts with its shape */
    bool is_plain_flat;   /* its value is a stretch of the first axis, whose table tells its size */
    bool changes;         /* from unit to unit */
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
    uint64_t hashes[2]; /* that become the fingerprint, and the same without the slabs */

    int64_t first_time, end_time; /* that all variables have, if time is continuous */
    int64_t *extents;             /* for each unit and axis of the patch: what it is cut from */
    shl_foreground *foreground;   /* or NULL */

    shl_fallback *fallback;
    shl_dataset **packed; /* for each listed file that is a folder of shards; or NULL if none is */
} shl_files;

/* Where a sample lies. */
typedef struct shl_whereabouts {
    size_t unit;
    int64_t indices[SHL_MAX_SAMPLE_AXES];
    int64_t time;  /* counted as its steps are: within the unit, or through continuous ones */
    int64_t patch; /* its number in the grid */
} shl_whereabouts;

/* Replaces `bytes` with those of all ranks. Each rank takes part, also one that has failed, and all
 * then fail as the first that did. `error` is not NULL. */
shl_status shl_files_share(const shl_files *files, const shl_files_options *options,
                           shl_status status, shl_bytes *bytes, shl_error *error);

/* In this order. */
shl_status shl_files_view_flat_arrays(shl_files *files, shl_error *error);
shl_status shl_files_choose_lead(shl_files *files, shl_error *error);
shl_status shl_files_align(shl_files *files, shl_error *error);
shl_status shl_files_find_coordinates(shl_files *files, shl_error *error);
shl_status shl_files_join_times(shl_files *files, shl_error *error);
shl_status shl_files_number_samples(shl_files *files, shl_error *error);

/* Part of the last. */
shl_status shl_files_measure_patches(shl_files *files, shl_error *error);

shl_whereabouts shl_files_find(const shl_files *files, uint64_t id);

/* Of the units [begin, end) of the lead: how many times lie before a date. */
shl_status shl_files_count_before(const shl_files *files, shl_range units, const char *date,
                                  int64_t *count, shl_error *error);

/* Of the grid in a unit; 1 without one. */
int64_t shl_files_count_patches(const shl_files *files, size_t unit);

/* A pure function of the sample and the key. `centre` is the point to lie around, or NULL. */
shl_patch shl_files_place_patch(const shl_files *files, const shl_whereabouts *where, uint64_t key,
                                const int64_t *centre);

/* What a row's key is drawn for. */
enum {
    SHL_FOR_STEP_SIZE = 0x5731,
    SHL_FOR_PLACE,
    SHL_FOR_FOREGROUND
};

shl_dtype shl_delivered_dtype(const shl_field_spec *spec, const shl_form *form);

/* Fills in the dataset's columns, and extends its fingerprint. */
shl_status shl_files_make_fields(shl_files *files, shl_error *error);

shl_status shl_files_make_caches(shl_files *files, size_t budget, shl_error *error);

shl_status shl_files_open_reader(shl_dataset *dataset, bool for_loading, shl_reader **reader,
                                 shl_error *error);
void shl_files_close_reader(shl_reader *reader);
shl_status shl_files_load(shl_reader *reader, const shl_load *load, size_t *size, shl_error *error);
void shl_files_blame(shl_dataset *dataset, uint64_t id, shl_error *error);

static inline void shl_files_hash(shl_files *f, const void *data, size_t size) {
    for (int i = 0; i < 2; i++)
        f->hashes[i] = shl_hash_more(f->hashes[i], data, size);
}

static inline shl_dataset_name shl_files_name(const shl_files *f, size_t variable, size_t unit) {
    const shl_found *found = shl_found_in(&f->catalog.variables[variable], unit);
    return shl_name_dataset(shl_catalog_file(&f->catalog, found->file)->path, found->group,
                            &f->description.variables[variable]);
}

/* What the files hold. Each process scans some of them into records, and all read all records.
 *
 * A file may also be a folder that is one store. A unit is a file, or one of its groups: what holds
 * one array of each variable. The records are, for each file, an shl_file_head; for each unit, its
 * group; and for each variable that the file may have, an shl_record followed by what that
 * announces. All is padded to 8 bytes, so that the catalog can point into it. A meaning stands
 * behind the first record that has it, and others refer back to that. */
#pragma once

#include "dataset/chunked/array.h"
#include "dataset/chunked/cache.h"
#include "dataset/described/listing.h"
#include "dataset/formats/format.h"

typedef struct shl_stamp {
    uint64_t hash; /* changes whenever the file's bytes may have */
    shl_identity identity;
} shl_stamp;

typedef struct shl_file_head {
    shl_stamp stamp;
    uint64_t units;
    uint64_t manifest_size; /* of shards; it follows */
} shl_file_head;

typedef struct shl_record {
    uint64_t is_present;
    uint64_t has_form; /* unless it is that of the variable's last array */
    uint64_t
        holders; /* other files with its bytes, such as a link leads to: a stamp and a path each */
    uint64_t missing_files;
    uint64_t memory_size, chunks_size, offsets_size, flat_axis;
    uint64_t longest, holds_picture, hash;
    uint64_t
        meanings_size; /* of new ones. Unless that is SHL_NO_MEANINGS, all their distances follow */
} shl_record;

#define SHL_NO_MEANINGS UINT64_MAX

/* How an array is turned to agree with others. Its axes are numbered as fields see them. */
typedef struct shl_view {
    shl_form form;
    int stored[SHL_MAX_RANK];
    const int64_t *orders[SHL_MAX_RANK];     /* the stored index at each place, or NULL */
    const shl_meaning *models[SHL_MAX_RANK]; /* whose coordinates those give */
    const shl_recoding *recoding;
} shl_view;

typedef struct shl_listed {
    const char *path;
    uint64_t owner;
    const shl_stamp *stamp; /* among the records; for a file of the listing, it starts its head */
} shl_listed;

typedef struct shl_found {
    shl_array array;
    size_t file, holder; /* that it was found in, and the first that has its bytes */
    const char *group;
    const shl_record *record;
    const uint64_t *distances; /* back from here to each meaning, or 0; or NULL */
    shl_view *view;            /* or NULL */
    const uint64_t *offsets;   /* if it is flat. Its view then has one more axis, for the samples */
} shl_found;

typedef struct shl_variable {
    shl_bytes found; /* shl_found */
    shl_chunk_cache *cache;
    bool caches_plain;   /* none of its arrays is filtered, but they are tiny */
    size_t first_member; /* the variable whose cache it shares, of the same records; or itself */
    bool is_shared;      /* several fields of a sample read those */
    int64_t *starts; /* if its time is continuous: where each array's begins, and the last's ends */
} shl_variable;

/* All zero is empty. */
typedef struct shl_catalog {
    shl_bytes listing, records;
    shl_bytes files; /* shl_listed: those of the listing, then the holders */
    size_t listed, variable_count;
    shl_variable *variables;
    shl_bytes others; /* the numbers of the files that have no variable */
    shl_bytes owned;  /* pointers to what views are made of */
} shl_catalog;

static inline shl_listed *shl_catalog_file(const shl_catalog *catalog, size_t file) {
    return (shl_listed *)catalog->files.data + file;
}

static inline size_t shl_found_count(const shl_variable *variable) {
    return variable->found.size / sizeof(shl_found);
}

/* A variable with one array shows it in every unit. */
static inline shl_found *shl_found_in(const shl_variable *variable, size_t unit) {
    return (shl_found *)variable->found.data +
           (variable->found.size > sizeof(shl_found) ? unit : 0);
}

/* As fields see it. */
static inline const shl_form *shl_found_form(const shl_found *found) {
    return found->view ? &found->view->form : found->array.form;
}

static inline const shl_meaning *shl_found_meaning(const shl_found *found, int which) {
    if (!found->distances || !found->distances[which])
        return NULL;
    return (const shl_meaning *)((const uint8_t *)found->distances - found->distances[which]);
}

static inline bool shl_may_hold(const shl_listed *file, const shl_description *d, size_t variable) {
    return file->owner == (d->variables[variable].files ? variable : SHL_ANY_VARIABLE);
}

/* Once `listing` is there. */
shl_status shl_catalog_list(shl_catalog *catalog, shl_error *error);

/* Appends the records of these files to `records`. It calls HDF5. */
shl_status shl_catalog_scan(const shl_catalog *catalog, const shl_description *description,
                            shl_descriptors *descriptors, shl_range files,
                            const shl_files_options *options, shl_bytes *records, shl_error *error);

/* Once all `records` are there. Fails if a variable is missing from files where it should be. */
shl_status shl_catalog_read(shl_catalog *catalog, const shl_description *description,
                            shl_error *error);

/* Part of that. Refuses files without any variable, unless their names say that they have others.
 */
shl_status shl_catalog_check_others(const shl_catalog *catalog, const shl_description *description,
                                    shl_error *error);

void shl_catalog_free(shl_catalog *catalog);

typedef struct shl_dataset_name {
    char text[600];
} shl_dataset_name;

/* Such as "a.h5: /0023/data", for messages. */
shl_dataset_name shl_name_dataset(const char *file, const char *group,
                                  const shl_variable_spec *variable);

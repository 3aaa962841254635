/* Reads one layer of a field, step by step, from the arrays that hold its times. */
#pragma once

#include "dataset/described/files.h"
#include "dataset/described/packed.h"

/* What all fields of a row share. */
typedef struct shl_drawn {
    uint64_t id, key;
    shl_whereabouts where;
    int64_t step_size;
    shl_patch patch;
    bool has_patch; /* which is placed when a field first needs it */
} shl_drawn;

typedef struct shl_files_reader {
    shl_reader common; /* first */
    shl_array_reader arrays;
    shl_packed_reader packed;
    shl_bytes list;   /* the values of a variable-length element, from the library */
    shl_bytes labels; /* in which the foreground is looked for */
    shl_drawn drawn;  /* of the last load */
    unsigned part;
    bool has_drawn;
} shl_files_reader;

/* `*size` is that of the layers before, or SIZE_MAX, and becomes the field's. The field's own
 * choice serves unless `choice` is given. */
shl_status shl_gather_layer(shl_files_reader *reader, const shl_file_field *field,
                            const shl_choice *choice, const shl_load *load, size_t *size,
                            shl_error *error);

/* The array that holds the field at this offset in time, and where in it. */
size_t shl_find_step(const shl_files *files, const shl_field_spec *spec,
                     const shl_whereabouts *where, int64_t offset, int64_t *indices);

/* Places the drawn sample's patch, around its foreground as chance has it. */
shl_status shl_draw_patch(shl_files_reader *reader, shl_error *error);

/* Such as "[3, 17]". */
typedef struct shl_index_words {
    char text[24 * SHL_MAX_SAMPLE_AXES];
} shl_index_words;

shl_index_words shl_spell_indices(const int64_t *indices, int count);

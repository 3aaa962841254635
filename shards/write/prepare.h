/* Readies a sample for a shard: has each kind check its value, then compresses and checksums. Any
 * thread may. */
#pragma once

#include "dataset/packed/compression.h"
#include "fields/kind.h"

typedef struct shl_prepared_value {
    shl_value stored; /* the caller's bytes, or one of those below */
    size_t size;      /* before compression */
    shl_bytes checksums, compressed;
    shl_stored_value of_kind; /* as its kind has made it */
} shl_prepared_value;

/* All zero is empty. It keeps its memory from sample to sample. */
typedef struct shl_prepared {
    size_t count;
    shl_prepared_value *values; /* per field, then the name */
    uint64_t hash;              /* of the fields before compression */
    shl_compressor compressor;
    size_t field_at_fault; /* after a failure */
} shl_prepared;

/* What does not change while a writer is open. */
typedef struct shl_preparation {
    const shl_column *columns;
    size_t field_count;
    shl_writer_options options; /* but for their pointers */
} shl_preparation;

/* The name may be NULL. Messages name the field, but not the sample. */
shl_status shl_prepare(shl_prepared *prepared, const shl_preparation *how, const char *name,
                       const shl_value *values, shl_error *error);
void shl_prepared_free(shl_prepared *prepared);

/* Makes these bytes the stored ones, with their checksums. False if memory runs out. */
bool shl_prepared_sum(shl_prepared_value *value, shl_value stored);

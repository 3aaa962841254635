/* The header of classic netCDF, in its versions 1, 2 and 5. The format is big-endian throughout. */
#pragma once

#include <jansson.h>

#include "base/bytes.h"
#include "dataset/chunked/array.h"

typedef struct shl_netcdf_variable {
    shl_value name; /* these point into the file's bytes */
    shl_value dimensions[SHL_MAX_RANK];
    int64_t dims[SHL_MAX_RANK];
    size_t rank; /* it may be more than those hold */
    shl_dtype dtype;
    bool is_text, has_records;
    uint64_t begin, size; /* of its values, or those of its first record */
    json_t *attributes;
} shl_netcdf_variable;

/* All zero is empty. */
typedef struct shl_netcdf_header {
    shl_bytes variables;
    json_t *attributes;
    uint64_t records, record_size;
} shl_netcdf_header;

/* Of a file that starts with "CDF". SHL_END if it takes more than its `head`. Free it in any case.
 */
shl_status shl_netcdf_parse(shl_netcdf_header *header, shl_value head, uint64_t file_size,
                            shl_error *error);
void shl_netcdf_free(shl_netcdf_header *header);

/* A tensor that is not stored: zeros, for the transform to write into. */
#include <string.h>

#include "fields/row.h"

static shl_status fill(const shl_output *output, const shl_row *row, shl_error *error) {
    memset(shl_row_memory(output, row), 0, output->row_size);
    return SHL_OK;
}

const shl_kind shl_extra_kind = {.tag = 5, .fill = fill};

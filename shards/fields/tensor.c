/* A value of one type and shape, read straight into its row. */
#include "array/field.h"
#include "fields/row.h"

static bool stores(const shl_field *field) {
    return field->kind == SHL_FIELD_TENSOR;
}

static shl_status prepare(const shl_field *field, const shl_writer_options *options,
                          shl_stored_value *v, shl_error *error) {
    if (v->value.size == shl_field_size(field))
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%zu bytes, but its type and shape make %zu",
                    v->value.size, shl_field_size(field));
}

static shl_status fill(const shl_output *output, const shl_row *row, shl_error *error) {
    size_t size = output->row_size;
    return shl_row_load(output, row, &size, error);
}

const shl_kind shl_tensor_kind = {
    .tag = 0,
    .reads = true,
    .is_verbatim = true,
    .stores = stores,
    .prepare = prepare,
    .fill = fill,
};

/* One value after the other. */
#include "write/prepare.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/limits.h"

bool shl_prepared_sum(shl_prepared_value *v, shl_value value) {
    v->stored = value;
    v->checksums.size = 0;
    for (size_t block = 0; block < shl_block_count(value.size); block++) {
        size_t offset = block * SHL_BLOCK_SIZE;
        const void *data = value.size ? (const uint8_t *)value.data + offset : (const void *)"";
        shl_bytes_put_u64(&v->checksums,
                          shl_hash(data, SHL_MIN(value.size - offset, SHL_BLOCK_SIZE)));
    }
    return !v->checksums.failed;
}

static shl_status prepare_field(shl_prepared *p, const shl_preparation *how, size_t c,
                                shl_value value, shl_error *error) {
    const shl_column *column = &how->columns[c];
    const shl_kind *kind = shl_kind_storing(&column->field);
    shl_prepared_value *v = &p->values[c];
    if (!value.data && value.size)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the data is NULL");
    SHL_TRY(shl_limit_check(SHL_LIMIT_VALUE_BYTES, value.size, error));
    v->of_kind.value = value;
    if (kind->prepare)
        SHL_TRY(kind->prepare(&column->field, &how->options, &v->of_kind, error));
    value = v->of_kind.value;
    v->size = value.size;
    if (!shl_prepared_sum(v, value))
        return SHL_FAIL_MEMORY(error);
    for (size_t at = 0; at < v->checksums.size; at += sizeof(uint64_t))
        p->hash = shl_hash_more(p->hash, v->checksums.data + at, sizeof(uint64_t));
    if (!column->is_compressed)
        return SHL_OK;
    SHL_TRY(shl_value_compress(&p->compressor, column, how->options.compression, value,
                               &v->compressed, error));
    return shl_prepared_sum(v, (shl_value){v->compressed.data, v->compressed.size})
               ? SHL_OK
               : SHL_FAIL_MEMORY(error);
}

shl_status shl_prepare(shl_prepared *p, const shl_preparation *how, const char *name,
                       const shl_value *values, shl_error *error) {
    if (!p->values && !(p->values = calloc(how->field_count + 1, sizeof *p->values)))
        return SHL_FAIL_MEMORY(error);
    p->count = how->field_count + 1;
    p->hash = p->field_at_fault = 0;
    shl_prepared_value *last = &p->values[how->field_count];
    last->size = name ? strlen(name) : 0;
    if (last->size > SHL_LONGEST_NAME)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "its name is above the limit of %d bytes",
                        SHL_LONGEST_NAME);
    for (size_t c = 0; c < how->field_count; c++)
        SHL_TRY(SHL_WITHIN(prepare_field(p, how, p->field_at_fault = c, values[c], error), error,
                           "field %s: ", how->columns[c].field.name));
    return shl_prepared_sum(last, (shl_value){name, last->size}) ? SHL_OK : SHL_FAIL_MEMORY(error);
}

void shl_prepared_free(shl_prepared *p) {
    for (size_t c = 0; c < p->count; c++) {
        shl_bytes_free(&p->values[c].checksums);
        shl_bytes_free(&p->values[c].compressed);
        shl_bytes_free(&p->values[c].of_kind.scratch[0]);
        shl_bytes_free(&p->values[c].of_kind.scratch[1]);
    }
    free(p->values);
    shl_compressor_free(&p->compressor);
}

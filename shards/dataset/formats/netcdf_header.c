/* The header is three lists: of dimensions, of the file's attributes, and of variables. */
#include "dataset/formats/netcdf_header.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"
#include "dataset/formats/attributes.h"

enum {
    DIMENSIONS = 10,
    VARIABLES,
    ATTRIBUTES,
    CHARACTERS = 2,
    LONGEST_NAME = 256
};

typedef struct dimension {
    shl_value name;
    uint64_t length; /* 0 for that of the records */
} dimension;

typedef struct parser {
    shl_cursor in;
    int version, width; /* the latter: bytes of a count */
    shl_bytes dimensions;
} parser;

/* All is padded to four bytes. */
static const uint8_t *take(parser *p, uint64_t size) {
    const uint8_t *taken = p->in.data;
    size = shl_round_up(SHL_MIN(size, INT64_MAX), 4);
    if ((p->in.failed |= size > p->in.left))
        return NULL;
    p->in = (shl_cursor){taken + size, p->in.left - size};
    return taken;
}

static uint64_t take_number(parser *p, int width) {
    const uint8_t *bytes = take(p, (uint64_t)width);
    return bytes ? shl_big_endian(bytes, width) : 0;
}

static shl_value take_name(parser *p) {
    uint64_t size = take_number(p, p->width);
    const uint8_t *text = take(p, size);
    return text ? (shl_value){text, size} : (shl_value){""};
}

static shl_status refuse(const parser *p, const char *what, shl_error *error) {
    return p->in.failed
               ? SHL_END
               : SHL_FAIL(error, SHL_ERR_DATA, "its netCDF header is damaged: it has %s", what);
}

static shl_status take_list(parser *p, uint64_t tag, uint64_t *count, shl_error *error) {
    uint64_t found = take_number(p, 4);
    *count = take_number(p, p->width);
    return p->in.failed || (found != tag && (found || *count))
               ? refuse(p, "a list of the wrong kind", error)
               : SHL_OK;
}

static shl_status take_type(parser *p, shl_dtype *dtype, bool *is_text, shl_error *error) {
    static const shl_dtype types[] = {SHL_I8, SHL_U8,  SHL_I16, SHL_I32, SHL_F32, SHL_F64,
                                      SHL_U8, SHL_U16, SHL_U32, SHL_I64, SHL_U64};
    uint64_t type = take_number(p, 4);
    if (type == 0 || type > SHL_COUNT(types))
        return refuse(p, "an unknown type", error);
    *dtype = types[type - 1];
    *is_text = type == CHARACTERS;
    return SHL_OK;
}

static json_t *make_numbers(const uint8_t *stored, shl_dtype dtype, int64_t count) {
    ptrdiff_t size = (ptrdiff_t)shl_dtype_size(dtype);
    shl_conversion conversion = {dtype, size > 1,
                                 .to = dtype >= SHL_F16 || dtype == SHL_U64 ? SHL_F64 : SHL_I64};
    void *values = calloc((size_t)count + 1, sizeof(double));
    if (values && count)
        shl_convert(&(shl_box){stored, values, 0, 1, {{(size_t)count, size, sizeof(double)}}},
                    &conversion);
    json_t *made = values ? shl_attribute_make(values, conversion.to, count != 1, &count) : NULL;
    free(values);
    return made;
}

static shl_status take_attributes(parser *p, json_t **attributes, shl_error *error) {
    uint64_t count;
    SHL_TRY(take_list(p, ATTRIBUTES, &count, error));
    if (!(*attributes = json_object()))
        return SHL_FAIL_MEMORY(error);
    for (uint64_t i = 0; i < count; i++) {
        shl_value name = take_name(p);
        shl_dtype dtype = SHL_U8;
        bool is_text = false;
        SHL_TRY(take_type(p, &dtype, &is_text, error));
        uint64_t length = take_number(p, p->width);
        const char *stored =
            (const char *)take(p, shl_mul_saturated(length, shl_dtype_size(dtype)));
        if (!stored)
            return SHL_END;
        json_t *value = is_text ? json_stringn_nocheck(stored, strnlen(stored, length))
                                : make_numbers((const uint8_t *)stored, dtype, (int64_t)length);
        char key[LONGEST_NAME + 1];
        snprintf(key, sizeof key, "%.*s", (int)name.size, (const char *)name.data);
        if (json_object_set_new_nocheck(*attributes, key, value) != 0)
            return SHL_FAIL_MEMORY(error);
    }
    return SHL_OK;
}

/* The size that the header states is cut off for large variables, so it is worked out. */
static shl_status take_variable(parser *p, shl_netcdf_variable *v, shl_error *error) {
    v->name = take_name(p);
    v->rank = take_number(p, p->width);
    v->size = 1;
    for (size_t axis = 0; axis < v->rank; axis++) {
        uint64_t number = take_number(p, p->width);
        if (p->in.failed || number >= p->dimensions.size / sizeof(dimension))
            return refuse(p, "an unknown dimension", error);
        dimension d = ((const dimension *)p->dimensions.data)[number];
        if (d.length == 0 && axis > 0)
            return refuse(p, "records along an axis other than the first", error);
        v->has_records |= d.length == 0;
        v->size = shl_mul_saturated(v->size, SHL_MAX(d.length, 1));
        v->dimensions[SHL_MIN(axis, SHL_MAX_RANK - 1)] = d.name;
        v->dims[SHL_MIN(axis, SHL_MAX_RANK - 1)] = (int64_t)SHL_MIN(d.length, INT64_MAX);
    }
    SHL_TRY(take_attributes(p, &v->attributes, error));
    SHL_TRY(take_type(p, &v->dtype, &v->is_text, error));
    take_number(p, p->width);
    v->begin = take_number(p, p->version == 1 ? 4 : 8);
    v->size = SHL_MIN(shl_mul_saturated(v->size, shl_dtype_size(v->dtype)), INT64_MAX);
    return p->in.failed ? SHL_END : SHL_OK;
}

/* A record has a padded part of each variable, or the bare part of the only one. A file that was
 * streamed does not say how many it has. */
static void measure_records(shl_netcdf_header *h, bool is_streamed, uint64_t file_size) {
    shl_netcdf_variable *variables = (shl_netcdf_variable *)h->variables.data, *first = NULL;
    size_t count = h->variables.size / sizeof *variables;
    for (size_t i = 0; i < count; i++) {
        if (!variables[i].has_records)
            continue;
        h->record_size =
            first ? shl_add_saturated(shl_round_up(SHL_MIN(h->record_size, INT64_MAX), 4),
                                      shl_round_up(variables[i].size, 4))
                  : variables[i].size;
        first = first ? first : &variables[i];
    }
    if (is_streamed)
        h->records = first ? (file_size - SHL_MIN(first->begin, file_size)) / h->record_size : 0;
    for (size_t i = 0; i < count; i++)
        if (variables[i].has_records)
            variables[i].dims[0] = (int64_t)SHL_MIN(h->records, INT64_MAX);
}

static shl_status parse(parser *p, shl_netcdf_header *h, uint64_t file_size, shl_error *error) {
    p->version = (int)(take_number(p, 4) & 0xff);
    if (p->version != 1 && p->version != 2 && p->version != 5)
        return refuse(p, "an unknown version", error);
    p->width = p->version == 5 ? 8 : 4;
    h->records = take_number(p, p->width);
    uint64_t count;
    SHL_TRY(take_list(p, DIMENSIONS, &count, error));
    for (uint64_t i = 0; i < count && !p->in.failed; i++) {
        dimension d = {take_name(p)};
        d.length = take_number(p, p->width);
        shl_bytes_put(&p->dimensions, &d, sizeof d);
    }
    if (p->dimensions.failed)
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(take_attributes(p, &h->attributes, error));
    SHL_TRY(take_list(p, VARIABLES, &count, error));
    for (uint64_t i = 0; i < count; i++) {
        shl_netcdf_variable *v = shl_bytes_extend(&h->variables, sizeof *v);
        if (!v)
            return SHL_FAIL_MEMORY(error);
        SHL_TRY(take_variable(p, memset(v, 0, sizeof *v), error));
    }
    measure_records(h, h->records == UINT64_MAX >> (64 - 8 * p->width), file_size);
    return SHL_OK;
}

shl_status shl_netcdf_parse(shl_netcdf_header *h, shl_value head, uint64_t file_size,
                            shl_error *error) {
    parser p = {{head.data, head.size}};
    shl_status status = parse(&p, h, file_size, error);
    shl_bytes_free(&p.dimensions);
    return status;
}

void shl_netcdf_free(shl_netcdf_header *h) {
    for (size_t i = 0; i < h->variables.size / sizeof(shl_netcdf_variable); i++)
        json_decref(((shl_netcdf_variable *)h->variables.data)[i].attributes);
    json_decref(h->attributes);
    shl_bytes_free(&h->variables);
    *h = (shl_netcdf_header){0};
}

/* Goes down through compounds and arrays to the numbers, and builds a memory type on the way back.
 */
#include "dataset/hdf5/types.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "dataset/formats/stored_array.h"
#include "write/hdf5_file.h"

enum {
    DEEPEST_MEMBER = 8,
    LONGEST_MEMBER = 256
};

void shl_form_needs_library(shl_form *form, const char *format, ...) {
    if (form->route == SHL_ROUTE_LIBRARY)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(form->reason, sizeof form->reason, format, arguments);
    va_end(arguments);
    form->route = SHL_ROUTE_LIBRARY;
}

static bool has_fields(hid_t type, size_t exponent_bits) {
    size_t sign, exponent_at, exponent, fraction_at, fraction, bits = 8 * H5Tget_size(type);
    H5Tget_fields(type, &sign, &exponent_at, &exponent, &fraction_at, &fraction);
    return sign == bits - 1 && exponent == exponent_bits && fraction == sign - exponent &&
           exponent_at == fraction && fraction_at == 0 && H5Tget_norm(type) == H5T_NORM_IMPLIED &&
           H5Tget_ebias(type) == ((size_t)1 << (exponent - 1)) - 1;
}

/* False for a layout of bits that C has no type for; `*dtype` is then one that holds its values. */
static bool name_number(hid_t type, shl_dtype *dtype) {
    size_t size = H5Tget_size(type);
    H5T_order_t order = H5Tget_order(type);
    bool is_plain = H5Tget_precision(type) == 8 * size && H5Tget_offset(type) == 0 &&
                    (order == H5T_ORDER_LE || order == H5T_ORDER_BE);
    if (H5Tget_class(type) != H5T_FLOAT) {
        bool is_signed = H5Tget_class(type) == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2;
        *dtype = (shl_dtype)((size > 4   ? SHL_U64
                              : size > 2 ? SHL_U32
                              : size > 1 ? SHL_U16
                                         : SHL_U8) +
                             is_signed);
        return is_plain && size == shl_dtype_size(*dtype);
    }
    *dtype = size > 4 ? SHL_F64 : SHL_F32;
    if (!is_plain || size != 2)
        return is_plain && size == shl_dtype_size(*dtype) && has_fields(type, size == 4 ? 8 : 11);
    *dtype = has_fields(type, 5) ? SHL_F16 : has_fields(type, 8) ? SHL_BF16 : SHL_F32;
    return *dtype != SHL_F32;
}

static bool member_is(hid_t type, unsigned index, const char *const *names) {
    char *name = H5Tget_member_name(type, index);
    while (name && *names && strcasecmp(name, *names) != 0)
        names++;
    H5free_memory(name);
    return name && *names;
}

/* The type of both parts of a complex number, or -1. */
static hid_t complex_part(hid_t type) {
#if H5_VERSION_GE(2, 0, 0)
    if (H5Tget_class(type) == H5T_COMPLEX)
        return H5Tget_super(type);
#endif
    if (H5Tget_class(type) != H5T_COMPOUND || H5Tget_nmembers(type) != 2 ||
        !member_is(type, 0, (const char *[]){"r", "re", "real", NULL}) ||
        !member_is(type, 1, (const char *[]){"i", "im", "img", "imag", NULL}))
        return -1;
    hid_t real = H5Tget_member_type(type, 0), imaginary = H5Tget_member_type(type, 1);
    size_t size = H5Tget_size(real);
    bool is_pair = H5Tequal(real, imaginary) > 0 && H5Tget_size(type) == 2 * size &&
                   H5Tget_member_offset(type, 1) == size;
    H5Tclose(imaginary);
    if (!is_pair)
        H5Tclose(real);
    return is_pair ? real : -1;
}

static shl_status refuse_compound(hid_t type, const char *member, shl_error *error) {
    if (member)
        shl_error_set(error, SHL_ERR_ARGUMENT, "it has no member %s; it has:", member);
    else
        shl_error_set(error, SHL_ERR_ARGUMENT, "it is a compound; choose a \"member\" among:");
    for (int i = 0; i < H5Tget_nmembers(type); i++) {
        char *name = H5Tget_member_name(type, (unsigned)i);
        shl_error_append(error, " %s", name ? name : "?");
        H5free_memory(name);
    }
    return SHL_ERR_ARGUMENT;
}

/* Takes a type for its own, and replaces it by the one within. */
static void descend(hid_t *type, hid_t inner) {
    H5Tclose(*type);
    *type = inner;
}

/* For an enum of one byte. */
static bool is_bool(hid_t type) {
    uint8_t no = 1, yes = 0;
    return H5Tget_nmembers(type) == 2 && member_is(type, 0, (const char *[]){"false", NULL}) &&
           member_is(type, 1, (const char *[]){"true", NULL}) &&
           H5Tget_member_value(type, 0, &no) >= 0 && H5Tget_member_value(type, 1, &yes) >= 0 &&
           no == 0 && yes == 1;
}

static shl_status read_number(hid_t type, shl_form *form, hid_t *memory, shl_error *error) {
    hid_t part = complex_part(type);
    bool is_pair = part >= 0, is_enum = H5Tget_class(type) == H5T_ENUM;
    hid_t number = is_pair ? part : is_enum ? H5Tget_super(type) : H5Tcopy(type);
    H5T_class_t kind = H5Tget_class(number);
    bool is_number = kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_BITFIELD;
    bool is_plain = is_number && name_number(number, &form->dtype);
    form->swaps = is_plain && H5Tget_size(number) > 1 && H5Tget_order(number) == H5T_ORDER_BE;
    H5Tclose(number);
    if (kind == H5T_COMPOUND)
        return refuse_compound(type, NULL, error);
    if (!is_number || (!is_plain && is_pair))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "its elements are not numbers or text");
    if (!is_plain)
        shl_form_needs_library(form, "its numbers have an unusual layout");
    *memory = is_plain ? H5Tcopy(type) : shl_h5_type(&(shl_h5){0}, form->dtype);
    if (is_enum && is_plain && form->dtype <= SHL_I8 && is_bool(type))
        form->dtype = SHL_BOOL;
    form->is_complex = is_pair && (form->dtype == SHL_F32 || form->dtype == SHL_F64);
    return is_pair ? shl_form_add_axis(form, 2, error) : SHL_OK;
}

static shl_status read_scalar(hid_t type, shl_form *form, hid_t *memory, shl_error *error) {
    H5T_class_t kind = H5Tget_class(type);
    if (kind != H5T_STRING && kind != H5T_OPAQUE)
        return read_number(type, form, memory, error);
    *memory = H5Tcopy(type);
    form->dtype = SHL_U8;
    form->is_text = kind == H5T_STRING;
    form->varies = form->is_text && H5Tis_variable_str(type) > 0;
    return form->varies ? SHL_OK : shl_form_add_axis(form, H5Tget_size(type), error);
}

static shl_status read_leaf(hid_t type, shl_form *form, hid_t *memory, shl_error *error) {
    H5T_class_t kind = H5Tget_class(type);
    if (kind != H5T_ARRAY && kind != H5T_VLEN)
        return read_scalar(type, form, memory, error);
    hsize_t dims[H5S_MAX_RANK];
    int count = kind == H5T_ARRAY ? H5Tget_array_dims2(type, dims) : 0;
    for (int i = 0; i < count; i++)
        SHL_TRY(shl_form_add_axis(form, dims[i], error));
    hid_t inner = H5Tget_super(type);
    shl_status status = read_scalar(inner, form, memory, error);
    H5Tclose(inner);
    SHL_TRY(status);
    if (form->varies || (kind == H5T_VLEN && form->rank > form->file_rank))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "its elements nest lists, texts or arrays");
    form->varies = kind == H5T_VLEN;
    descend(memory, form->varies ? H5Tvlen_create(*memory)
                                 : H5Tarray_create2(*memory, (unsigned)count, dims));
    return SHL_OK;
}

typedef struct member_path {
    int depth;
    char names[DEEPEST_MEMBER][LONGEST_MEMBER];
} member_path;

/* A name may itself hold dots. */
static shl_status find_member(hid_t *type, const char *member, member_path *path, shl_form *form,
                              shl_error *error) {
    while (member) {
        if (H5Tget_class(*type) != H5T_COMPOUND || path->depth == DEEPEST_MEMBER)
            return SHL_FAIL(error, SHL_ERR_ARGUMENT, "it has no member %s: it is no compound",
                            member);
        const char *dot = H5Tget_member_index(*type, member) < 0 ? strchr(member, '.') : NULL;
        char *name = path->names[path->depth++];
        snprintf(name, LONGEST_MEMBER, "%.*s", dot ? (int)(dot - member) : LONGEST_MEMBER - 1,
                 member);
        int index = H5Tget_member_index(*type, name);
        if (index < 0)
            return refuse_compound(*type, name, error);
        form->member_offset += H5Tget_member_offset(*type, (unsigned)index);
        descend(type, H5Tget_member_type(*type, (unsigned)index));
        member = dot ? dot + 1 : NULL;
    }
    return SHL_OK;
}

shl_status shl_h5_read_type(hid_t type, const char *member, shl_form *form, hid_t *memory,
                            size_t *dense_size, shl_error *error) {
    /* HDF5 tells such a type's offsets in memory, which are not those in the file. */
    if (member && (H5Tdetect_class(type, H5T_VLEN) > 0 || H5Tdetect_class(type, H5T_STRING) > 0 ||
                   H5Tdetect_class(type, H5T_REFERENCE) > 0))
        shl_form_needs_library(form, "its compound holds lists, texts or references");
    member_path path = {0};
    hid_t leaf = H5Tcopy(type);
    *memory = -1;
    shl_status status = find_member(&leaf, member, &path, form, error);
    if (status == SHL_OK)
        status = read_leaf(leaf, form, memory, error);
    H5Tclose(leaf);
    SHL_TRY(status);
    *dense_size = H5Tget_size(*memory);
    form->element_size = form->varies ? SHL_REFERENCE_SIZE : H5Tget_size(type);
    while (path.depth-- > 0) {
        hid_t compound = H5Tcreate(H5T_COMPOUND, *dense_size);
        H5Tinsert(compound, path.names[path.depth], 0, *memory);
        descend(memory, compound);
    }
    return SHL_OK;
}

void shl_h5_list_members(hid_t type, const char *member, shl_bytes *names) {
    hid_t inner = H5Tcopy(type);
    bool exists = find_member(&inner, *member ? member : NULL, &(member_path){0}, &(shl_form){0},
                              NULL) == SHL_OK;
    for (int i = 0; exists && H5Tget_class(inner) == H5T_COMPOUND && i < H5Tget_nmembers(inner);
         i++) {
        char *name = H5Tget_member_name(inner, (unsigned)i);
        shl_bytes_put(names, member, strlen(member));
        shl_bytes_put(names, ".", *member ? 1 : 0);
        shl_bytes_put_text(names, name ? name : "?");
        H5free_memory(name);
    }
    H5Tclose(inner);
}

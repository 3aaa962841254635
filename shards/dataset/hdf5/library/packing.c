/* netCDF's attributes for packed and missing values. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "dataset/hdf5/library/opened.h"

/* How many numbers it has; 0 if it is absent, or if it has not from `least` to `most`, which is
 * noted. */
static size_t read_numbers(shl_opened *o, const char *name, double *values, size_t least,
                           size_t most) {
    if (H5Aexists(o->dataset, name) <= 0)
        return 0;
    hid_t attribute = H5Aopen(o->dataset, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    size_t count = (size_t)H5Sget_simple_extent_npoints(space);
    bool is_read =
        count >= least && count <= most && H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0;
    H5Sclose(space);
    H5Aclose(attribute);
    if (!is_read)
        snprintf(o->form.odd_attribute, sizeof o->form.odd_attribute, "%s", name);
    return is_read ? count : 0;
}

static bool says_unsigned(hid_t dataset) {
    if (H5Aexists(dataset, "_Unsigned") <= 0)
        return false;
    hid_t attribute = H5Aopen(dataset, "_Unsigned", H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    char text[16] = "", *held = NULL;
    if (H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1) {
        if (H5Tis_variable_str(type) > 0)
            H5Aread(attribute, type, (void *)&held);
        else if (H5Tget_size(type) < sizeof text)
            H5Aread(attribute, type, text);
    }
    bool says = strcasecmp(held ? held : text, "true") == 0;
    H5free_memory(held);
    H5Sclose(space);
    H5Tclose(type);
    H5Aclose(attribute);
    return says;
}

/* What netCDF gives where nothing was written. Bytes have none that counts as missing. */
static double default_fill(shl_dtype dtype) {
    switch (dtype) {
    case SHL_I16:
        return -32767;
    case SHL_U16:
        return 65535;
    case SHL_I32:
        return -2147483647;
    case SHL_U32:
        return 4294967295;
    case SHL_I64:
        return -0x1p63;
    case SHL_U64:
        return 0x1p64;
    default:
        return dtype == SHL_F32 || dtype == SHL_F64 ? 0x1.ep122 : NAN;
    }
}

/* An attribute may have a wider type than the values that it is compared with. */
static double as_stored(double value, shl_dtype dtype, double wrap) {
    uint64_t stored;
    if (dtype >= SHL_F16 && dtype <= SHL_F32) {
        shl_convert(&(shl_box){(uint8_t *)&value, (uint8_t *)&stored},
                    &(shl_conversion){SHL_F64, .to = dtype});
        shl_convert(&(shl_box){(uint8_t *)&stored, (uint8_t *)&value},
                    &(shl_conversion){dtype, .to = SHL_F64});
    }
    return value < 0 ? value + wrap : value;
}

void shl_opened_read_packing(shl_opened *o) {
    shl_packing *p = &o->form.packing;
    shl_dtype dtype = o->form.dtype;
    *p = (shl_packing){1, 0, {default_fill(dtype), NAN, NAN, NAN}, {-INFINITY, INFINITY}};
    if ((dtype == SHL_I8 || dtype == SHL_I16 || dtype == SHL_I32 || dtype == SHL_I64) &&
        says_unsigned(o->dataset))
        p->wrap = ldexp(1, 8 * (int)shl_dtype_size(dtype));
    o->form.is_packed = read_numbers(o, "scale_factor", &p->scale, 1, 1) +
                                read_numbers(o, "add_offset", &p->offset, 1, 1) >
                            0 ||
                        p->wrap > 0;
    read_numbers(o, "_FillValue", p->missing, 1, 1);
    read_numbers(o, "missing_value", p->missing + 1, 1, SHL_COUNT(p->missing) - 1);
    read_numbers(o, "valid_min", p->valid, 1, 1);
    read_numbers(o, "valid_max", p->valid + 1, 1, 1);
    read_numbers(o, "valid_range", p->valid, 2, 2);
    for (size_t i = 0; i < SHL_COUNT(p->missing); i++)
        p->missing[i] = as_stored(p->missing[i], dtype, p->wrap);
    for (size_t i = 0; i < SHL_COUNT(p->valid); i++)
        p->valid[i] = as_stored(p->valid[i], dtype, p->wrap);
}

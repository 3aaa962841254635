/* netCDF's attributes for packed and missing values. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "dataset/formats/attributes.h"

double shl_default_fill(shl_dtype dtype) {
    static const double fills[] = {
        [SHL_U8] = 255,         [SHL_I8] = -127,         [SHL_U16] = 65535,  [SHL_I16] = -32767,
        [SHL_U32] = 4294967295, [SHL_I32] = -2147483647, [SHL_U64] = 0x1p64, [SHL_I64] = -0x1p63};
    return dtype <= SHL_I64                       ? fills[dtype]
           : dtype == SHL_F32 || dtype == SHL_F64 ? SHL_NETCDF_FILL
                                                  : NAN;
}

static void note_odd(shl_form *form, const char *name, shl_oddity oddity) {
    if (oddity <= form->oddity)
        return;
    form->oddity = oddity;
    strncpy(form->odd_attribute, name, sizeof form->odd_attribute - 1);
}

/* How many numbers it has; 0 if it is absent, or has not from `least` to `most`. */
static size_t read_numbers(shl_form *form, const json_t *attributes, const char *name,
                           double *values, size_t least, size_t most, shl_oddity as_text) {
    const json_t *value = json_object_get(attributes, name);
    if (!value)
        return 0;
    double read[SHL_COUNT(form->packing.missing)];
    size_t count = shl_attribute_numbers(value, read, most);
    if (count < least) {
        note_odd(form, name,
                 json_is_string(shl_attribute_first(value)) ? as_text : SHL_ODD_UNUSABLE);
        return 0;
    }
    memcpy(values, read, count * sizeof *read);
    return count;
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

static void read_marks(shl_form *form, const json_t *attributes, bool has_default_fill) {
    shl_packing *p = &form->packing;
    double marks[SHL_COUNT(p->missing)] = {
        has_default_fill && form->dtype > SHL_I8 ? shl_default_fill(form->dtype) : NAN};
    bool has_fill = read_numbers(form, attributes, "_FillValue", marks, 1, 1, SHL_ODD_TEXT);
    size_t count = 1 + read_numbers(form, attributes, "missing_value", marks + 1, 1,
                                    SHL_COUNT(marks) - 1, SHL_ODD_TEXT);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(marks[i])) {
            p->missing[kept++] = as_stored(marks[i], form->dtype, p->wrap);
            form->marks_missing |= i > 0 || has_fill;
        }
    while (kept < SHL_COUNT(p->missing))
        p->missing[kept++] = NAN;
}

/* Bounds are in stored units. But some archives give them unpacked, as floats, and readers pass
 * over those that the stored type cannot hold. Whole ones that could be either are in doubt. */
static bool applies(shl_form *form, const json_t *attributes, const char *name,
                    const double *bounds, size_t count) {
    const shl_packing *p = &form->packing;
    if (form->dtype > SHL_I64)
        return true;
    double span = ldexp(1, 8 * (int)shl_dtype_size(form->dtype));
    double least = form->dtype % 2 ? -span / 2 : 0, end = p->wrap > 0 ? span : least + span;
    bool may_be_unpacked = (p->scale != 1 || p->offset != 0) &&
                           json_is_real(shl_attribute_first(json_object_get(attributes, name)));
    for (size_t i = 0; i < count; i++) {
        if (bounds[i] != floor(bounds[i]) || bounds[i] < least || bounds[i] >= end)
            return false;
        double packed = (bounds[i] - p->offset) / p->scale;
        may_be_unpacked &= packed >= least - span / 100 && packed <= end + span / 100;
    }
    if (may_be_unpacked)
        note_odd(form, name, SHL_ODD_AMBIGUOUS);
    return !may_be_unpacked;
}

static void read_bounds(shl_form *form, const json_t *attributes, const char *name, size_t first,
                        size_t count) {
    shl_packing *p = &form->packing;
    double bounds[2];
    if (!read_numbers(form, attributes, name, bounds, count, count, SHL_ODD_TEXT) ||
        !applies(form, attributes, name, bounds, count))
        return;
    for (size_t i = 0; i < count; i++)
        p->valid[first + i] = as_stored(bounds[i], form->dtype, p->wrap);
    form->marks_missing = true;
}

void shl_read_packing(shl_form *form, const json_t *attributes, bool has_default_fill) {
    shl_packing *p = &form->packing;
    shl_dtype dtype = form->dtype;
    *p = (shl_packing){1, 0, .valid = {-INFINITY, INFINITY}};
    if ((dtype == SHL_I8 || dtype == SHL_I16 || dtype == SHL_I32 || dtype == SHL_I64) &&
        strcasecmp(shl_attribute_text(attributes, "_Unsigned"), "true") == 0)
        p->wrap = ldexp(1, 8 * (int)shl_dtype_size(dtype));
    size_t given =
        read_numbers(form, attributes, "scale_factor", &p->scale, 1, 1, SHL_ODD_UNUSABLE) +
        read_numbers(form, attributes, "add_offset", &p->offset, 1, 1, SHL_ODD_UNUSABLE);
    form->is_packed = given > 0 || p->wrap > 0;
    read_marks(form, attributes, has_default_fill);
    read_bounds(form, attributes, "valid_min", 0, 1);
    read_bounds(form, attributes, "valid_max", 1, 1);
    read_bounds(form, attributes, "valid_range", 0, 2);
    form->marks_missing &= !form->is_text;
}

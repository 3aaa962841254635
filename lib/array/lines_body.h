/* The line kernels, as loops that compilers vectorise. A line is packed if it is strided or
 * big-endian, widened, computed on, narrowed, and spread if its destination is strided.
 * The including file defines from_f16 and to_f16 first. */
#pragma once

#include <math.h>

#include "array/half.h"
#include "array/lines.h"
#include "base/inline.h"
#include "base/size.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
/* clang-format off */
#define EACH_INTEGER(X) \
    X(SHL_BOOL, uint8_t, 0, 1) X(SHL_U8, uint8_t, 0, UINT8_MAX) X(SHL_I8, int8_t, INT8_MIN, INT8_MAX) \
    X(SHL_U16, uint16_t, 0, UINT16_MAX) X(SHL_I16, int16_t, INT16_MIN, INT16_MAX) \
    X(SHL_U32, uint32_t, 0, UINT32_MAX) X(SHL_I32, int32_t, INT32_MIN, INT32_MAX) \
    X(SHL_U64, uint64_t, 0, INT64_MAX) X(SHL_I64, int64_t, INT64_MIN, INT64_MAX)
/* clang-format on */

/* A file's values may lie at any address. */
#define CAST_FROM(name, type, low, high)                               \
    case name: {                                                       \
        typedef type unaligned __attribute__((aligned(1), may_alias)); \
        for (size_t i = 0; i < count; i++)                             \
            to[i] = (__typeof__(*to))((const unaligned *)from)[i];     \
        break;                                                         \
    }

#define CAST_TO(name, type, low, high)                         \
    case name:                                                 \
        for (size_t i = 0; i < count; i++) {                   \
            ((type *)to)[i] = (type)from[i];                   \
            misfits |= (from[i] < (low)) | (from[i] > (high)); \
        }                                                      \
        break;
/* NOLINTEND(bugprone-macro-parentheses) */

static void from_bf16(float *restrict to, const uint8_t *restrict from, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint16_t bits;
        memcpy(&bits, from + 2 * i, sizeof bits);
        to[i] = shl_bits_float((uint32_t)bits << 16);
    }
}

/* Within 2 ulp, and unlike the C library's the same everywhere. 1 + x is split into a power of two
 * and a factor near 1, whose logarithm is a series in (m - 1) / (m + 1). */
INLINE float short_log1p(float x) {
    const uint32_t root_of_half = 0x3f3504f3;
    float u = 1 + x;
    uint32_t bits = shl_float_bits(u) + (0x3f800000 - root_of_half);
    float exponent = (float)((int32_t)(bits >> 23) - 127);
    float f = shl_bits_float((bits & 0x7fffff) + root_of_half) - 1, s = f / (2 + f), z = s * s;
    float series = z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7 + z * (2.0F / 9))));
    float lost = (x - (u - 1)) / u; /* by rounding 1 + x */
    float result =
        exponent * 0.693145752F + (f - (s * (f - series) - (exponent * 1.42860677e-6F + lost)));
    float special = u == 0 ? -INFINITY : u < 0 ? NAN : u;
    return ((u > 0) & (u < INFINITY)) ? result : special;
}

enum {
    USUAL_MISSING = 4 /* marks that are looked for in one pass; each further one takes its own */
};

#define REAL float
#define NAMED(name) name##_floats
#define CENTRES short_centres
#define FACTORS short_factors
#define LOG1P short_log1p
#include "array/lines_real.h"

#define REAL double
#define NAMED(name) name##_doubles
#define CENTRES centres
#define FACTORS factors
#define LOG1P log1p
#include "array/lines_real.h" /* NOLINT(readability-duplicate-include) */

static void widen_integers(int64_t *restrict to, const void *restrict from, shl_dtype dtype,
                           size_t count) {
    switch (dtype) {
        EACH_INTEGER(CAST_FROM)
    default:
        memset(to, 0, count * sizeof *to);
    }
}

static bool narrow_integers(void *restrict to, const int64_t *restrict from, shl_dtype dtype,
                            size_t count) {
    int64_t misfits = 0;
    switch (dtype) {
        EACH_INTEGER(CAST_TO)
    default:
        break;
    }
    return !misfits;
}

static void narrow_floats(void *restrict to, const float *restrict from, shl_dtype dtype,
                          size_t count) {
    if (dtype == SHL_F16)
        to_f16(to, from, count);
    else if (dtype == SHL_F32)
        memcpy(to, from, count * sizeof *from);
    else
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)to)[i] = isnan(from[i]) ? 0x7fc0 : shl_to_bf16(from[i]);
}

static bool is_integer(shl_dtype dtype) {
    return dtype <= SHL_I64 || dtype == SHL_BOOL;
}

static bool through_integers(void *to, const void *from, size_t count, const shl_conversion *c) {
    int64_t values[SHL_LINE], signs = 0;
    widen_integers(values, from, c->from, count);
    if (c->from == SHL_U64)
        for (size_t i = 0; i < count; i++)
            signs |= values[i];
    return narrow_integers(to, values, c->to, count) && signs >= 0;
}

static bool through_doubles(void *to, const void *from, const shl_line *line,
                            const shl_conversion *c) {
    size_t count = line->axis.count;
    double own[SHL_LINE], *values = c->to == SHL_F64 ? to : own;
    compute_doubles(values, from, line, c);
    if (c->to == SHL_U64) {
        bool exact = true;
        for (size_t i = 0; i < count; i++) {
            uint64_t whole = values[i] >= 0 && values[i] < 0x1p64 ? (uint64_t)values[i] : 0;
            exact &= (double)whole == values[i];
            ((uint64_t *)to)[i] = whole;
        }
        return exact;
    }
    if (is_integer(c->to)) {
        int64_t whole[SHL_LINE];
        bool exact = true;
        for (size_t i = 0; i < count; i++) {
            whole[i] = fabs(values[i]) < 0x1p63 ? (int64_t)values[i] : 0;
            exact &= (double)whole[i] == values[i];
        }
        return narrow_integers(to, whole, c->to, count) && exact;
    }
    if (c->to != SHL_F64) {
        float rounded[SHL_LINE];
        for (size_t i = 0; i < count; i++)
            rounded[i] = (float)values[i];
        narrow_floats(to, rounded, c->to, count);
    }
    return true;
}

/* Floats serve where they hold every value of the source, and the result needs no more. */
static bool change_values(void *to, const void *from, const shl_line *line,
                          const shl_conversion *c) {
    if (is_integer(c->from) && is_integer(c->to) && !shl_conversion_computes(c))
        return through_integers(to, from, line->axis.count, c);
    if (is_integer(c->to) || c->to == SHL_F64 || c->recoding ||
        (c->scaling && c->scaling->needs_doubles) ||
        (shl_dtype_size(c->from) > 2 && c->from != SHL_F32))
        return through_doubles(to, from, line, c);
    float own[SHL_LINE], *values = c->to == SHL_F32 ? to : own;
    compute_floats(values, from, line, c);
    if (c->to != SHL_F32)
        narrow_floats(to, values, c->to, line->axis.count);
    return true;
}

INLINE void move_as(uint8_t *restrict to, ptrdiff_t to_stride, const uint8_t *restrict from,
                    ptrdiff_t from_stride, ptrdiff_t count, ptrdiff_t size, bool swaps) {
    if (swaps && from_stride == size && to_stride == size)
        for (ptrdiff_t i = 0; i < count; i++)
            for (ptrdiff_t k = 0; k < size; k++)
                to[i * size + k] = from[i * size + size - 1 - k];
    else if (swaps)
        for (ptrdiff_t i = 0; i < count; i++)
            for (ptrdiff_t k = 0; k < size; k++)
                to[i * to_stride + k] = from[i * from_stride + size - 1 - k];
    else
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < count; i++)
            memcpy(to + i * to_stride, from + i * from_stride, (size_t)size);
}

static void move(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride,
                 size_t count, ptrdiff_t size, bool swaps) {
    if (size == 1)
        move_as(to, to_stride, from, from_stride, (ptrdiff_t)count, 1, false);
    else if (size == 2)
        move_as(to, to_stride, from, from_stride, (ptrdiff_t)count, 2, swaps);
    else if (size == 4)
        move_as(to, to_stride, from, from_stride, (ptrdiff_t)count, 4, swaps);
    else
        move_as(to, to_stride, from, from_stride, (ptrdiff_t)count, 8, swaps);
}

static bool convert(const shl_line *line, const shl_conversion *c) {
    shl_box_axis axis = line->axis;
    ptrdiff_t from_size = (ptrdiff_t)shl_dtype_size(c->from),
              to_size = (ptrdiff_t)shl_dtype_size(c->to);
    if (c->from == c->to && !shl_conversion_computes(c)) {
        move(line->to, axis.to, line->from, axis.from, axis.count, to_size, c->swaps);
        return true;
    }
    _Alignas(64) uint8_t packed[8 * SHL_LINE], unspread[8 * SHL_LINE];
    bool packs = c->swaps || axis.from != from_size, spreads = axis.to != to_size;
    if (packs)
        move(packed, from_size, line->from, axis.from, axis.count, from_size, c->swaps);
    bool exact = change_values(spreads ? unspread : line->to, packs ? packed : line->from, line, c);
    if (spreads)
        move(line->to, axis.to, unspread, to_size, axis.count, to_size, false);
    return exact;
}

INLINE void unshuffle_as(uint8_t *restrict to, const uint8_t *restrict from, size_t count,
                         size_t size) {
    for (size_t i = 0; i < count; i++)
#pragma GCC unroll 8
        for (size_t k = 0; k < size; k++)
            to[i * size + k] = from[k * count + i];
}

static void unshuffle(uint8_t *to, const uint8_t *from, size_t count, size_t size) {
    if (size == 2)
        unshuffle_as(to, from, count, 2);
    else if (size == 4)
        unshuffle_as(to, from, count, 4);
    else if (size == 8)
        unshuffle_as(to, from, count, 8);
    else
        unshuffle_as(to, from, count, size);
}

/* Converts, normalises and transposes a box of numbers, in one pass over memory. */
#pragma once

#include <stdbool.h>

#include "shardline.h"

enum {
    SHL_MAX_RANK = 12, /* a sample's axes, those that count samples, and those within an element */
    SHL_LINE = 512     /* values that are converted at a time, within the first-level cache */
};

/* A channel's value x becomes (x - centre) * factor. Each array goes round the channels until it
 * has SHL_LINE more entries than there are. */
typedef struct shl_scaling {
    size_t channels;
    double *centres, *factors;
    float *short_centres, *short_factors;
    bool needs_doubles; /* those would be too coarse */
} shl_scaling;

/* Free it also if this fails. */
bool shl_scaling_init(shl_scaling *scaling, size_t channels);
void shl_scaling_set(shl_scaling *scaling, size_t channel, double centre, double factor);
void shl_scaling_free(shl_scaling *scaling);

/* netCDF's convention: x * scale + offset, and NaN for a value that marks missing data. */
typedef struct shl_packing {
    double scale, offset;
    double missing[16]; /* NaN behind the last */
    double valid[2];    /* the least and the greatest that is not missing */
    double wrap;        /* added first to negative values, which are unsigned ones in disguise */
} shl_packing;

/* What it leaves in a float that was never written. */
#define SHL_NETCDF_FILL 0x1.ep122

/* Says a file's numbers in another's terms: one of `codes` becomes its partner, and any other x
 * becomes x * scale + offset. */
typedef struct shl_recoding {
    double scale, offset;
    size_t count;
    struct shl_code {
        double from, to;
    } codes[];
} shl_recoding;

/* The steps come in the order of the members. Neither type is complex. */
typedef struct shl_conversion {
    shl_dtype from;
    bool swaps;                 /* the source is big-endian */
    const shl_packing *packing; /* or NULL, as are the other pointers */
    const shl_recoding *recoding;
    bool takes_log1p;
    const shl_scaling *scaling;
    const double *nan_becomes;
    shl_dtype to;
} shl_conversion;

static inline bool shl_conversion_computes(const shl_conversion *c) {
    return c->packing || c->recoding || c->takes_log1p || c->scaling || c->nan_becomes;
}

/* Whether the bytes stay as they are. */
static inline bool shl_conversion_copies(const shl_conversion *c) {
    return c->from == c->to && !c->swaps && !shl_conversion_computes(c);
}

typedef struct shl_box_axis {
    size_t count;
    ptrdiff_t from, to; /* strides, in bytes */
    ptrdiff_t channel;  /* 0, or along the channels 1 with the sign of `to` */
} shl_box_axis;

typedef struct shl_box {
    const uint8_t *from;
    uint8_t *to;
    size_t channel;
    int rank;
    shl_box_axis axes[SHL_MAX_RANK];
} shl_box;

/* It rearranges `box`. False if an integer type cannot hold a value exactly. */
bool shl_convert(shl_box *box, const shl_conversion *conversion);

/* Byte planes to elements of `size` bytes, and back. Bytes that make no whole element stay. */
void shl_unshuffle(uint8_t *to, const uint8_t *from, size_t bytes, size_t size);
void shl_shuffle_bytes(uint8_t *to, const uint8_t *from, size_t bytes, size_t size);

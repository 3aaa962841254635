/* What an array's numbers, or the places of one of its axes, stand for; and whether two agree. What
 * a file does not say agrees with anything, so each function here accepts NULL. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/error.h"
#include "base/hash.h"

/* It holds no pointers, and ranks send it as it is. */
typedef struct shl_meaning {
    char name[96]; /* of an axis: its dimension's */
    char units[120], calendar[24];
    uint64_t is_text; /* the numbers are hashes of texts */
    uint64_t length;  /* of an axis. A very long one has fewer numbers, evenly spread */
    uint64_t count;
    /* An axis's coordinates. Or for each value that has a name, the value and the name's hash. */
    double numbers[];
} shl_meaning;

static inline const char *shl_meaning_name(const shl_meaning *m) {
    return m ? m->name : "";
}

/* The number that stands for a text. */
static inline double shl_hash_of_name(const char *text, size_t length) {
    return (double)(shl_hash(text, length) >> 12);
}

static inline bool shl_meaning_is_time(const shl_meaning *m) {
    return m && strstr(m->units, " since ");
}

/* Whether both are named, and alike. */
bool shl_same_dimension(const shl_meaning *a, const shl_meaning *b);

/* But for how they are spelt. */
bool shl_same_units(const shl_meaning *a, const shl_meaning *b);

/* A time t of `from` is t * scale + offset of `to`. False unless both are times, of like days. */
bool shl_convert_times(const shl_meaning *from, const shl_meaning *to, double *scale,
                       double *offset);

/* Whether no name has two values in them, and no value two names. */
bool shl_same_codes(const shl_meaning *a, const shl_meaning *b);

/* Two axes' coordinates, with the second's in the terms of the first. */
typedef struct shl_coordinate_pair {
    const shl_meaning *axes[2];
    double scale, offset, tolerance;
    bool is_longitude;
} shl_coordinate_pair;

/* False if there is nothing to compare. */
bool shl_coordinates_pair(const shl_meaning *a, const shl_meaning *b, shl_coordinate_pair *pair);

double shl_coordinate_at(const shl_coordinate_pair *pair, int side, uint64_t place);
bool shl_coordinates_match(const shl_coordinate_pair *pair, uint64_t first, uint64_t second);
bool shl_coordinates_equal(const shl_coordinate_pair *pair);

/* For each place of the first axis, that of the second with its coordinate. The caller frees it. It
 * is NULL unless both have the same coordinates, each once. */
shl_status shl_coordinates_order(const shl_coordinate_pair *pair, int64_t **order,
                                 shl_error *error);

/* Such as "lat, from 90 to -90 degrees_north", for messages. */
typedef struct shl_axis_words {
    char text[300];
} shl_axis_words;

shl_axis_words shl_describe_axis(const shl_meaning *axis);

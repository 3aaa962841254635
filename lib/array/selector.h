/* Which indices of an axis to take, written as NumPy writes it: 3, 1:10:2, [0, 4, 5] or "...". */
#pragma once

#include <stdbool.h>

#include "array/convert.h"

typedef enum shl_selector_kind {
    SHL_SELECT_SLICE,
    SHL_SELECT_LIST,
    SHL_SELECT_ONE, /* the axis is dropped */
    SHL_SELECT_REST
} shl_selector_kind;

/* All zero is the whole axis. */
typedef struct shl_selector {
    shl_selector_kind kind;
    bool has_start, has_stop;
    int64_t start, stop, step; /* a step of 0 is 1; the one index is `start` */
    int64_t *list;
    size_t count;
} shl_selector;

typedef struct shl_selection {
    int count;
    shl_selector selectors[SHL_MAX_RANK];
} shl_selection;

/* Selectors with commas between them. `selection` starts as zeros; free it also if this fails. */
shl_status shl_selection_parse(shl_selection *selection, const char *text, shl_error *error);
void shl_selection_free(shl_selection *selection);

/* The selector of one of `rank` axes, or NULL if there are more selectors than axes. */
const shl_selector *shl_selection_of(const shl_selection *selection, int axis, int rank);

/* Index i is first + i * step, or first + list[i], where a negative entry counts from `wrap`. With
 * an `order`, it is that table's entry at this place. */
typedef struct shl_indices {
    int64_t first, step;
    const int64_t *list;
    int64_t wrap, count;
    const int64_t *order;
} shl_indices;

static inline int64_t shl_index_at(const shl_indices *indices, int64_t i) {
    int64_t index = indices->first +
                    (indices->list ? indices->list[i] + (indices->list[i] < 0 ? indices->wrap : 0)
                                   : i * indices->step);
    return indices->order ? indices->order[index] : index;
}

/* On an axis of this length. Slices are cut to it; false if another index lies outside. */
bool shl_selector_resolve(const shl_selector *selector, int64_t length, shl_indices *indices);

/* As offsets, which may be negative. False for a slice without a stop. */
bool shl_selector_offsets(const shl_selector *selector, shl_indices *offsets);

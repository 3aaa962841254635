/* Points of a sample's labels for patches to lie around. Finding them takes all its labels, so
 * those of recent samples are kept, for all threads. What is drawn does not depend on that. */
#pragma once

#include "base/random.h"
#include "dataset/described/description.h"

enum {
    SHL_KEPT_POINTS = 1024 /* of each value, at most */
};

/* Of one value: every so-manyth point, as its number in C order. */
typedef struct shl_points {
    uint64_t seen, every, count;
    uint64_t numbers[SHL_KEPT_POINTS];
} shl_points;

/* They start as zeros. */
void shl_points_add(shl_points *points, uint64_t number);

typedef struct shl_foreground shl_foreground;

/* NULL if memory runs out. It adds what it may come to take to `bytes`. */
shl_foreground *shl_foreground_make(const shl_patch_spec *patch, uint64_t *bytes);
void shl_foreground_free(shl_foreground *foreground);

/* Fills an shl_points for each of the description's values, or one for all above 0. */
typedef shl_status (*shl_points_finder)(void *context, shl_points *points, shl_error *error);

/* Draws a value among those that the sample has, and one of its points; UINT64_MAX if it has none.
 */
shl_status shl_foreground_draw(shl_foreground *foreground, uint64_t sample, shl_random *random,
                               shl_points_finder find, void *context, uint64_t *number,
                               shl_error *error);

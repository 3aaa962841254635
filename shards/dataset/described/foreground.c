/* Each sample has one place in a table, whose lock is held while its points are found. */
#include "dataset/described/foreground.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/size.h"

enum {
    TABLE_BYTES = 64 << 20
};

typedef struct place {
    pthread_mutex_t lock;
    uint64_t sample; /* plus 1, or 0 */
} place;

struct shl_foreground {
    size_t values, count;
    shl_points *points; /* touched only as they are needed */
    place places[];
};

void shl_points_add(shl_points *p, uint64_t number) {
    p->every += !p->every;
    if (p->seen++ & (p->every - 1))
        return;
    if (p->count == SHL_KEPT_POINTS) {
        for (p->count = 0; p->count < SHL_KEPT_POINTS / 2; p->count++)
            p->numbers[p->count] = p->numbers[2 * p->count];
        p->every *= 2;
    }
    p->numbers[p->count++] = number;
}

shl_foreground *shl_foreground_make(const shl_patch_spec *patch, uint64_t *bytes) {
    size_t values = (size_t)SHL_MAX(patch->values.count, 1),
           count = TABLE_BYTES / sizeof(shl_points) / values;
    shl_foreground *f = malloc(sizeof *f + count * sizeof(place));
    if (!f)
        return NULL;
    *f = (shl_foreground){values, count, shl_pages_allocate(TABLE_BYTES)};
    for (size_t i = 0; i < count; i++)
        f->places[i] = (place){PTHREAD_MUTEX_INITIALIZER};
    *bytes += TABLE_BYTES;
    if (f->points)
        return f;
    free(f);
    return NULL;
}

void shl_foreground_free(shl_foreground *f) {
    if (f)
        shl_pages_free(f->points, TABLE_BYTES);
    free(f);
}

static uint64_t draw(const shl_points *points, size_t values, shl_random *random) {
    size_t present = 0;
    for (size_t i = 0; i < values; i++)
        present += points[i].count > 0;
    if (present == 0)
        return UINT64_MAX;
    for (uint64_t left = shl_random_below(random, present); !points->count || left-- > 0;)
        points++;
    return points->numbers[shl_random_below(random, points->count)];
}

shl_status shl_foreground_draw(shl_foreground *f, uint64_t sample, shl_random *random,
                               shl_points_finder find, void *context, uint64_t *number,
                               shl_error *error) {
    place *p = &f->places[sample % f->count];
    shl_points *points = f->points + sample % f->count * f->values;
    pthread_mutex_lock(&p->lock);
    shl_status status = p->sample == sample + 1
                            ? SHL_OK
                            : find(context, memset(points, 0, f->values * sizeof *points), error);
    p->sample = status == SHL_OK ? sample + 1 : 0;
    *number = status == SHL_OK ? draw(points, f->values, random) : UINT64_MAX;
    pthread_mutex_unlock(&p->lock);
    return status;
}

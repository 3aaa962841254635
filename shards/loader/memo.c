/* One allocation holds a hash table, and behind it the values. */
#include "loader/memo.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "image/options.h"

typedef struct entry {
    uint64_t id;
    uint32_t output; /* from 1; 0 for a free entry */
    bool is_written;
    size_t offset, size;
} entry;

struct shl_memo {
    uint8_t *memory;
    size_t capacity, places; /* of bytes; of entries, which are never more than half taken */
    pthread_mutex_t lock;    /* guards all below and the entries, and publishes a value */
    size_t used, count;
};

static uint64_t finished_size(const shl_plan *plan, const shl_dataset *dataset,
                              const shl_output *output) {
    uint64_t area = (uint64_t)plan->image.width * (uint64_t)plan->image.height;
    if (output->kind == SHL_OUTPUT_PICTURE)
        return sizeof(shl_view) + 3 * area;
    if (output->kind == SHL_OUTPUT_MASK)
        return area * shl_dtype_size(output->row.dtype);
    return dataset->traits[output->column].mean_size;
}

typedef struct room {
    size_t places, bytes;
    size_t filled; /* what it is expected to use of those */
} room;

static room measure(const shl_plan *plan, const shl_dataset *dataset, uint64_t samples,
                    uint64_t budget) {
    uint64_t values = 0, bytes = 1;
    for (const shl_output *o = plan->outputs; o < plan->outputs + plan->output_count; o++)
        if (o->kind <= SHL_OUTPUT_MASK) {
            values++;
            bytes = shl_add_saturated(bytes, finished_size(plan, dataset, o) + 2 * sizeof(entry));
        }
    uint64_t largest = plan->device_capacity / SHL_MAX(plan->rows, 1);
    uint64_t all = shl_mul_saturated(samples, shl_add_saturated(bytes, largest));
    uint64_t kept = SHL_MIN(samples, budget / bytes);
    return (room){2 * values * kept, SHL_MIN(budget, all), kept * bytes};
}

uint64_t shl_memo_size(const shl_plan *plan, const shl_dataset *dataset, uint64_t samples,
                       uint64_t budget) {
    return measure(plan, dataset, samples, budget).filled;
}

shl_status shl_memo_open(shl_plan *plan, const shl_dataset *dataset, uint64_t samples,
                         uint64_t budget, shl_error *error) {
    if (plan->renders && shl_image_is_random(&plan->image))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "a memory cache would repeat the first epoch's augmentation; use it with "
                        "the eval or resize recipe, and without random flips, edits or mixing");
    room r = measure(plan, dataset, samples, budget);
    if (r.places == 0) /* not one sample fits */
        return SHL_OK;
    shl_memo *memo = plan->memo = malloc(sizeof *memo);
    if (!memo)
        return SHL_FAIL_MEMORY(error);
    *memo = (shl_memo){shl_pages_allocate(r.bytes), r.bytes, r.places, PTHREAD_MUTEX_INITIALIZER,
                       .used = r.places * sizeof(entry)};
    return memo->memory ? SHL_OK : SHL_FAIL_MEMORY(error);
}

void shl_memo_close(shl_memo *memo) {
    if (memo)
        shl_pages_free(memo->memory, memo->capacity);
    free(memo);
}

/* With the lock. Its own entry, or the free one that it would get. */
static entry *entry_of(const shl_memo *memo, uint64_t id, size_t output) {
    entry *entries = (entry *)memo->memory;
    size_t place = shl_scale_below(shl_random_at(id, output), memo->places);
    while (entries[place].output &&
           (entries[place].id != id || entries[place].output != output + 1))
        place = (place + 1) % memo->places;
    return &entries[place];
}

shl_value shl_memo_find(shl_memo *memo, uint64_t id, size_t output) {
    if (!memo)
        return (shl_value){0};
    pthread_mutex_lock(&memo->lock);
    entry found = *entry_of(memo, id, output);
    pthread_mutex_unlock(&memo->lock);
    return found.is_written ? (shl_value){memo->memory + found.offset, found.size} : (shl_value){0};
}

void shl_memo_keep(shl_memo *memo, uint64_t id, size_t output, shl_value head, shl_value body) {
    if (!memo)
        return;
    size_t size = head.size + body.size;
    pthread_mutex_lock(&memo->lock);
    entry *e = entry_of(memo, id, output);
    bool is_ours =
        !e->output && 2 * memo->count < memo->places && size <= memo->capacity - memo->used;
    if (is_ours) {
        *e = (entry){id, (uint32_t)output + 1, false, memo->used, size};
        memo->used += size;
        memo->count++;
    }
    pthread_mutex_unlock(&memo->lock);
    if (!is_ours)
        return;
    if (head.size)
        memcpy(memo->memory + e->offset, head.data, head.size);
    memcpy(memo->memory + e->offset + head.size, body.data, body.size);
    pthread_mutex_lock(&memo->lock);
    e->is_written = true;
    pthread_mutex_unlock(&memo->lock);
}

void shl_memo_clear(shl_memo *memo) {
    if (!memo)
        return;
    memset(memo->memory, 0, memo->used = memo->places * sizeof(entry));
    memo->count = 0;
}

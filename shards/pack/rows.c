/* Sorts the wanted rows into buckets of neighbours by counting, and reads the buckets on threads.
 */
#include "pack/rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/pipeline.h"
#include "pack/values.h"

enum {
    SMALL = 4096,           /* bytes that take about as long to copy as a read to start */
    BUCKET_BYTES = 1 << 18, /* which stay in the cache between the read and the picking */
    BUCKETS_AN_ITEM = 64
};

typedef struct wanted {
    uint64_t index, number;
} wanted;

typedef struct worker {
    shl_value_reader reader;
    shl_error failure; /* its first */
} worker;

typedef struct gathering {
    shl_rows *rows;
    const shl_sample_list *sample_list;
    size_t buckets;
    worker *workers;
} gathering;

static bool shares_row(const shl_listed_field *f, size_t field) {
    return field > 0 && f[-1].row.file == f->row.file;
}

shl_status shl_rows_lay_out(shl_rows *r, const shl_sample_list *sample_list, shl_error *error) {
    r->has_all = true;
    for (size_t i = 0; i < shl_sample_list_field_count(sample_list); i++) {
        const shl_listed_field *f = shl_sample_list_field_at(sample_list, i);
        bool is_small = f->origin == SHL_FROM_ROWS && f->row.size <= SMALL;
        r->size += is_small && !shares_row(f, i) ? f->row.size : 0;
        r->has_all &= is_small;
        shl_bytes_put_u64(&r->places, is_small ? r->size - f->row.size : SHL_NOT_GATHERED);
    }
    return r->places.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

uint64_t shl_rows_fitting(const shl_rows *r, uint64_t bytes) {
    return bytes / (r->size + sizeof(wanted) + sizeof(uint64_t));
}

/* One read from the first of these rows to the last. */
static shl_status read_span(const gathering *g, shl_value_reader *reader, size_t field,
                            const wanted *begin, const wanted *end, shl_range span,
                            shl_error *error) {
    shl_location row = shl_sample_list_field_at(g->sample_list, field)->row;
    shl_location all = {row.file, row.offset + span.begin * row.size,
                        (span.end - span.begin) * row.size};
    SHL_TRY(SHL_WITHIN(shl_location_read(reader, g->sample_list, all, &reader->scratch, error),
                       error, "%s: from row %" PRIu64 ": ",
                       shl_location_name(g->sample_list, row).text, span.begin));
    for (const wanted *w = begin; w < end; w++)
        memcpy((uint8_t *)shl_rows_at(g->rows, w->number, field),
               reader->scratch.data + (w->index - span.begin) * row.size, row.size);
    return SHL_OK;
}

static shl_status read_bucket(const gathering *g, shl_value_reader *reader, const wanted *begin,
                              const wanted *end, shl_error *error) {
    shl_range span = {UINT64_MAX, 0};
    for (const wanted *w = begin; w < end; w++)
        span = (shl_range){SHL_MIN(span.begin, w->index), SHL_MAX(span.end, w->index + 1)};
    for (size_t i = 0; begin < end && i < shl_sample_list_field_count(g->sample_list); i++) {
        const shl_listed_field *f = shl_sample_list_field_at(g->sample_list, i);
        if (!shl_rows_at(g->rows, 0, i) || shares_row(f, i))
            continue;
        if ((span.end - span.begin) * f->row.size <=
            (uint64_t)(end - begin) * (SMALL + f->row.size))
            SHL_TRY(read_span(g, reader, i, begin, end, span, error));
        else
            for (const wanted *w = begin; w < end; w++)
                SHL_TRY(
                    read_span(g, reader, i, w, w + 1, (shl_range){w->index, w->index + 1}, error));
    }
    return SHL_OK;
}

static void read_buckets(void *context, uint64_t item, int thread) {
    const gathering *g = context;
    worker *w = &g->workers[thread];
    const wanted *sorted = (const wanted *)g->rows->sorted.data;
    const size_t *starts = (const size_t *)g->rows->starts.data;
    for (size_t b = item * BUCKETS_AN_ITEM; b < SHL_MIN((item + 1) * BUCKETS_AN_ITEM, g->buckets);
         b++)
        if (w->failure.status == SHL_OK)
            read_bucket(g, &w->reader, sorted + starts[b], sorted + starts[b + 1], &w->failure);
}

static shl_status take_nothing(void *context, uint64_t item, shl_error *error) {
    return SHL_OK;
}

/* Returns the number of buckets, or 0 if memory runs out. Each spans a power of two of rows. */
static size_t sort(shl_rows *r, const uint64_t *indexes, size_t count) {
    uint64_t first = UINT64_MAX, last = 0;
    for (size_t i = 0; i < count; i++) {
        first = SHL_MIN(first, indexes[i]);
        last = SHL_MAX(last, indexes[i]);
    }
    int shift = 0;
    while (r->size << (shift + 1) <= BUCKET_BYTES || (last - first) >> shift > count / 16)
        shift++;
    size_t buckets = ((last - first) >> shift) + 1;
    size_t *starts = shl_bytes_resize(&r->starts, (buckets + 2) * sizeof *starts);
    wanted *sorted = shl_bytes_resize(&r->sorted, count * sizeof *sorted);
    if (!starts || !sorted)
        return 0;
    memset(starts, 0, r->starts.size);
    for (size_t i = 0; i < count; i++)
        starts[((indexes[i] - first) >> shift) + 2]++;
    for (size_t b = 2; b < buckets + 2; b++)
        starts[b] += starts[b - 1];
    for (size_t i = 0; i < count; i++)
        sorted[starts[((indexes[i] - first) >> shift) + 1]++] = (wanted){indexes[i], i};
    return buckets;
}

shl_status shl_rows_gather(shl_rows *r, const shl_sample_list *sample_list, const uint64_t *indexes,
                           size_t count, int threads, shl_error *error) {
    if (r->size == 0 || count == 0)
        return SHL_OK;
    gathering g = {r, sample_list, sort(r, indexes, count),
                   calloc((size_t)threads, sizeof(worker))};
    shl_status status =
        g.buckets && g.workers && shl_bytes_resize(&r->data, count * r->size)
            ? shl_pipeline_run(&(shl_pipeline){shl_divide_up(g.buckets, BUCKETS_AN_ITEM), threads,
                                               4 * threads, &g, read_buckets, take_nothing},
                               error)
            : SHL_FAIL_MEMORY(error);
    for (worker *w = g.workers; w && w < g.workers + threads; w++) {
        status = status == SHL_OK && w->failure.status != SHL_OK
                     ? shl_error_copy(error, &w->failure)
                     : status;
        shl_value_reader_free(&w->reader);
    }
    free(g.workers);
    return status;
}

void shl_rows_free(shl_rows *r) {
    shl_bytes_free(&r->places);
    shl_bytes_free(&r->data);
    shl_bytes_free(&r->sorted);
    shl_bytes_free(&r->starts);
}

/* shardline stats: each channel's mean, deviation and range, shared out over ranks and threads. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/convert.h"
#include "array/field.h"
#include "array/moments.h"
#include "base/pipeline.h"
#include "base/thread.h"
#include "cli/data.h"
#include "cli/job.h"
#include "cli/progress.h"
#include "dataset/dataset.h"
#include "sampler/permutation.h"

enum {
    ITEM_BYTES = 1 << 20 /* small samples go through the pipeline together */
};

typedef struct thread_state {
    shl_reader *reader;
    shl_bytes value;
} thread_state;

typedef struct survey {
    data_options data;
    uint64_t workers, samples;
    shl_dataset *dataset;
    size_t channels; /* of all fields, whose moments follow each other */
    uint64_t begin, end, per_item, window;
    thread_state *threads;
    shl_moments *moments; /* the rank's, and then each cell's */
    shl_error *failures;
    progress bar;
} survey;

/* 0 for a field that holds no numbers. */
static size_t channels_of(const shl_dataset *d, size_t column) {
    const shl_field *field = &d->columns[column].field;
    int axis = d->traits[column].channel_axis;
    if (!shl_field_has_numbers(field))
        return 0;
    return axis < 0 ? 1 : (size_t)field->shape[axis];
}

static void add_value(const shl_dataset *d, size_t column, const shl_bytes *value,
                      shl_moments *moments) {
    const shl_field *field = &d->columns[column].field;
    shl_dtype dtype = field->dtype == SHL_C64    ? SHL_F32
                      : field->dtype == SHL_C128 ? SHL_F64
                                                 : field->dtype;
    size_t head = shl_field_head_size(field);
    const int64_t *shape = head ? (const int64_t *)value->data : field->shape;
    size_t count = (value->size - head) / shl_dtype_size(dtype), channels = channels_of(d, column);
    size_t inner = d->traits[column].channel_axis < 0
                       ? count
                       : shl_dtype_size(field->dtype) / shl_dtype_size(dtype);
    for (int axis = d->traits[column].channel_axis + 1; axis > 0 && axis < field->ndim; axis++)
        inner *= (size_t)shape[axis];
    if (count > 0)
        shl_moments_add(moments, value->data + head, dtype, count / channels / inner, channels,
                        inner);
}

static shl_status add_samples(const survey *s, uint64_t item, thread_state *t, shl_moments *moments,
                              shl_error *error) {
    const shl_dataset_info *info = &s->dataset->info;
    shl_permutation shuffle = shl_permutation_make(info->samples, 0);
    if (!t->reader)
        SHL_TRY(shl_reader_open(s->dataset, &t->reader, error));
    shl_reader_confirm_later(t->reader);
    uint64_t first = s->begin + item * s->per_item;
    for (uint64_t at = first; at < SHL_MIN(first + s->per_item, s->end); at++) {
        uint64_t id = s->samples < info->samples ? shl_permutation_at(&shuffle, at) : at;
        for (size_t c = 0, channel = 0; c < info->field_count;
             channel += channels_of(s->dataset, c++)) {
            if (channels_of(s->dataset, c) == 0)
                continue;
            SHL_TRY(shl_reader_load_whole(t->reader, id, c, &t->value, error));
            add_value(s->dataset, c, &t->value, moments + channel);
        }
    }
    return shl_reader_confirm(t->reader, SHL_OK, error);
}

static shl_moments *cell_of(const survey *s, uint64_t item) {
    return s->moments + (1 + item % s->window) * s->channels;
}

static void prepare(void *context, uint64_t item, int thread) {
    survey *s = context;
    shl_error *failure = &s->failures[item % s->window];
    memset(cell_of(s, item), 0, s->channels * sizeof(shl_moments));
    failure->status = add_samples(s, item, &s->threads[thread], cell_of(s, item), failure);
}

/* In order, so that the result does not depend on the threads. */
static shl_status consume(void *context, uint64_t item, shl_error *error) {
    survey *s = context;
    if (s->failures[item % s->window].status != SHL_OK)
        return shl_error_copy(error, &s->failures[item % s->window]);
    for (size_t c = 0; c < s->channels; c++)
        shl_moments_join(&s->moments[c], cell_of(s, item)[c]);
    progress_show(&s->bar, SHL_MIN((item + 1) * s->per_item, s->end - s->begin));
    return SHL_OK;
}

static shl_status survey_share(survey *s, const shl_group_info *group, shl_error *error) {
    const shl_dataset_info *info = &s->dataset->info;
    uint64_t size = 1;
    for (size_t c = 0; c < info->field_count; c++) {
        s->channels += channels_of(s->dataset, c);
        size += info->max_sizes[c];
    }
    s->workers = s->workers ? s->workers : (uint64_t)group->cpus;
    s->samples = SHL_MIN(s->samples, info->samples);
    s->begin = shl_share_start(s->samples, (uint64_t)group->rank, (uint64_t)group->world);
    s->end = shl_share_start(s->samples, (uint64_t)group->rank + 1, (uint64_t)group->world);
    s->per_item = ITEM_BYTES / size + 1;
    s->window = 2 * s->workers;
    s->threads = calloc(s->workers, sizeof *s->threads);
    s->moments = calloc((1 + s->window) * s->channels + 1, sizeof *s->moments);
    s->failures = calloc(s->window, sizeof *s->failures);
    if (!s->threads || !s->moments || !s->failures)
        return SHL_FAIL_MEMORY(error);
    s->bar = progress_start("reading", "samples", s->end - s->begin);
    shl_pipeline pipeline = {shl_divide_up(s->end - s->begin, s->per_item),
                             shl_dataset_needs_caller(s->dataset) ? 0 : (int)s->workers,
                             (int)s->window,
                             s,
                             prepare,
                             consume};
    shl_status status = shl_pipeline_run(&pipeline, error);
    progress_clear(&s->bar);
    return status;
}

static json_t *field_json(const shl_moments *moments, size_t count,
                          const shl_column_traits *traits) {
    const int64_t *channels = traits->channels;
    static const char *const keys[] = {"mean", "std", "min", "max"};
    json_t *json =
        json_pack("{s:o*, s:o*, s:[], s:[], s:[], s:[], s:[]}", "axis",
                  channels ? json_integer(traits->stored_channel_axis) : NULL, "channels",
                  channels ? json_array() : NULL, "count", keys[0], keys[1], keys[2], keys[3]);
    for (const shl_moments *m = moments; m < moments + count; m++) {
        const double values[] = {m->mean, sqrt(m->squares / m->count), m->least, m->most};
        for (size_t i = 0; i < SHL_COUNT(keys); i++)
            json_array_append_new(json_object_get(json, keys[i]),
                                  m->count > 0 && isfinite(values[i]) ? json_real(values[i])
                                                                      : json_null());
        json_array_append_new(json_object_get(json, "count"), json_integer((json_int_t)m->count));
        if (channels)
            json_array_append_new(json_object_get(json, "channels"),
                                  json_integer(channels[m - moments]));
    }
    return json;
}

/* No attribute announces netCDF's default fill value, so only the values show it. */
static void warn_of_fill(const shl_dataset *d, const shl_moments *moments) {
    for (size_t c = 0; c < d->info.field_count; moments += channels_of(d, c++)) {
        bool has_fill = false;
        for (size_t i = 0; i < channels_of(d, c); i++)
            has_fill |= moments[i].count > 0 && moments[i].most == SHL_NETCDF_FILL;
        if (has_fill)
            cli_warn("field %s holds %g, netCDF's mark for a missing value; set \"unpack\" to true",
                     d->columns[c].field.name, SHL_NETCDF_FILL);
    }
}

static shl_status report(survey *s, shl_moments *ranks, int world, shl_error *error) {
    for (size_t i = s->channels; i < s->channels * (size_t)world; i++)
        shl_moments_join(&ranks[i % s->channels], ranks[i]);
    warn_of_fill(s->dataset, ranks);
    json_t *fields = json_object();
    for (size_t c = 0; c < s->dataset->info.field_count; ranks += channels_of(s->dataset, c++))
        if (channels_of(s->dataset, c) > 0)
            json_object_set_new_nocheck(
                fields, s->dataset->columns[c].field.name,
                field_json(ranks, channels_of(s->dataset, c), &s->dataset->traits[c]));
    return cli_print_exact_json(
        json_pack("{s:I, s:o}", "samples", (json_int_t)s->samples, "fields", fields), error);
}

static shl_status work(shl_group *group, void *context, shl_error *error) {
    survey *s = context;
    SHL_TRY(shl_group_compare(group, &(shl_setting){"--samples", s->samples}, 1, "start", error));
    SHL_TRY(data_open(&s->data, group, &s->dataset, error));
    SHL_TRY(shl_group_agree(group, survey_share(s, &group->info, error), "finish reading", error));
    shl_bytes ranks = {0};
    shl_status status = shl_group_gather(group, s->moments, s->channels * sizeof *s->moments,
                                         &ranks, "report", error);
    if (status == SHL_OK && group->info.rank == 0)
        status = report(s, (shl_moments *)ranks.data, group->info.world, error);
    shl_bytes_free(&ranks);
    return shl_group_agree(group, status, "report", error);
}

/* The values are those that normalising would get, without what only fills them up. */
static void stop_before_normalising(json_t *description) {
    const char *name;
    json_t *field;
    json_object_foreach(json_object_get(description, "fields"), name, field) {
        bool computes = json_object_get(field, "log1p") || json_object_get(field, "unpack");
        json_object_del(field, "normalise");
        json_object_del(field, "nan");
        json_object_del(field, "pad");
        json_object_del(field, "dtype");
        if (json_object_get(field, "fit") || computes)
            json_object_set_new(field, "dtype", json_string("f64"));
        if (json_object_get(field, "fit"))
            json_object_set_new(field, "pad", json_string("nan"));
    }
}

int cmd_stats(char **arguments) {
    survey s = {.data.is_whole = true, .samples = UINT64_MAX};
    double timeout = 86400;
    arg_option options[DATA_OPTIONS + 4] = {
        [DATA_OPTIONS] = {"samples", "N", ARG_COUNT, &s.samples,
                          "read only N, chosen at random (default: all)", 1},
        {"workers", "N", ARG_COUNT, &s.workers, "threads per rank (default: its CPUs)", 1,
         SHL_MAX_THREADS},
        {"timeout", "SECONDS", ARG_REALS, &timeout, "longest wait for other ranks (default 86400)"},
    };
    data_table(&s.data, options);
    arg_command command = {
        "stats", "DATA...",
        "Prints each channel's mean, deviation, minimum and maximum, as JSON that \"normalise\" "
        "reads.\n"
        "Under mpirun or srun, the ranks share the work.",
        "shardline stats era5/*.h5 --field x=/fields --set x.channel_axis=0 > stats.json", options};
    data_describe(&s.data, &command, arguments, args_parse(&command, arguments));
    stop_before_normalising(s.data.description);
    int status = job_run((job_options){timeout, SHL_BARRIER_MPI}, work, &s);
    for (size_t i = 0; s.threads && i < s.workers; i++) {
        shl_reader_close(s.threads[i].reader);
        shl_bytes_free(&s.threads[i].value);
    }
    shl_dataset_close(s.dataset);
    data_free(&s.data);
    free(s.threads);
    free(s.moments);
    free(s.failures);
    return status;
}

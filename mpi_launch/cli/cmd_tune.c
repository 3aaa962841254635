/* shardline tune: tries the values of one setting after another, in turns, and keeps the best. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/size.h"
#include "base/sorted.h"
#include "base/thread.h"
#include "cli/job.h"
#include "cli/run_options.h"
#include "cli/sharing_advice.h"

enum {
    MOST_VALUES = 6,
    MOST_ROUNDS = 15
};

/* Noise alone would otherwise change settings. */
static const double worthwhile = 1.05;

typedef struct knob {
    const char *name;
    int32_t *count; /* it is this, */
    double *share;  /* or this */
    bool is_fixed;
    double values[MOST_VALUES]; /* the first is the default */
    size_t value_count;
} knob;

typedef struct tune {
    run_options options;
    double seconds;
    uint64_t rounds;
    bool is_json;

    shl_group *group;
    shl_dataset *dataset;
    uint64_t trials;
    json_t *rows;
    shl_error flags, advice;
    uint64_t storage_share; /* of the last trial: this rank's workers' time, in thousandths */
} tune;

static void turn(const knob *k, double value) {
    if (k->count)
        *k->count = (int32_t)value;
    else
        *k->share = value;
}

static shl_status take_batch(shl_loader *loader, uint64_t *samples, shl_error *error) {
    const shl_batch *batch;
    shl_status status = shl_loader_next(loader, NULL, &batch, error);
    if (status != SHL_OK)
        return status == SHL_END ? SHL_OK : status;
    *samples += batch->count;
    return shl_batch_release(batch, NULL, error);
}

/* In thousandths of a sample a second. The warm-up uses up what was prefetched meanwhile, and an
 * epoch of its own keeps a trial from finding the last one's samples in the page cache. */
static shl_status measure(tune *t, shl_loader *loader, uint64_t *rate, shl_error *error) {
    const shl_loader_info *info = shl_loader_get_info(loader);
    SHL_TRY(shl_loader_set_epoch(loader, t->trials++ << 20, error));
    uint64_t samples = 0;
    double start = shl_now();
    for (int steps = 0; steps <= info->prefetch || shl_now() - start < t->seconds / 4; steps++)
        SHL_TRY(take_batch(loader, &samples, error));
    start = shl_now();
    samples = 0;
    shl_loader_take_statistics(loader);
    for (int steps = 0; steps <= 2 * info->prefetch || shl_now() - start < t->seconds; steps++)
        SHL_TRY(take_batch(loader, &samples, error));
    *rate = (uint64_t)(1000 * (double)samples / info->replicas / (shl_now() - start));
    const shl_statistics *s = shl_loader_take_statistics(loader);
    t->storage_share = (uint64_t)(1000 * s->storage / s->seconds / SHL_MAX(info->workers, 1));
    return SHL_OK;
}

static shl_status run_trial(tune *t, uint64_t *rate, shl_loader_info *info, shl_error *error) {
    shl_loader *loader;
    shl_status status =
        shl_group_open_loader(t->group, t->dataset, &t->options.loader, &loader, error);
    if (status == SHL_OK) {
        *info = *shl_loader_get_info(loader);
        status = shl_group_agree(t->group, measure(t, loader, rate, error), "end a trial", error);
    }
    shl_loader_close(loader);
    return status == SHL_OK ? shl_group_sum(t->group, rate, 1, "end a trial", error) : status;
}

/* Of sorted rates, in samples a second. */
static double median_of(const tune *t, const uint64_t *rates) {
    return (double)(rates[(t->rounds - 1) >> 1] + rates[t->rounds >> 1]) / 2000;
}

static void report_value(tune *t, const knob *k, size_t i, const uint64_t *rates, bool is_best) {
    char value[32] = "auto";
    if (k->values[i] >= 0)
        snprintf(value, sizeof value, "%g", k->values[i]);
    double median = median_of(t, rates);
    double least = (double)rates[0] / 1000, most = (double)rates[t->rounds - 1] / 1000;
    if (is_best && i > 0)
        shl_error_append(&t->flags, "%s--%s %s", *t->flags.message ? " " : "", k->name, value);
    json_array_append_new(t->rows,
                          json_pack("{s:s, s:s, s:f, s:f, s:f, s:b, s:b}", "option", k->name,
                                    "value", value, "samples_per_second", median, "least", least,
                                    "most", most, "default", i == 0, "chosen", is_best));
    if (t->group->info.rank == 0 && !t->is_json)
        printf("--%-10s %5s %11.0f %11.0f %11.0f%s%s\n", k->name, value, median, least, most,
               i == 0 ? "  default" : "", is_best ? "  chosen" : "");
    fflush(stdout);
}

static shl_status try_knob(tune *t, const knob *k, shl_error *error) {
    uint64_t rates[MOST_VALUES][MOST_ROUNDS];
    for (uint64_t round = 0; round < t->rounds; round++)
        for (size_t i = 0; i < k->value_count; i++) {
            turn(k, k->values[i]);
            SHL_TRY(run_trial(t, &rates[i][round], &(shl_loader_info){0}, error));
        }
    size_t best = 0;
    for (size_t i = 0; i < k->value_count; i++) {
        qsort(rates[i], t->rounds, sizeof **rates, shl_compare_u64);
        if (median_of(t, rates[i]) > worthwhile * median_of(t, rates[best]))
            best = i;
    }
    for (size_t i = 0; i < k->value_count; i++)
        report_value(t, k, i, rates[i], i == best);
    turn(k, k->values[best]);
    return SHL_OK;
}

static knob make_knob(knob k, const double values[MOST_VALUES], size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;
        while (same < k.value_count && k.values[same] != values[i])
            same++;
        if (same == k.value_count)
            k.values[k.value_count++] = values[i];
    }
    return k;
}

/* A shared cache pays only from the second epoch on, which no trial reaches. */
static shl_status consider_sharing(tune *t, shl_error *error) {
    const uint64_t much = 250;
    shl_loader_info info;
    SHL_TRY(run_trial(t, &(uint64_t){0}, &info, error));
    SHL_TRY(shl_group_sum(t->group, &t->storage_share, 1, "end a trial", error));
    uint64_t share = t->storage_share / (uint64_t)t->group->info.world;
    sharing_facts facts = sharing_facts_find(t->group, shl_dataset_get_info(t->dataset));
    shl_error_append(&t->advice, "The workers still wait for storage %.0f%% of the time.",
                     (double)share / 10);
    if (share < much || !sharing_advise(&facts, &info, &t->advice))
        *t->advice.message = '\0';
    return SHL_OK;
}

static shl_status try_all(tune *t, shl_error *error) {
    shl_loader_options *o = &t->options.loader;
    shl_loader_info info;
    SHL_TRY(run_options_open_data(&t->options, t->group, &t->dataset, error));
    SHL_TRY(run_trial(t, &(uint64_t){0}, &info, error)); /* it warms up, and tells the defaults */
    /* All ranks must make the same trials, so they go by rank 0's CPUs. */
    uint64_t cpus = t->group->info.rank ? 0 : (uint64_t)t->group->info.cpus;
    SHL_TRY(shl_group_sum(t->group, &cpus, 1, "start", error));
    const uint64_t half = shl_divide_up(cpus, 2), twice = SHL_MIN(2 * cpus, SHL_MAX_THREADS);
    const knob knobs[] = {
        make_knob((knob){"reads", &o->reads, .is_fixed = o->reads != SHL_AUTO},
                  (double[MOST_VALUES]){SHL_AUTO, 0, 128, 512}, 4),
        make_knob((knob){"workers", &o->workers, .is_fixed = o->workers != SHL_AUTO},
                  (double[MOST_VALUES]){(double)cpus, (double)half, (double)twice}, 3),
        make_knob((knob){"prefetch", &o->prefetch, .is_fixed = o->prefetch != SHL_AUTO},
                  (double[MOST_VALUES]){SHL_AUTO, 1, 8}, 3),
        make_knob((knob){"gpu-share", NULL, &o->gpu_share,
                         t->options.gives_gpu_share || o->decode != SHL_DECODE_AUTO ||
                             info.gpu_share == 0},
                  (double[MOST_VALUES]){o->gpu_share, 0, 0.25, 0.75, 1}, 5),
    };
    if (t->group->info.rank == 0 && !t->is_json)
        printf("%-12s %5s %11s %11s %11s\n", "option", "value", "samples/s", "least", "most");
    for (const knob *k = knobs; k < knobs + SHL_COUNT(knobs); k++)
        if (!k->is_fixed)
            SHL_TRY(try_knob(t, k, error));
    return t->group->info.world > 1 ? consider_sharing(t, error) : SHL_OK;
}

static shl_status work(shl_group *group, void *context, shl_error *error) {
    tune *t = context;
    t->group = group;
    shl_status status = try_all(t, error);
    shl_dataset_close(t->dataset);
    if (status != SHL_OK || group->info.rank != 0)
        return status;
    if (t->is_json)
        return cli_print_json(json_pack("{s:O, s:s, s:s}", "trials", t->rows, "flags",
                                        t->flags.message, "advice", t->advice.message),
                              error);
    if (*t->flags.message)
        printf("\nAdd: %s\n", t->flags.message);
    else if (json_array_size(t->rows) == 0)
        printf("\nEvery option was given, so nothing was left to try.\n");
    else
        printf("\nAdd nothing: no other value was %.0f%% faster.\n", 100 * (worthwhile - 1));
    if (*t->advice.message)
        cli_print_wrapped(t->advice.message);
    return SHL_OK;
}

int cmd_tune(char **arguments) {
    tune t = {.seconds = 1, .rounds = 3};
    arg_option own[] = {
        {"seconds", "S", ARG_REALS, &t.seconds, "of each trial (default 1)"},
        {"rounds", "N", ARG_COUNT, &t.rounds, "trials of each value (default 3)", 1, MOST_ROUNDS},
        {"json", NULL, ARG_FLAG, &t.is_json, "report as JSON"},
        {0},
    };
    run_options_parse(
        &t.options,
        (arg_command){
            "tune", "DATA...",
            "Tries --reads, --workers, --prefetch and, with --decode auto, --gpu-share, and\n"
            "prints the best. Start it as you start the job. It keeps those that you give.",
            "mpirun -np 2 --bind-to none shardline tune photos.shards --image train", own},
        arguments);
    t.rows = json_array();
    int status = job_run((job_options){t.options.timeout, SHL_BARRIER_MPI, t.options.wants_threads},
                         work, &t);
    json_decref(t.rows);
    run_options_free(&t.options);
    return status;
}

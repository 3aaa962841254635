/* Weights, class balance, and the shares of a mixture. */
#include "sampler/weights.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/size.h"

enum {
    MOST_CLASSES = 1 << 26
};

static const double heaviest = 1e100; /* so that no sum overflows */

typedef struct scale {
    const shl_sampler_options *options;
    double *class_weights; /* or NULL */
} scale;

static double weight_of(const scale *s, uint64_t id) {
    double weight = s->options->weights ? s->options->weights[id] : 1;
    return s->class_weights && weight > 0
               ? weight / s->class_weights[s->options->balance_labels[id]]
               : weight;
}

static shl_status check_count(const char *what, const void *values, uint64_t count,
                              uint64_t samples, shl_error *error) {
    if (values ? count == samples : count == 0)
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_ARGUMENT, "there are %" PRIu64 " %s, but %" PRIu64 " samples",
                    values ? count : 0, what, samples);
}

static shl_status check_members(const uint64_t *ids, uint64_t count, const shl_sampler_options *o,
                                int64_t *classes, shl_error *error) {
    for (const uint64_t *id = ids; id < ids + count; id++) {
        if (o->weights && !(o->weights[*id] >= 0 && o->weights[*id] <= heaviest))
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "sample %" PRIu64 " has the weight %g; the range is 0 to %g", *id,
                            o->weights[*id], heaviest);
        if (o->balance_labels &&
            (o->balance_labels[*id] < 0 || o->balance_labels[*id] >= MOST_CLASSES))
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "sample %" PRIu64 " has the label %" PRId64
                            "; balancing takes those from 0 to %d",
                            *id, o->balance_labels[*id], MOST_CLASSES - 1);
        *classes = o->balance_labels ? SHL_MAX(*classes, o->balance_labels[*id] + 1) : 0;
    }
    return SHL_OK;
}

/* `table` comes with the members' ids. */
static shl_status accumulate(const scale *s, uint64_t *table, uint64_t count, shl_error *error) {
    const shl_sampler_options *o = s->options;
    for (uint64_t m = 0; s->class_weights && m < count; m++)
        s->class_weights[o->balance_labels[table[m]]] += o->weights ? o->weights[table[m]] : 1;
    double most = 0, unit = ldexp(1, __builtin_clzll(count) - 1);
    for (uint64_t m = 0; m < count; m++)
        most = fmax(most, weight_of(s, table[m]));
    if (most == 0)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "all weights are 0");
    for (uint64_t m = 0, sum = 0; m < count; m++)
        table[m] = sum += (uint64_t)ceil(weight_of(s, table[m]) / most * unit);
    return SHL_OK;
}

shl_status shl_sum_weights(const shl_sample_pool *pool, uint64_t samples,
                           const shl_sampler_options *o, uint64_t **sums, shl_error *error) {
    SHL_TRY(check_count("weights", o->weights, o->weight_count, samples, error));
    SHL_TRY(check_count("labels", o->balance_labels, o->balance_label_count, samples, error));
    uint64_t *table = *sums = calloc(pool->members, sizeof *table);
    if (!table)
        return SHL_FAIL_MEMORY(error);
    for (uint64_t m = 0; m < pool->members; m++)
        table[m] = shl_sample_pool_id(pool, m);
    int64_t classes = 0;
    SHL_TRY(check_members(table, pool->members, o, &classes, error));
    scale s = {o, classes ? calloc((size_t)classes, sizeof(double)) : NULL};
    if (classes && !s.class_weights)
        return SHL_FAIL_MEMORY(error);
    shl_status status = accumulate(&s, table, pool->members, error);
    free(s.class_weights);
    return status;
}

shl_status shl_sum_quotas(const shl_sample_pool *pool, uint64_t draws, const shl_sampler_options *o,
                          uint64_t **sums, shl_error *error) {
    if (!o->shares || !pool->part_count || o->share_count != pool->part_count)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "there are %zu shares, but %zu datasets to mix",
                        o->shares ? o->share_count : 0, pool->part_count);
    double total = 0, so_far = 0;
    for (size_t i = 0; i < pool->part_count; i++)
        total += o->shares[i] >= 0 && o->shares[i] <= heaviest ? o->shares[i] : NAN;
    if (!(total > 0))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "shares must be numbers from 0 up, and not all 0");
    if (!(*sums = calloc(pool->part_count, sizeof **sums)))
        return SHL_FAIL_MEMORY(error);
    for (uint64_t i = 0, before = 0; i < pool->part_count; before = (*sums)[i++]) {
        so_far += o->shares[i];
        double end = round(so_far / total * (double)draws);
        (*sums)[i] = end < (double)draws ? (uint64_t)end : draws;
        if (o->shares[i] > 0 && ((*sums)[i] == before || pool->parts[i].members == 0))
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "dataset %" PRIu64 " has no samples, or too small a share for one "
                            "in an epoch of %" PRIu64 "; set a greater epoch length",
                            i, draws);
    }
    return SHL_OK;
}

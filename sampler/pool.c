/* Subsets and splits. */
#include "sampler/pool.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sorted.h"

static shl_status check_parts(uint64_t samples, const shl_sampler_options *o, shl_error *error) {
    uint64_t total = 0;
    for (size_t i = 0; o->part_sizes && i < o->part_count; i++)
        total = shl_add_saturated(total, o->part_sizes[i]);
    if (o->part_count && total != samples)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "the parts have %" PRIu64 " samples in all, but there are %" PRIu64, total,
                        samples);
    return SHL_OK;
}

static shl_status check_split(const shl_sampler_options *o, shl_error *error) {
    if ((unsigned)o->split > SHL_SPLIT_VALIDATION)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_split", o->split);
    if (o->split ? !(o->validation_share > 0 && o->validation_share < 1) : o->validation_share != 0)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "a split takes a side, and a validation share between 0 and 1");
    return SHL_OK;
}

static shl_status copy_subset(shl_sample_pool *pool, uint64_t samples, const shl_sampler_options *o,
                              shl_error *error) {
    if (!o->subset || !o->subset_count)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the subset is empty");
    pool->subset = calloc(o->subset_count, sizeof *pool->subset);
    if (!pool->subset)
        return SHL_FAIL_MEMORY(error);
    size_t size = o->subset_count * sizeof *pool->subset;
    uint64_t *sorted = memcpy(pool->subset, o->subset, size);
    qsort(sorted, o->subset_count, sizeof *sorted, shl_compare_u64);
    if (sorted[o->subset_count - 1] >= samples)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "the subset names sample %" PRIu64 ", but there are %" PRIu64,
                        sorted[o->subset_count - 1], samples);
    for (size_t i = 1; i < o->subset_count; i++)
        if (sorted[i] == sorted[i - 1]) /* it could fall on both sides of a split */
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "the subset names sample %" PRIu64 " twice; weights can do that",
                            sorted[i]);
    memcpy(pool->subset, o->subset, size);
    return SHL_OK;
}

/* A dataset's split is the same whether or not it is joined with others. */
static shl_pool_part make_part(uint64_t entries, const shl_sampler_options *o) {
    if (!o->split || !entries)
        return (shl_pool_part){.members = entries};
    uint64_t held_out = SHL_MIN((uint64_t)round(o->validation_share * (double)entries), entries);
    bool trains = o->split == SHL_SPLIT_TRAIN;
    return (shl_pool_part){
        .members = trains ? entries - held_out : held_out,
        .skipped = trains ? held_out : 0,
        .split = shl_permutation_make(entries, shl_epoch_key(o->split_seed, SHL_FOR_SPLIT, 0))};
}

shl_status shl_sample_pool_init(shl_sample_pool *pool, uint64_t samples,
                                const shl_sampler_options *o, shl_error *error) {
    SHL_TRY(check_parts(samples, o, error));
    SHL_TRY(check_split(o, error));
    if (o->subset || o->subset_count)
        SHL_TRY(copy_subset(pool, samples, o, error));
    bool has_parts = o->part_count && !pool->subset;
    pool->is_split = o->split != SHL_SPLIT_NONE;
    pool->part_count = has_parts ? o->part_count : 1;
    pool->parts = calloc(pool->part_count, sizeof *pool->parts);
    if (!pool->parts)
        return SHL_FAIL_MEMORY(error);
    for (uint64_t i = 0, first = 0; i < pool->part_count; i++) {
        uint64_t entries = has_parts ? o->part_sizes[i] : pool->subset ? o->subset_count : samples;
        pool->parts[i] = make_part(entries, o);
        pool->parts[i].first_entry = first;
        pool->parts[i].first_member = pool->members;
        pool->members += pool->parts[i].members;
        first += entries;
    }
    if (pool->members == 0)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "there are no samples%s",
                        samples ? " on this side of the split" : "");
    return SHL_OK;
}

shl_status shl_sample_pool_sort(shl_sample_pool *pool, shl_error *error) {
    if (!pool->is_split && !pool->subset)
        return SHL_OK;
    uint64_t *ids = calloc(pool->members, sizeof *ids);
    uint64_t *scratch = calloc(pool->members, sizeof *scratch);
    if (!ids || !scratch) {
        free(ids);
        free(scratch);
        return SHL_FAIL_MEMORY(error);
    }
    for (uint64_t member = 0; member < pool->members; member++)
        ids[member] = shl_sample_pool_id(pool, member);
    shl_sort(ids, scratch, pool->members);
    free(scratch);
    free(pool->subset);
    pool->subset = ids;
    pool->is_split = false;
    return SHL_OK;
}

void shl_sample_pool_free(shl_sample_pool *pool) {
    free(pool->subset);
    free(pool->parts);
}

uint64_t shl_sample_pool_id(const shl_sample_pool *pool, uint64_t member) {
    if (!pool->is_split)
        return pool->subset ? pool->subset[member] : member;
    const shl_pool_part *part =
        &pool->parts[SHL_FIND_RANGE(pool->parts, first_member, pool->part_count, member)];
    uint64_t entry = part->first_entry +
                     shl_permutation_at(&part->split, part->skipped + member - part->first_member);
    return pool->subset ? pool->subset[entry] : entry;
}

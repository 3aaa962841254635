/* A position leads to a draw, that to a member of the pool, and that to an id. Stored states imply
 * all of this, so it may never change. */
#include "sampler/order.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sorted.h"
#include "sampler/weights.h"

enum {
    /* Repeats lie this far apart: within most global batches, but never as partners in mixing. */
    REPEAT_DISTANCE = 32
};

shl_status shl_ordering_init(shl_ordering *ordering, uint64_t samples, const shl_sampler_options *o,
                             shl_error *error) {
    bool weighs = o->weights || o->weight_count || o->labels || o->label_count;
    bool mixes = o->shares || o->share_count;
    if (o->repeats < 0)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the number of repeats is negative");
    if (mixes && (weighs || o->subset))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "shares do not go with weights, balancing or a subset; weights alone can "
                        "say all of them");
    if ((mixes || weighs) && o->shuffle == SHL_SHUFFLE_NONE)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "weights, balancing and shares need a shuffle");
    SHL_TRY(shl_sample_pool_init(&ordering->pool, samples, o, error));
    ordering->seed = o->seed;
    ordering->is_shuffled = o->shuffle == SHL_SHUFFLE_GLOBAL;
    ordering->length = o->epoch_length ? o->epoch_length : ordering->pool.members;
    ordering->repeats = (uint64_t)SHL_MAX(o->repeats, 1);
    ordering->draws = shl_divide_up(ordering->length, ordering->repeats);
    if (mixes)
        return shl_sum_quotas(&ordering->pool, ordering->draws, o, &ordering->quota_sums, error);
    return weighs ? shl_sum_weights(&ordering->pool, samples, o, &ordering->weight_sums, error)
                  : SHL_OK;
}

void shl_ordering_free(shl_ordering *ordering) {
    shl_sample_pool_free(&ordering->pool);
    free(ordering->weight_sums);
    free(ordering->quota_sums);
}

shl_order shl_order_make(const shl_ordering *ordering, uint64_t epoch) {
    uint64_t key = shl_epoch_key(ordering->seed, SHL_FOR_ORDER, epoch);
    return (shl_order){ordering, epoch, shl_permutation_make(ordering->draws, key)};
}

static uint64_t draw_at(const shl_ordering *o, uint64_t position) {
    if (o->repeats == 1)
        return position;
    uint64_t block = REPEAT_DISTANCE * o->repeats, first = position / block * REPEAT_DISTANCE;
    return first + position % block % SHL_MIN(o->draws - first, REPEAT_DISTANCE);
}

/* The first of `sums` that is above `value`. */
static uint64_t find(const uint64_t *sums, uint64_t count, uint64_t value) {
    return shl_count_up_to(sums, sizeof *sums, count, value);
}

/* Epochs take `quota` each from an endless run of passes over `members`. */
static uint64_t take_in_turn(const shl_order *order, uint64_t draw, uint64_t quota,
                             uint64_t members, uint64_t seed) {
    shl_u128 taken = (shl_u128)order->epoch * quota + draw;
    uint64_t pass = (uint64_t)(taken / members), place = (uint64_t)(taken % members);
    if (!order->ordering->is_shuffled)
        return place;
    shl_permutation shuffle =
        shl_permutation_make(members, shl_epoch_key(seed, SHL_FOR_ORDER, pass));
    return shl_permutation_at(&shuffle, place);
}

static uint64_t take_by_share(const shl_order *order, uint64_t slot) {
    const shl_ordering *o = order->ordering;
    uint64_t part = find(o->quota_sums, o->pool.part_count, slot);
    uint64_t first = part ? o->quota_sums[part - 1] : 0;
    return o->pool.parts[part].first_member +
           take_in_turn(order, slot - first, o->quota_sums[part] - first,
                        o->pool.parts[part].members, shl_epoch_key(o->seed, SHL_FOR_PART, part));
}

/* Each slot has an equal stretch of the total weight, and picks a random point of it. */
static uint64_t take_by_weight(const shl_order *order, uint64_t slot) {
    const shl_ordering *o = order->ordering;
    uint64_t total = o->weight_sums[o->pool.members - 1];
    uint64_t bits = shl_random_at(shl_epoch_key(o->seed, SHL_FOR_WEIGHTS, order->epoch), slot);
    shl_u128 point = ((shl_u128)slot * total + shl_scale_below(bits, total)) / o->draws;
    return find(o->weight_sums, o->pool.members, (uint64_t)point);
}

static uint64_t member_of(const shl_order *order, uint64_t draw) {
    const shl_ordering *o = order->ordering;
    if (o->quota_sums)
        return take_by_share(order, shl_permutation_at(&order->permutation, draw));
    if (o->weight_sums)
        return take_by_weight(order, shl_permutation_at(&order->permutation, draw));
    if (o->is_shuffled && o->draws == o->pool.members) /* the same as below, but at hand */
        return shl_permutation_at(&order->permutation, draw);
    return take_in_turn(order, draw, o->draws, o->pool.members, o->seed);
}

uint64_t shl_order_at(const shl_order *order, uint64_t position) {
    const shl_ordering *o = order->ordering;
    return position < o->length
               ? shl_sample_pool_id(&o->pool, member_of(order, draw_at(o, position)))
               : SHL_NO_SAMPLE;
}

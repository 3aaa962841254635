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
    bool weighs = o->weights || o->weight_count || o->balance_labels || o->balance_label_count;
    bool mixes = o->shares || o->share_count;
    if (o->repeats < 0)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the number of repeats is negative");
    if (mixes && (weighs || o->subset))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "shares do not go with weights, balancing or a subset; weights alone can "
                        "say all of them");
    if ((mixes || weighs) && o->shuffle == SHL_SHUFFLE_NONE)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "weights, balancing and shares need a shuffle");
    if (o->shuffle == SHL_SHUFFLE_LOCAL && (mixes || weighs || o->epoch_length || o->repeats > 1))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "the local shuffle takes each sample once an epoch: no weights, balancing, "
                        "shares, repeats or epoch length");
    SHL_TRY(shl_sample_pool_init(&ordering->pool, samples, o, error));
    if (ordering->lanes.count)
        SHL_TRY(shl_sample_pool_sort(&ordering->pool, error));
    ordering->seed = o->seed;
    ordering->shuffle = o->shuffle;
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

static uint64_t draw_at(const shl_order *order, uint64_t position) {
    const shl_ordering *o = order->ordering;
    if (o->lanes.count) {
        uint64_t key = shl_epoch_key(o->seed, SHL_FOR_LANES, order->epoch);
        return o->lanes.nodes ? shl_deal_to_nodes(&o->lanes, o->length, key, position)
                              : shl_deal_to_lanes(&o->lanes, o->length, key, position) / o->repeats;
    }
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
    const shl_ordering *o = order->ordering;
    if (o->shuffle == SHL_SHUFFLE_NONE || o->shuffle == SHL_SHUFFLE_LOCAL)
        return place;
    uint64_t key = shl_epoch_key(seed, SHL_FOR_ORDER, pass);
    if (o->shuffle == SHL_SHUFFLE_BLOCK)
        return shl_shuffle_blocks(&o->lanes, members, key, place);
    shl_permutation shuffle = shl_permutation_make(members, key);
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

/* Neighbouring slots lead to neighbouring members. */
static uint64_t slot_of(const shl_order *order, uint64_t draw) {
    const shl_ordering *o = order->ordering;
    return o->shuffle == SHL_SHUFFLE_BLOCK
               ? shl_shuffle_blocks(&o->lanes, o->draws, order->permutation.key, draw)
               : shl_permutation_at(&order->permutation, draw);
}

/* Then a draw's slot is its member. */
static bool is_plain_shuffle(const shl_ordering *o) {
    return o->shuffle == SHL_SHUFFLE_GLOBAL && o->draws == o->pool.members && !o->quota_sums &&
           !o->weight_sums;
}

static uint64_t member_of(const shl_order *order, uint64_t draw) {
    const shl_ordering *o = order->ordering;
    if (o->quota_sums)
        return take_by_share(order, slot_of(order, draw));
    if (o->weight_sums)
        return take_by_weight(order, slot_of(order, draw));
    if (is_plain_shuffle(o)) /* as below, but at hand */
        return slot_of(order, draw);
    return take_in_turn(order, draw, o->draws, o->pool.members, o->seed);
}

static bool has(const shl_order *order, uint64_t position) {
    return order->ids ? position - order->first < order->count : position < order->ordering->length;
}

uint64_t shl_order_at(const shl_order *order, uint64_t position) {
    if (!has(order, position))
        return SHL_NO_SAMPLE;
    if (order->ids)
        return order->ids[position - order->first];
    return shl_sample_pool_id(&order->ordering->pool, member_of(order, draw_at(order, position)));
}

void shl_order_fill(const shl_order *order, uint64_t first, size_t count, uint64_t *ids) {
    const shl_ordering *o = order->ordering;
    bool together = !order->ids && is_plain_shuffle(o) && has(order, first + count - 1);
    for (size_t i = 0; i < count; i++)
        ids[i] = together ? draw_at(order, first + i) : shl_order_at(order, first + i);
    if (!together)
        return;
    shl_permutation_apply(&order->permutation, ids, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = shl_sample_pool_id(&o->pool, ids[i]);
}

/* Positions pair off as 0 and 1, 2 and 3, and so on, whatever the batch and the ranks. An odd one
 * out takes the one before it, or else itself. */
uint64_t shl_order_partner(const shl_order *order, uint64_t position) {
    if (has(order, position ^ 1))
        return position ^ 1;
    return has(order, position - 1) ? position - 1 : position;
}

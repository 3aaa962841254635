/* Stored states imply these permutations, so they may never change. The defaults may. */
#include "sampler/lanes.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "sampler/permutation.h"

enum {
    LARGEST_BLOCK = 1 << 30,
    LARGEST_WINDOW = 1 << 20,
    BLOCK_WITHOUT_DATA = 128,
    BLOCK_BYTES = 24 << 20, /* a default block has from half of this to all */
    DEFAULT_WINDOW = 16
};

/* A power of two, so that data of about the same size gets the same order. */
static uint64_t default_block(uint64_t sample_bytes) {
    if (sample_bytes == 0)
        return BLOCK_WITHOUT_DATA;
    uint64_t fitting = SHL_MIN(BLOCK_BYTES / sample_bytes, 1 << 16);
    return UINT64_C(1) << (63 - __builtin_clzll(fitting | 1));
}

bool shl_lanes_are_sound(const shl_lanes *l, shl_shuffle shuffle) {
    if (l->count > SHL_LARGEST_GLOBAL_BATCH)
        return false;
    if (shuffle == SHL_SHUFFLE_BLOCK)
        return l->count && l->block && l->block <= LARGEST_BLOCK && l->window &&
               l->window <= LARGEST_WINDOW && !l->nodes;
    if (shuffle == SHL_SHUFFLE_LOCAL)
        return l->nodes && l->nodes <= l->count && !l->block && !l->window;
    return !l->count && !l->block && !l->window && !l->nodes;
}

shl_status shl_lanes_choose(shl_lanes *lanes, const shl_sampler_options *o, uint64_t sample_bytes,
                            shl_error *error) {
    if ((o->block || o->window) && o->shuffle != SHL_SHUFFLE_BLOCK)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "a block and a window need the block shuffle");
    if (o->nodes && o->shuffle != SHL_SHUFFLE_LOCAL)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "a number of nodes needs the local shuffle");
    *lanes = (shl_lanes){0};
    if (o->shuffle == SHL_SHUFFLE_BLOCK)
        *lanes = (shl_lanes){o->global_batch, o->block ? o->block : default_block(sample_bytes),
                             o->window ? o->window : DEFAULT_WINDOW};
    if (o->shuffle == SHL_SHUFFLE_LOCAL)
        *lanes = (shl_lanes){o->global_batch, .nodes = o->nodes ? (uint64_t)o->nodes : 1};
    if (shl_lanes_are_sound(lanes, o->shuffle))
        return SHL_OK;
    if (o->shuffle == SHL_SHUFFLE_LOCAL)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "%d nodes cannot each have a row of a global batch of %" PRIu64, o->nodes,
                        o->global_batch);
    return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                    "a block has up to %d samples, and a window up to %d blocks", LARGEST_BLOCK,
                    LARGEST_WINDOW);
}

/* A rank holds rows * depth samples, and reads them in that many or a block at a time. The square
 * root keeps the first small for many rows, and the second large for few. */
uint64_t shl_lanes_depth(const shl_lanes *l) {
    if (l->block <= 1)
        return 1;
    uint64_t root = (uint64_t)ceil(sqrt((double)l->block));
    return SHL_MAX(shl_divide_up(l->window * l->block, l->count), root);
}

static uint64_t permuted(uint64_t size, uint64_t key, uint64_t position) {
    shl_permutation shuffle = shl_permutation_make(size, key);
    return shl_permutation_at(&shuffle, position);
}

/* A short block comes last. All are turned by a random distance, so that they have other edges
 * under each key. */
uint64_t shl_shuffle_blocks(const shl_lanes *l, uint64_t size, uint64_t key, uint64_t place) {
    uint64_t blocks = size / l->block, block = place / l->block;
    if (block < blocks)
        place = permuted(blocks, shl_random_at(key, 0), block) * l->block + place % l->block;
    uint64_t turn = shl_scale_below(shl_random_at(key, 1), size);
    return place < size - turn ? place + turn : place - (size - turn);
}

/* How many of `size` positions lie in the lanes before this one. */
static uint64_t before_lane(const shl_lanes *l, uint64_t size, uint64_t lane) {
    return size / l->count * lane + SHL_MIN(size % l->count, lane);
}

uint64_t shl_deal_to_lanes(const shl_lanes *l, uint64_t size, uint64_t key, uint64_t position) {
    uint64_t span = l->count * shl_lanes_depth(l), start = position - position % span;
    uint64_t present = SHL_MIN(span, size - start), lane = position % l->count;
    uint64_t first = before_lane(l, present, lane);
    return start + first +
           permuted(before_lane(l, present, lane + 1) - first, shl_random_at(key, start + lane),
                    (position - start) / l->count);
}

uint64_t shl_part_start(const shl_lanes *l, uint64_t size, uint64_t node) {
    return before_lane(l, size, shl_share_start(l->count, node, l->nodes));
}

uint64_t shl_deal_to_nodes(const shl_lanes *l, uint64_t size, uint64_t key, uint64_t position) {
    uint64_t lane = position % l->count;
    uint64_t node = (uint64_t)(((shl_u128)(lane + 1) * l->nodes - 1) / l->count);
    uint64_t first_lane = shl_share_start(l->count, node, l->nodes);
    uint64_t width = shl_share_start(l->count, node + 1, l->nodes) - first_lane;
    uint64_t first = shl_part_start(l, size, node);
    return first + permuted(shl_part_start(l, size, node + 1) - first, shl_random_at(key, node),
                            position / l->count * width + lane - first_lane);
}

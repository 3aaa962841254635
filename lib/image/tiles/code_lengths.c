/* Length-limited Huffman codes, by package-merge. */
#include "image/tiles/code_lengths.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "image/tiles/header.h"

enum {
    MAX_LEAVES = 257
};

/* Merges the leaves with the pairs of the list below, by weight. Returns the new list's length. */
static int merge(const uint64_t *leaves, int leaf_count, const uint64_t *below, int below_count,
                 uint64_t *list, bool *is_leaf) {
    int length = 0;
    for (int leaf = 0, pair = 0; leaf < leaf_count || pair + 1 < below_count; length++) {
        uint64_t package = pair + 1 < below_count ? below[pair] + below[pair + 1] : UINT64_MAX;
        is_leaf[length] = leaf < leaf_count && leaves[leaf] >> 8 <= package;
        list[length] = is_leaf[length] ? leaves[leaf++] >> 8 : package;
        pair += is_leaf[length] ? 0 : 2;
    }
    return length;
}

void shl_make_code(const uint64_t frequencies[256], uint8_t counts[17], uint8_t symbols[256]) {
    /* A leaf is its weight above its symbol. The first weighs nothing, and takes the all-ones code.
     */
    uint64_t leaves[MAX_LEAVES] = {0};
    int leaf_count = 1;
    for (uint64_t symbol = 0; symbol < 256; symbol++)
        if (frequencies[symbol])
            leaves[leaf_count++] = frequencies[symbol] << 8 | symbol;
    qsort(leaves, (size_t)leaf_count, sizeof *leaves, shl_compare_u64);

    uint64_t lists[2][2 * MAX_LEAVES] = {0};
    bool is_leaf[SHL_MAX_CODE_BITS][2 * MAX_LEAVES] = {0};
    for (int level = 0, length = 0; level < SHL_MAX_CODE_BITS; level++)
        length = merge(leaves, leaf_count, lists[level % 2], length, lists[1 - level % 2],
                       is_leaf[level]);

    /* Each time that a leaf is among a list's chosen items, its code grows by a bit. */
    uint8_t lengths[MAX_LEAVES] = {0};
    for (int level = SHL_MAX_CODE_BITS, chosen = 2 * leaf_count - 2; level-- > 0;) {
        int leaf = 0;
        for (int item = 0; item < chosen; item++)
            if (is_leaf[level][item])
                lengths[leaf++]++;
        chosen = 2 * (chosen - leaf);
    }
    memset(counts, 0, 17);
    for (int leaf = leaf_count; --leaf > 0;) {
        counts[lengths[leaf]]++;
        *symbols++ = (uint8_t)leaves[leaf];
    }
}

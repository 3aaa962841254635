/* Length-limited Huffman codes, by package-merge. */
#include "image/code_lengths.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

enum {
    MAX_LEAVES = SHL_MOST_SYMBOLS + 1,
    SYMBOL_BITS = 9 /* a leaf is its weight above its symbol */
};

/* Merges the leaves with the pairs of the list below, by weight. Returns the new list's length. */
static int merge(const uint64_t *leaves, int leaf_count, const uint64_t *below, int below_count,
                 uint64_t *list, bool *is_leaf) {
    int length = 0;
    for (int leaf = 0, pair = 0; leaf < leaf_count || pair + 1 < below_count; length++) {
        uint64_t package = pair + 1 < below_count ? below[pair] + below[pair + 1] : UINT64_MAX;
        is_leaf[length] = leaf < leaf_count && leaves[leaf] >> SYMBOL_BITS <= package;
        list[length] = is_leaf[length] ? leaves[leaf++] >> SYMBOL_BITS : package;
        pair += is_leaf[length] ? 0 : 2;
    }
    return length;
}

/* Adds to the `count` leaves that there are, and sorts all. Returns their number. */
static int gather_leaves(const uint64_t *frequencies, int symbols, uint64_t *leaves, int count) {
    for (uint64_t symbol = 0; symbol < (uint64_t)symbols; symbol++)
        if (frequencies[symbol])
            leaves[count++] = frequencies[symbol] << SYMBOL_BITS | symbol;
    qsort(leaves, (size_t)count, sizeof *leaves, shl_compare_u64);
    return count;
}

static void measure_leaves(const uint64_t *leaves, int count, int longest, uint8_t *lengths) {
    uint64_t lists[2][2 * MAX_LEAVES] = {0};
    bool is_leaf[SHL_LONGEST_CODE][2 * MAX_LEAVES] = {0};
    for (int level = 0, length = 0; level < longest; level++)
        length =
            merge(leaves, count, lists[level % 2], length, lists[1 - level % 2], is_leaf[level]);

    /* Each time that a leaf is among a list's chosen items, its code grows by a bit. */
    for (int level = longest, chosen = 2 * count - 2; level-- > 0;) {
        int leaf = 0;
        for (int item = 0; item < chosen; item++)
            if (is_leaf[level][item])
                lengths[leaf++]++;
        chosen = 2 * (chosen - leaf);
    }
}

void shl_code_lengths(const uint64_t *frequencies, int count, int longest, uint8_t *lengths) {
    uint64_t leaves[MAX_LEAVES];
    uint8_t by_leaf[MAX_LEAVES] = {0};
    int leaf_count = gather_leaves(frequencies, count, leaves, 0);
    measure_leaves(leaves, leaf_count, longest, by_leaf);
    memset(lengths, 0, (size_t)count);
    for (int leaf = 0; leaf < leaf_count; leaf++)
        lengths[leaves[leaf] % (1 << SYMBOL_BITS)] = by_leaf[leaf];
}

/* The first leaf weighs nothing, and takes the all-ones code. */
void shl_make_jpeg_code(const uint64_t frequencies[256], int longest, uint8_t counts[17],
                        uint8_t symbols[256]) {
    uint64_t leaves[MAX_LEAVES] = {0};
    uint8_t lengths[MAX_LEAVES] = {0};
    int leaf_count = gather_leaves(frequencies, 256, leaves, 1);
    measure_leaves(leaves, leaf_count, longest, lengths);
    memset(counts, 0, 17);
    for (int leaf = leaf_count; --leaf > 0;) {
        counts[lengths[leaf]]++;
        *symbols++ = (uint8_t)leaves[leaf];
    }
}

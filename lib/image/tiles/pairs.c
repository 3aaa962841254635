/* Builds the tables of pairs. An entry is handled as one word, whose members never carry. */
#include "image/tiles/pairs.h"

enum {
    DC,
    AC,
    AC_SINGLY, /* for a block's very last coefficient, which no second may follow */
    OFFSET_SHIFT = 8 * offsetof(shl_pair, offset)
};

static uint64_t word_of(shl_pair pair) {
    uint64_t word;
    memcpy(&word, &pair, sizeof word);
    return word;
}

static void fill(shl_pair *entries, size_t count, shl_pair pair) {
    uint64_t word = word_of(pair); /* which compilers store many at a time */
    for (size_t i = 0; i < count; i++)
        memcpy(&entries[i], &word, sizeof word);
}

/* A value whose first bit is 0 is negative. */
static shl_pair single(unsigned code, int code_bits, int symbol, bool is_ac, bool is_negative) {
    int value_bits = symbol & 15, bits = code_bits + value_bits;
    bool ends_block = is_ac && value_bits == 0 && symbol != 0xf0;
    uint8_t step = (uint8_t)(ends_block ? 1 : 1 + (symbol >> 4));
    unsigned offset = (is_negative ? 1 - (1U << value_bits) : 0) - (code << value_bits);
    return (shl_pair){(uint8_t)(64 - bits), (uint8_t)bits, step, ends_block ? 63 : 0, 0,
                      (uint16_t)offset};
}

/* `ends` gets, for each length, the entries that the codes up to it take. */
static void fill_singles(shl_pair *table, const uint8_t *counts, bool is_ac, unsigned *ends) {
    const uint8_t *symbol = counts + 16;
    unsigned filled = 0;
    for (int bits = 1; bits <= SHL_MAX_CODE_BITS; ends[bits++] = filled) {
        unsigned half = SHL_PAIR_ENTRIES >> (bits + 1);
        for (int i = 0; i < counts[bits - 1]; i++, symbol++, filled += 2 * half) {
            unsigned code = filled >> (SHL_PAIR_BITS - bits);
            fill(table + filled, half, single(code, bits, *symbol, is_ac, true));
            fill(table + filled + half, half, single(code, bits, *symbol, is_ac, false));
        }
    }
    /* No code starts so. Reading it as a zero keeps a tile moving towards its end. */
    fill(table + filled, SHL_PAIR_ENTRIES - filled, single(1, 1, 0, is_ac, false));
}

/* Puts the symbol that these `bits` are before each of `seconds` whose code and sign still fit. */
static void pair_up(shl_pair *table, unsigned prefix, int bits, int value, const shl_pair *seconds,
                    unsigned count) {
    uint64_t first = word_of((shl_pair){0, (uint8_t)bits, 1, 0, (int16_t)value}) - (uint64_t)bits;
    uint64_t shifted = (uint64_t)prefix << OFFSET_SHIFT;
    table += prefix << (SHL_PAIR_BITS - bits);
    for (unsigned i = 0; i < count; i++, seconds += (size_t)1 << bits) {
        uint64_t word = word_of(*seconds) + first - (shifted << seconds->bits);
        memcpy(&table[i], &word, sizeof word);
    }
}

static void add_pairs(shl_pair *table, const uint8_t *counts, bool is_ac, const shl_pair *seconds,
                      const unsigned *ends) {
    const uint8_t *symbol = counts + 16;
    unsigned code = 0;
    for (int code_bits = 1; code_bits < SHL_MAX_CODE_BITS; code_bits++, code *= 2)
        for (int i = 0; i < counts[code_bits - 1]; i++, symbol++, code++) {
            int bits = code_bits + *symbol; /* too many, if it has a run */
            if (bits >= SHL_MAX_CODE_BITS || (is_ac && *symbol == 0))
                continue;
            for (int raw = 0, values = 1 << *symbol; raw < values; raw++)
                pair_up(table, code << *symbol | (unsigned)raw, bits,
                        2 * raw >= values ? raw : raw + 1 - values, seconds,
                        ends[SHL_MAX_CODE_BITS - bits] >> bits);
        }
}

/* The first place stores a zero where the first coefficient is about to be. */
static void fill_places(shl_pairs *p) {
    for (int next = 0; next <= 64 * SHL_MAX_TILE_BLOCKS; next++) {
        int own = next ? next - 1 : 0, coder = (int)(p->second_coder >> next / 64 & 1);
        int kind = next % 64 == 0 ? DC : next % 64 < 63 ? AC : AC_SINGLY;
        p->places[SHL_FIRST_PLACE + next] =
            (shl_place){(uint16_t)(own / 64 * 64 + shl_natural_order[own % 64]),
                        (uint16_t)((3 * coder + kind) * SHL_PAIR_ENTRIES)};
    }
}

void shl_pairs_prepare(shl_pairs *p, const shl_tiled *tiled) {
    uint32_t second_coder = shl_blocks_of_second_coder(tiled);
    if (p->places[64].table == 0 || second_coder != p->second_coder) {
        p->second_coder = second_coder;
        fill_places(p);
    }
    for (size_t coder = 0; coder < 2; coder++) {
        const uint8_t *const *codes = tiled->codes[coder];
        shl_pair *dc = p->entries + 3 * coder * SHL_PAIR_ENTRIES, *ac = dc + SHL_PAIR_ENTRIES,
                 *singles = ac + SHL_PAIR_ENTRIES;
        unsigned ends[SHL_PAIR_BITS] = {0};
        if (!codes[0] || !codes[1])
            continue;
        fill_singles(dc, codes[0], false, ends);
        fill_singles(singles, codes[1], true, ends);
        memcpy(ac, singles, SHL_PAIR_ENTRIES * sizeof *ac);
        add_pairs(dc, codes[0], false, singles, ends);
        add_pairs(ac, codes[1], true, singles, ends);
    }
}

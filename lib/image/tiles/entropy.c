/* Builds the tables that entropy decoding looks things up in. */
#include "image/tiles/entropy.h"

#include <string.h>

static shl_symbol describe(int code_bits, int symbol, bool ac) {
    int value_bits = symbol & 15, run = symbol >> 4;
    if (ac && value_bits == 0 && run != 15)
        run = SHL_END_OF_BLOCK;
    return (shl_symbol){(uint8_t)(code_bits + value_bits), (uint8_t)run, (uint8_t)(code_bits - 1),
                        (uint8_t)(63 - value_bits)};
}

static void fill(shl_symbol *entries, size_t count, shl_symbol symbol) {
    uint32_t word; /* which compilers store many at a time */
    memcpy(&word, &symbol, sizeof word);
    for (size_t i = 0; i < count; i++)
        memcpy(&entries[i], &word, sizeof word);
}

static void fill_lookup(shl_symbol *lookup, const uint8_t *counts, bool ac) {
    const uint8_t *symbol = counts + 16;
    size_t filled = 0;
    for (int bits = 1; bits <= SHL_MAX_CODE_BITS; bits++)
        for (int i = 0; i < counts[bits - 1]; i++) {
            fill(lookup + filled, (size_t)SHL_LOOKUP_SIZE >> bits, describe(bits, *symbol++, ac));
            filled += (size_t)SHL_LOOKUP_SIZE >> bits;
        }
    /* No code starts so. Reading it as a zero keeps a tile moving towards its end. */
    fill(lookup + filled, SHL_LOOKUP_SIZE - filled, describe(1, 0, ac));
}

static uint32_t lookup_of(const shl_entropy *e, int block, bool ac) {
    return (2 * (e->second_coder >> block & 1) + ac) * SHL_LOOKUP_SIZE;
}

static void fill_moves(shl_entropy *e, const uint8_t *block_order) {
    for (int block = 0; block < SHL_MAX_TILE_BLOCKS; block++)
        for (int k = 0; k < SHL_BLOCK_STATES; k++) {
            bool last = k >= 63;
            e->moves[block * SHL_BLOCK_STATES + k] = (shl_move){
                .store = (uint16_t)(64 * block + (last ? 63 : block_order[k])),
                .state = (uint16_t)(block * SHL_BLOCK_STATES + (last ? SHL_BLOCK_STATES : k + 1)),
                .lookup = lookup_of(e, block + last, !last),
            };
        }
}

/* A value whose first bit is 0 is negative. */
static void fill_values(shl_entropy *e) {
    for (int bits = 1; bits <= SHL_MAX_DC_BITS; bits++)
        for (int raw = 0; raw < 1 << bits; raw++)
            e->values[1 << bits | raw] = (int16_t)(raw >> (bits - 1) ? raw : raw + 1 - (1 << bits));
}

uint32_t shl_blocks_of_second_coder(const shl_tiled *tiled) {
    uint32_t blocks = 0;
    for (int mcu = 0, block = 0; mcu < tiled->tile_mcus; mcu++)
        for (int c = 0; c < tiled->component_count; c++)
            for (int i = 0; i < tiled->components[c].h * tiled->components[c].v; i++)
                blocks |= (uint32_t)tiled->components[c].coder << block++;
    return blocks;
}

void shl_entropy_prepare(shl_entropy *e, const shl_tiled *tiled, const uint8_t *block_order) {
    uint32_t second_coder = shl_blocks_of_second_coder(tiled);
    bool is_new = e->moves[0].state == 0;
    if (is_new)
        fill_values(e);
    if (is_new || second_coder != e->second_coder) {
        e->second_coder = second_coder;
        fill_moves(e, block_order);
    }
    for (size_t table = 0; table < 4; table++)
        if (tiled->codes[table / 2][table % 2])
            fill_lookup(e->symbols + table * SHL_LOOKUP_SIZE, tiled->codes[table / 2][table % 2],
                        table % 2);
}

/* Entropy-decoding many tiles at once. One tile's symbols form a chain of dependent look-ups, but
 * tiles are independent, so a processor can overlap their chains if no branch gets in the way. */
#pragma once

#include <string.h>

#include "image/tiles/header.h"

enum {
    SHL_LOOKUP_SIZE = 1 << SHL_MAX_CODE_BITS,
    SHL_END_OF_BLOCK = 64,
    SHL_BLOCK_STATES = 128,
    /* However damaged, a tile takes no more bits than this from its start. */
    SHL_MAX_TILE_BYTES = SHL_MAX_TILE_BLOCKS * 64 * 3
};

/* What the next SHL_MAX_CODE_BITS bits start with. */
typedef struct shl_symbol {
    uint8_t bits;        /* of its code and its value together */
    uint8_t run;         /* zeros before the value, or SHL_END_OF_BLOCK */
    uint8_t code_shift;  /* the code's bits, less one */
    uint8_t value_shift; /* 63 less the value's bits */
} shl_symbol;

/* A tile's state is SHL_BLOCK_STATES * block + the coefficient that is due. Adding a symbol's run
 * picks the move to make; an end of block so lands on one that stores its zero out of the way. */
typedef struct shl_move {
    uint16_t store;  /* index of the coefficient within the tile */
    uint16_t state;  /* the next */
    uint32_t lookup; /* index in `symbols` of the table for that state */
} shl_move;

typedef struct shl_entropy {
    _Alignas(64) shl_symbol symbols[4 * SHL_LOOKUP_SIZE]; /* [coder][DC, AC] */
    shl_move moves[SHL_MAX_TILE_BLOCKS * SHL_BLOCK_STATES];
    int16_t values[2 << SHL_MAX_DC_BITS]; /* by a value's bits, with a 1 before them */
    uint32_t second_coder;                /* a bit per block of a tile that uses it */
} shl_entropy;

typedef struct shl_tile_job {
    uint32_t position;     /* of its first bit in the stream */
    uint32_t coefficients; /* index of its first */
    uint32_t blocks;       /* to decode: at least 1 */
} shl_tile_job;

/* A bit for each of a tile. */
uint32_t shl_blocks_of_second_coder(const shl_tiled *tiled);

/* `entropy` starts as zeros, and serves picture after picture of one `block_order`. */
void shl_entropy_prepare(shl_entropy *entropy, const shl_tiled *tiled, const uint8_t *block_order);

/* At least 57 bits of the stream, from the top down. */
static inline uint64_t shl_peek_bits(const uint8_t *stream, size_t position) {
    uint64_t bits;
    memcpy(&bits, stream + position / 8, sizeof bits);
    return __builtin_bswap64(bits) << position % 8;
}

static inline uint32_t shl_first_lookup(const shl_entropy *e) {
    return (e->second_coder & 1) * 2 * SHL_LOOKUP_SIZE;
}

static inline const shl_symbol *shl_look_up(const shl_entropy *e, size_t lookup, uint64_t bits) {
    return &e->symbols[lookup + (bits >> (64 - SHL_MAX_CODE_BITS))];
}

static inline int16_t shl_value_of(const shl_entropy *e, const shl_symbol *symbol, uint64_t bits) {
    return e->values[(bits << symbol->code_shift | UINT64_C(1) << 63) >> symbol->value_shift];
}

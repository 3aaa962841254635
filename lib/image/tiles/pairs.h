/* Entropy-decoding up to two symbols with each look-up. Its tables take some microseconds to build,
 * which all but the smallest crops repay. It is a header so that each instruction set compiles its
 * own. */
#pragma once

#include "base/inline.h"
#include "image/tiles/entropy.h"

enum {
    SHL_PAIR_BITS = SHL_MAX_CODE_BITS + 1, /* any code, and the sign of its value */
    SHL_PAIR_ENTRIES = 1 << SHL_PAIR_BITS,
    SHL_PAIR_LANES = 3, /* which fit x86's registers */
    SHL_LOOKUPS_PER_LOAD = 4,
    SHL_FIRST_PLACE = 63
};

/* What the next SHL_PAIR_BITS bits start with. A first symbol lies wholly within them, and has no
 * zeros before it. The last one's value is the number that the bits of both make, plus `offset`. A
 * single symbol is a last one, with a zero for the first. */
typedef struct shl_pair {
    uint8_t unused_bits; /* 64 less the next */
    uint8_t bits;
    uint8_t step;       /* to the last one's place */
    uint8_t ends_block; /* 63 if that does */
    int16_t first;
    uint16_t offset;
} shl_pair;

/* A coefficient's place is 64 + 64 * block + its number in the zigzag order. */
typedef struct shl_place {
    uint16_t store; /* its index within the tile */
    uint16_t table; /* index in `entries` of the table for what follows it */
} shl_place;

typedef struct shl_pairs {
    shl_place places[64 * (SHL_MAX_TILE_BLOCKS + 1)];
    shl_pair entries[2 * 3 * SHL_PAIR_ENTRIES]; /* [coder][DC, AC, a block's very last] */
    uint32_t second_coder;
} shl_pairs;

/* `pairs` starts as zeros, and serves picture after picture. */
void shl_pairs_prepare(shl_pairs *pairs, const shl_tiled *tiled);

/* The state that need not be in registers. Once no jobs are left, a lane decodes the first again,
 * into `spare`. */
typedef struct shl_pair_work {
    int16_t *coefficients[SHL_PAIR_LANES];
    size_t positions[SHL_PAIR_LANES], ends[SHL_PAIR_LANES];
    const uint8_t *stream;
    const shl_tile_job *first, *next, *last;
    int16_t *all;
    size_t unfinished;
    int16_t spare[64 * SHL_MAX_TILE_BLOCKS];
} shl_pair_work;

typedef struct shl_pair_lane {
    uint64_t bits; /* a 1 below them moves up with them, and so counts those that were taken */
    size_t place;
    int16_t value; /* for that place */
} shl_pair_lane;

INLINE uint64_t shl_reload_lane(shl_pair_work *w, int lane, uint64_t bits) {
    return shl_peek_bits(w->stream, w->positions[lane] += (size_t)__builtin_ctzll(bits)) | 1;
}

INLINE shl_pair_lane shl_start_pair_lane(shl_pair_work *w, int lane) {
    bool has_job = w->next < w->last;
    shl_tile_job job = has_job ? *w->next++ : *w->first;
    w->coefficients[lane] = has_job ? w->all + job.coefficients : w->spare;
    w->positions[lane] = job.position;
    w->ends[lane] = SHL_FIRST_PLACE + 64 * (size_t)job.blocks;
    return (shl_pair_lane){shl_reload_lane(w, lane, 1), SHL_FIRST_PLACE};
}

/* The last value is stored a turn late, when its address is known. Where loads may not pass a store
 * with an unknown address, as in many virtual machines, that would hold up the other lanes. */
INLINE shl_pair_lane shl_take_pair(const shl_pairs *p, shl_pair_lane l, int16_t *coefficients) {
    const shl_place *place = &p->places[l.place];
    const shl_pair *pair = &p->entries[place->table + (l.bits >> (64 - SHL_PAIR_BITS))];
    shl_pair_lane next = {l.bits << pair->bits, (l.place + pair->step) | pair->ends_block,
                          (int16_t)((l.bits >> pair->unused_bits) + pair->offset)};
    size_t stores[2] = {place[0].store, place[1].store};
    int16_t first = pair->first;
    coefficients[stores[0]] = l.value;
    coefficients[stores[1]] = first;
    return next;
}

/* Lanes take turns at each look-up: processors do not see far enough ahead to overlap longer turns.
 */
static inline void shl_decode_pairs(const shl_pairs *p, const uint8_t *stream,
                                    const shl_tile_job *jobs, size_t count, int16_t *coefficients) {
    shl_pair_work work, *w = &work;
    w->stream = stream;
    w->first = w->next = jobs;
    w->last = jobs + count;
    w->all = coefficients;
    w->unfinished = count;
    __asm__("" : : "r"(w) : "memory"); /* so that it stays there */
    shl_pair_lane lanes[SHL_PAIR_LANES];
#pragma GCC unroll 4
    for (int i = 0; i < SHL_PAIR_LANES; i++)
        lanes[i] = shl_start_pair_lane(w, i);
    for (;;) {
#pragma GCC unroll 16
        for (int turn = 0; turn < SHL_LOOKUPS_PER_LOAD * SHL_PAIR_LANES; turn++) {
            int i = turn % SHL_PAIR_LANES, round = turn / SHL_PAIR_LANES;
            /* A load holds any two look-ups, and one more while fewer than 32 bits are taken. */
            if (round == 0 || (round >= 2 && __builtin_expect(!(uint32_t)lanes[i].bits, 0)))
                lanes[i].bits = shl_reload_lane(w, i, lanes[i].bits);
            lanes[i] = shl_take_pair(p, lanes[i], w->coefficients[i]);
            if (__builtin_expect(lanes[i].place < w->ends[i], 1))
                continue;
            w->coefficients[i][p->places[w->ends[i]].store] = lanes[i].value;
            if (w->coefficients[i] != w->spare && --w->unfinished == 0)
                return;
            lanes[i] = shl_start_pair_lane(w, i);
        }
        __asm__("" : : : "memory");
    }
}

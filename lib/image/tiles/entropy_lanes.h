/* The entropy decoder in plain C. It is a header so that each instruction set compiles its own. */
#pragma once

#include "image/tiles/entropy.h"

enum {
    SHL_LANES = 8
};

typedef struct shl_entropy_lane {
    int16_t *coefficients;
    uint32_t position, state, lookup, end;
} shl_entropy_lane;

static inline shl_entropy_lane shl_start_lane(const shl_entropy *e, shl_tile_job job,
                                              int16_t *coefficients) {
    return (shl_entropy_lane){coefficients + job.coefficients, job.position, 0, shl_first_lookup(e),
                              job.blocks * SHL_BLOCK_STATES};
}

/* Two symbols, which one load of 57 bits or more always holds. Returns whether the job is done. */
static inline bool shl_advance_lane(const shl_entropy *e, const uint8_t *stream,
                                    shl_entropy_lane *lane) {
    size_t position = lane->position, state = lane->state, lookup = lane->lookup;
    int16_t *coefficients = lane->coefficients;
    uint64_t bits = shl_peek_bits(stream, position);
    for (int i = 0; i < 2; i++) {
        const shl_symbol *symbol = shl_look_up(e, lookup, bits);
        const shl_move *move = &e->moves[state + symbol->run];
        int16_t value = shl_value_of(e, symbol, bits);
        bits <<= symbol->bits;
        position += symbol->bits;
        state = move->state;
        lookup = move->lookup;
        coefficients[move->store] = value;
        if (__builtin_expect(state >= lane->end, 0))
            return true;
    }
    lane->position = (uint32_t)position;
    lane->state = (uint32_t)state;
    lane->lookup = (uint32_t)lookup;
    return false;
}

static inline void shl_decode_in_lanes(const shl_entropy *e, const uint8_t *stream,
                                       const shl_tile_job *jobs, size_t count,
                                       int16_t *coefficients) {
    shl_entropy_lane lanes[SHL_LANES], *end = lanes;
    const shl_tile_job *last = jobs + count;
    while (jobs < last && end < lanes + SHL_LANES)
        *end++ = shl_start_lane(e, *jobs++, coefficients);
    while (end > lanes)
        for (shl_entropy_lane *lane = lanes; lane < end; lane++)
            if (__builtin_expect(shl_advance_lane(e, stream, lane), 0))
                *lane = jobs < last ? shl_start_lane(e, *jobs++, coefficients) : *--end;
}

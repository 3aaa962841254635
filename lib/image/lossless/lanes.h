/* Decodes the Huffman codes of several rows in turns, so that their chains of look-ups overlap. It
 * is a header so that each instruction set compiles its own. */
#pragma once

#include <string.h>

#include "base/inline.h"
#include "base/size.h"
#include "image/lossless/layout.h"

enum {
    SHL_ROW_LANES = 4,
    SHL_ROW_LOOKUP_BITS = SHL_LONGEST_CODE + 1, /* any code, and a run's distance */
    SHL_ROW_LOOKUPS = 4,                        /* that one load holds */
    SHL_ROW_OVERSHOOT = SHL_ROW_LOOKUPS * (SHL_LONG_RUN + 2)
};

/* What the next bits start with: one or two symbols. They take `bits`, and give `count` bytes, of
 * which all but the first two are zeros. Entries can be added. */
static inline uint32_t shl_row_entry(unsigned bits, unsigned count, unsigned bytes) {
    return bytes << 16 | count << 6 | bits;
}

typedef struct shl_row_code {
    uint32_t entries[1 << SHL_ROW_LOOKUP_BITS];
    const uint8_t *stream;
    size_t last_load; /* however damaged, a row is not followed beyond this byte and 7 more */
} shl_row_code;

/* Until any lane has reached its end. */
INLINE void shl_decode_row_lanes(const shl_row_code *code, size_t *positions, uint8_t **to,
                                 uint8_t *const *ends, int lanes) {
    uint8_t *out[SHL_ROW_LANES];
    uint64_t bits[SHL_ROW_LANES];
    memcpy((void *)out, (const void *)to, (size_t)lanes * sizeof *out);
    for (;;) {
#pragma GCC unroll 4
        for (int i = 0; i < lanes; i++) {
            if (__builtin_expect(out[i] >= ends[i], 0)) {
                memcpy((void *)to, (const void *)out, (size_t)lanes * sizeof *out);
                return;
            }
            memcpy(&bits[i], code->stream + SHL_MIN(positions[i] / 8, code->last_load), 8);
            bits[i] = bits[i] >> positions[i] % 8 | UINT64_C(1)
                                                        << 63; /* which counts those taken */
        }
#pragma GCC unroll 16
        for (int turn = 0; turn < SHL_ROW_LOOKUPS * lanes; turn++) {
            int i = turn % lanes;
            uint32_t entry = code->entries[bits[i] % (1 << SHL_ROW_LOOKUP_BITS)];
            bits[i] >>= entry % 64;
            memcpy(out[i], &(uint16_t){(uint16_t)(entry >> 16)}, 2);
            out[i] += (uint16_t)entry >> 6;
        }
#pragma GCC unroll 4
        for (int i = 0; i < lanes; i++)
            positions[i] += (size_t)__builtin_clzll(bits[i]);
    }
}

static inline void shl_decode_rows(const shl_row_code *code, const uint32_t *starts, uint8_t *rows,
                                   size_t stride, size_t size) {
    size_t positions[SHL_ROW_LANES];
    uint8_t *to[SHL_ROW_LANES], *ends[SHL_ROW_LANES];
    for (size_t i = 0; i < SHL_ROW_LANES; i++) {
        positions[i] = starts[i];
        to[i] = memset(rows + i * stride, 0, size);
        ends[i] = to[i] + size;
    }
    shl_decode_row_lanes(code, positions, to, ends, SHL_ROW_LANES);
    for (size_t i = 0; i < SHL_ROW_LANES; i++)
        shl_decode_row_lanes(code, positions + i, to + i, ends + i, 1);
}

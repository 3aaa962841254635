/* The tile decoder's kernels in AVX-512. Each lane of a vector entropy-decodes a tile of its own.
 * Blocks stay in zigzag order, which one permutation undoes on the way into the inverse DCT. */
#include <string.h>

#include "base/size.h"
#include "image/x86/halved_dct.h"
#include "image/x86/pixels.h"

enum {
    TEAMS = 2, /* vectors of lanes, whose look-ups overlap */
    SYMBOLS_PER_LOAD = 3,
    QUEUE_SIZE = 1024,
    LENGTH_CLASSES = 32
};

/* clang-format off */
static const uint8_t zigzag_order[64] = {
     0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15,
    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
    32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47,
    48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63,
};

/* The inverse of shl_natural_order. */
static const uint16_t unzigzag[64] = {
     0,  1,  5,  6, 14, 15, 27, 28,  2,  4,  7, 13, 16, 26, 29, 42,
     3,  8, 12, 17, 25, 30, 41, 43,  9, 11, 18, 24, 31, 40, 44, 53,
    10, 19, 23, 32, 39, 45, 52, 54, 20, 22, 33, 38, 46, 51, 55, 60,
    21, 34, 37, 47, 50, 56, 59, 61, 35, 36, 48, 49, 57, 58, 62, 63,
};
/* clang-format on */

/* Jobs, longest first, so that the lanes run out of work at about the same time. */
typedef struct queue {
    uint32_t positions[QUEUE_SIZE + 16], starts[QUEUE_SIZE + 16], ends[QUEUE_SIZE + 16];
    unsigned next, count;
} queue;

static unsigned length_class(const shl_tile_job *jobs, size_t index, size_t count) {
    uint32_t bits =
        index + 1 < count ? jobs[index + 1].position - jobs[index].position : UINT32_MAX;
    return LENGTH_CLASSES - 1 - SHL_MIN(bits / 128, LENGTH_CLASSES - 1);
}

static void fill_queue(queue *q, const shl_tile_job *jobs, size_t count) {
    unsigned places[LENGTH_CLASSES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[length_class(jobs, i, count) + 1]++;
    for (size_t class = 1; class < LENGTH_CLASSES; class ++)
        places[class] += places[class - 1];
    for (size_t i = 0; i < count; i++) {
        unsigned place = places[length_class(jobs, i, count)]++;
        q->positions[place] = jobs[i].position;
        q->starts[place] = jobs[i].coefficients;
        q->ends[place] = jobs[i].coefficients + 64 * jobs[i].blocks;
    }
    q->next = 0;
    q->count = (unsigned)count;
}

/* A lane is idle once `due` has reached `end`. */
typedef struct team {
    vector position, due, end;
    vector coders;      /* shl_entropy's second_coder, from the block at hand on */
    vector bits, spare; /* the stream from `position` on, and how many of these are real */
    __mmask16 busy;
} team;

INLINE vector all(int value) {
    return _mm512_set1_epi32(value);
}

INLINE void hire(team *t, queue *q, uint32_t second_coder) {
    unsigned wanted = (uint16_t)~t->busy;
    __mmask16 lanes =
        (__mmask16)_pdep_u32(_bzhi_u32(0xffff, SHL_MIN(q->count - q->next, 16)), wanted);
    t->position = _mm512_mask_expandloadu_epi32(t->position, lanes, q->positions + q->next);
    t->due = _mm512_mask_expandloadu_epi32(t->due, lanes, q->starts + q->next);
    t->end = _mm512_mask_expandloadu_epi32(t->end, lanes, q->ends + q->next);
    t->coders = _mm512_mask_mov_epi32(t->coders, lanes, all((int)second_coder));
    t->busy |= lanes;
    q->next += (unsigned)__builtin_popcount(lanes);
}

INLINE void load_bits(team *t, const uint8_t *stream) {
    const vector big_endian = _mm512_set4_epi32(0x0c0d0e0f, 0x08090a0b, 0x04050607, 0x00010203);
    vector words = _mm512_i32gather_epi32(_mm512_srli_epi32(t->position, 3), stream, 1);
    vector used = _mm512_and_si512(t->position, all(7));
    t->bits = _mm512_sllv_epi32(_mm512_shuffle_epi8(words, big_endian), used);
    t->spare = _mm512_sub_epi32(all(32), used);
}

INLINE vector member(vector symbols, int offset) {
    return _mm512_maskz_shuffle_epi8(
        0x1111111111111111, symbols,
        _mm512_set4_epi32(12 + offset, 8 + offset, 4 + offset, offset));
}

/* A load always holds one symbol, and usually three. Lanes that run short sit out until the next.
 */
INLINE void decode_symbol(team *t, const shl_entropy *e, int16_t *coefficients) {
    vector index = _mm512_srli_epi32(t->bits, 32 - SHL_MAX_CODE_BITS);
    index = _mm512_mask_or_epi32(index, _mm512_test_epi32_mask(t->due, all(63)), index,
                                 all(SHL_LOOKUP_SIZE));
    index = _mm512_mask_or_epi32(index, _mm512_test_epi32_mask(t->coders, all(1)), index,
                                 all(2 * SHL_LOOKUP_SIZE));
    vector symbols = _mm512_i32gather_epi32(index, e->symbols, 4);

    vector length = _mm512_and_si512(symbols, all(0xff));
    t->spare = _mm512_sub_epi32(t->spare, length);
    __mmask16 taken = _mm512_mask_cmpge_epi32_mask(t->busy, t->spare, all(0));
    vector value_first = _mm512_slli_epi32(_mm512_sllv_epi32(t->bits, member(symbols, 2)), 1);
    t->bits = _mm512_sllv_epi32(t->bits, length);
    t->position = _mm512_mask_add_epi32(t->position, taken, t->position, length);

    /* A value whose first bit is 0 is the negative of its complement. */
    vector unused = _mm512_sub_epi32(_mm512_srli_epi32(symbols, 24), all(31));
    vector positive = _mm512_srai_epi32(value_first, 31);
    vector magnitude =
        _mm512_srlv_epi32(_mm512_ternarylogic_epi32(value_first, positive, positive, 0xc3), unused);
    vector value =
        _mm512_maskz_sub_epi16(0x55555555, positive, _mm512_xor_si512(magnitude, positive));

    /* Scatters write 32 bits. The upper half is a zero, for a coefficient that is still to come. */
    __mmask16 ends_block = _mm512_test_epi32_mask(symbols, all(SHL_END_OF_BLOCK << 8));
    vector place = _mm512_mask_or_epi32(_mm512_add_epi32(t->due, member(symbols, 1)), ends_block,
                                        t->due, all(63));
    _mm512_mask_i32scatter_epi32(coefficients, taken, place, value, 2);
    t->due = _mm512_mask_add_epi32(t->due, taken, place, all(1));
    t->coders = _mm512_mask_srli_epi32(
        t->coders, _mm512_mask_testn_epi32_mask(taken, t->due, all(63)), t->coders, 1);
    t->busy = _mm512_cmplt_epu32_mask(t->due, t->end);
}

static void drain(queue *q, const shl_entropy *e, const uint8_t *stream, int16_t *coefficients) {
    team teams[TEAMS];
    memset(teams, 0, sizeof teams);
    for (;;) {
        unsigned busy = 0;
#pragma GCC unroll 4
        for (int i = 0; i < TEAMS; i++) {
            if (teams[i].busy != 0xffff && q->next < q->count)
                hire(&teams[i], q, e->second_coder);
            busy |= teams[i].busy;
            load_bits(&teams[i], stream);
        }
        if (!busy)
            return;
#pragma GCC unroll 16
        for (int turn = 0; turn < SYMBOLS_PER_LOAD * TEAMS; turn++)
            decode_symbol(&teams[turn % TEAMS], e, coefficients);
    }
}

/* The zero behind a tile's last coefficient may have landed on the next tile's first. */
static void restore_first_dc(const shl_entropy *e, const uint8_t *stream, shl_tile_job job,
                             int16_t *coefficients) {
    uint64_t bits = shl_peek_bits(stream, job.position);
    const shl_symbol *symbol = shl_look_up(e, shl_first_lookup(e), bits);
    coefficients[job.coefficients] = shl_value_of(e, symbol, bits);
}

static void decode_tiles(const shl_entropy *entropy, const uint8_t *stream,
                         const shl_tile_job *jobs, size_t count, int16_t *coefficients) {
    queue q;
    for (size_t done = 0; done < count; done += QUEUE_SIZE) {
        fill_queue(&q, jobs + done, SHL_MIN(count - done, QUEUE_SIZE));
        drain(&q, entropy, stream, coefficients);
    }
    for (size_t i = 0; i < count; i++)
        restore_first_dc(entropy, stream, jobs[i], coefficients);
}

/* From four vectors of a block's four rows, to four vectors of a row's four blocks. */
INLINE void transpose_lanes(vector out[4], const vector in[4]) {
    vector low01 = _mm512_shuffle_i64x2(in[0], in[1], 0x44),
           high01 = _mm512_shuffle_i64x2(in[0], in[1], 0xee);
    vector low23 = _mm512_shuffle_i64x2(in[2], in[3], 0x44),
           high23 = _mm512_shuffle_i64x2(in[2], in[3], 0xee);
    out[0] = _mm512_shuffle_i64x2(low01, low23, 0x88);
    out[1] = _mm512_shuffle_i64x2(low01, low23, 0xdd);
    out[2] = _mm512_shuffle_i64x2(high01, high23, 0x88);
    out[3] = _mm512_shuffle_i64x2(high01, high23, 0xdd);
}

static void inverse_dct(uint8_t *to, size_t stride, const int16_t *coefficients,
                        const uint32_t *offsets, int blocks, const int16_t quantiser[64]) {
    const vector by_row = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
    for (int block = 0; block < blocks; block += 4, to += 32) {
        vector upper[4], lower[4], r[8];
        for (int i = 0; i < 4; i++) {
            const int16_t *from = coefficients + offsets[block + i];
            vector first = _mm512_mullo_epi16(load(from), load(quantiser));
            vector second = _mm512_mullo_epi16(load(from + 32), load(quantiser + 32));
            upper[i] = _mm512_permutex2var_epi16(first, load(unzigzag), second);
            lower[i] = _mm512_permutex2var_epi16(first, load(unzigzag + 32), second);
        }
        transpose_lanes(r, upper);
        transpose_lanes(r + 4, lower);
        transform_blocks(r);
        for (size_t i = 0; i < 4; i++) {
            vector rows = _mm512_permutexvar_epi64(by_row, r[i]);
            _mm256_storeu_si256((void *)(to + 2 * i * stride), _mm512_castsi512_si256(rows));
            _mm256_storeu_si256((void *)(to + (2 * i + 1) * stride),
                                _mm512_extracti64x4_epi64(rows, 1));
        }
    }
}

INLINE __m256i load_lowest(const int16_t *block) {
    static const uint16_t places[32] = {0, 1, 5, 6, 2, 4, 7, 13, 3, 8, 12, 17, 9, 11, 18, 24};
    return _mm512_castsi512_si256(_mm512_permutexvar_epi16(load(places), load(block)));
}

static void halved_dct(uint8_t *to, size_t stride, const int16_t *coefficients,
                       const uint32_t *offsets, int blocks, const int16_t quantiser[64]) {
    const __m256i factors = _mm256_slli_epi16(load_lowest(quantiser), 3);
    for (int block = 0; block < blocks; block += 4, to += 16) {
        __m256i lowest[4];
        for (int i = 0; i < 4; i++)
            lowest[i] = _mm256_mullo_epi16(load_lowest(coefficients + offsets[block + i]), factors);
        store_halved(to, stride, lowest);
    }
}

void shl_kernels_add_avx512_tiles(shl_kernels *kernels) {
    kernels->block_order = zigzag_order;
    kernels->decode_tiles = decode_tiles;
    kernels->decode_pairs = NULL;
    kernels->inverse_dct = inverse_dct;
    kernels->halved_dct = halved_dct;
    kernels->to_rgb = to_rgb;
}

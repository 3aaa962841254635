/* Entropy decoding in AVX-512. Each lane of a vector decodes a tile of its own, by the tables of
 * pairs. Blocks stay in zigzag order, so that a look-up's two stores are one word. */
#include <string.h>

#include "base/size.h"
#include "image/kernels.h"
#include "image/x86/vector.h"

enum {
    LANES = 16,
    TEAMS = 2, /* vectors of lanes, whose look-ups overlap */
    LOOKUPS_PER_LOAD = 5,
    QUEUE_SIZE = 1024,
    LENGTH_CLASSES = 32,
    NOWHERE = -2 /* the place in the spare block that idle lanes store to */
};

typedef struct queue {
    /* Jobs, longest first, so that the lanes run out of work at about the same time. */
    uint32_t positions[QUEUE_SIZE + LANES], starts[QUEUE_SIZE + LANES], sizes[QUEUE_SIZE + LANES];
    unsigned next, count;
    /* A tile's first store covers the last coefficient of the one before, so those wait here. */
    int32_t last_places[QUEUE_SIZE + LANES], last_values[QUEUE_SIZE + LANES];
    unsigned finished;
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
        q->starts[place] = jobs[i].coefficients - 1;
        q->sizes[place] = 64 * jobs[i].blocks;
    }
    q->next = q->finished = 0;
    q->count = (unsigned)count;
}

/* A lane is busy until `due` has reached `size`. */
typedef struct team {
    vector start, due, size; /* `start + due` is the place of the coefficient before the due one */
    vector value;            /* for that place */
    vector position, bits, further, spare; /* 64 bits from `position` on, and how many are real */
    __mmask16 hired, busy;
} team;

/* What a team stores at its next turn. On AMD's CPUs, a scatter takes longer than plain stores. */
typedef struct stores {
    _Alignas(64) int32_t places[LANES], words[LANES];
} stores;

INLINE vector all(int value) {
    return _mm512_set1_epi32(value);
}

INLINE void retire(team *t, queue *q) {
    __mmask16 lanes = t->hired & (__mmask16)~t->busy;
    store(q->last_places + q->finished,
          _mm512_maskz_compress_epi32(lanes, _mm512_add_epi32(t->start, t->size)));
    store(q->last_values + q->finished, _mm512_maskz_compress_epi32(lanes, t->value));
    q->finished += (unsigned)__builtin_popcount(lanes);
}

INLINE void hire(team *t, queue *q) {
    unsigned wanted = (uint16_t)~t->busy;
    __mmask16 lanes =
        (__mmask16)_pdep_u32(_bzhi_u32(0xffff, SHL_MIN(q->count - q->next, LANES)), wanted);
    t->position = _mm512_mask_expandloadu_epi32(t->position, lanes, q->positions + q->next);
    t->start = _mm512_mask_expandloadu_epi32(t->start, lanes, q->starts + q->next);
    t->size = _mm512_mask_expandloadu_epi32(t->size, lanes, q->sizes + q->next);
    t->due = _mm512_maskz_mov_epi32(t->busy, t->due);
    t->hired = t->busy |= lanes;
    q->next += (unsigned)__builtin_popcount(lanes);
}

/* Each lane's eight bytes, as two words. */
INLINE void gather(vector words[2], const void *base, vector offsets) {
    const vector even =
        _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    vector low = _mm512_i32gather_epi64(_mm512_castsi512_si256(offsets), base, 1);
    vector high = _mm512_i32gather_epi64(_mm512_extracti64x4_epi64(offsets, 1), base, 1);
    for (int i = 0; i < 2; i++)
        words[i] = _mm512_permutex2var_epi32(low, _mm512_add_epi32(even, all(i)), high);
}

INLINE void drop_bits(team *t, vector count) {
    vector entering = _mm512_srlv_epi32(t->further, _mm512_sub_epi32(all(32), count));
    t->bits = _mm512_or_si512(_mm512_sllv_epi32(t->bits, count), entering);
    t->further = _mm512_sllv_epi32(t->further, count);
    t->spare = _mm512_sub_epi32(t->spare, count);
}

INLINE void load_bits(team *t, const uint8_t *stream) {
    const vector big_endian = _mm512_set4_epi32(0x0c0d0e0f, 0x08090a0b, 0x04050607, 0x00010203);
    vector words[2];
    gather(words, stream, _mm512_srli_epi32(t->position, 3));
    t->bits = _mm512_shuffle_epi8(words[0], big_endian);
    t->further = _mm512_shuffle_epi8(words[1], big_endian);
    t->spare = all(64);
    drop_bits(t, _mm512_and_si512(t->position, all(7)));
}

/* Each lane's shl_pair, from the table that shl_place would name. */
INLINE void look_up(vector pair[2], const team *t, const shl_pairs *p) {
    vector coder = _mm512_srlv_epi32(all((int)p->second_coder), _mm512_srli_epi32(t->due, 6));
    const __mmask16 is_ac = _mm512_test_epi32_mask(t->due, all(63)),
                    is_last = _mm512_testn_epi32_mask(_mm512_add_epi32(t->due, all(1)), all(63));
    vector table = _mm512_maskz_mov_epi32(_mm512_test_epi32_mask(coder, all(1)), all(3));
    table = _mm512_mask_add_epi32(table, is_ac, table, all(1));
    table = _mm512_mask_add_epi32(table, is_last, table, all(1));
    vector index = _mm512_or_si512(_mm512_slli_epi32(table, SHL_PAIR_BITS),
                                   _mm512_srli_epi32(t->bits, 32 - SHL_PAIR_BITS));
    gather(pair, p->entries, _mm512_slli_epi32(index, 3));
}

INLINE vector byte_of(vector words, int offset) {
    return _mm512_maskz_shuffle_epi8(
        0x1111111111111111, words, _mm512_set4_epi32(12 + offset, 8 + offset, 4 + offset, offset));
}

INLINE void make_stores(stores *s, int16_t *coefficients) {
    __asm__("" : "+m"(*s)); /* so that they are loaded, and not extracted from vectors */
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++)
        memcpy(coefficients + s->places[lane], &s->words[lane], sizeof *s->words);
}

/* As shl_take_pair. A lane that has run short of bits sits out until the next load. */
INLINE void take_pair(team *t, stores *s, const shl_pairs *p, int16_t *coefficients) {
    vector pair[2];
    look_up(pair, t, p);
    vector bits = byte_of(pair[0], offsetof(shl_pair, bits)),
           step = byte_of(pair[0], offsetof(shl_pair, step)),
           ends_block = byte_of(pair[0], offsetof(shl_pair, ends_block)),
           first = _mm512_slli_epi32(pair[1], 16), offset = _mm512_srli_epi32(pair[1], 16);
    __mmask16 taken = _mm512_mask_cmple_epi32_mask(t->busy, bits, t->spare);

    make_stores(s, coefficients);
    store(s->places, _mm512_mask_add_epi32(all(NOWHERE), taken, t->start, t->due));
    store(s->words, _mm512_mask_blend_epi16(0xaaaaaaaa, t->value, first));

    vector number = _mm512_srlv_epi32(t->bits, _mm512_sub_epi32(all(32), bits));
    t->value = _mm512_mask_add_epi32(t->value, taken, number, offset);
    t->position = _mm512_mask_add_epi32(t->position, taken, t->position, bits);
    drop_bits(t, bits);
    vector last = _mm512_add_epi32(_mm512_sub_epi32(t->due, all(1)), step);
    t->due = _mm512_mask_add_epi32(t->due, taken, _mm512_or_si512(last, ends_block), all(1));
    t->busy = _mm512_mask_cmplt_epu32_mask(t->busy, t->due, t->size);
}

static void drain(queue *q, const shl_pairs *p, const uint8_t *stream, int16_t *coefficients) {
    team teams[TEAMS];
    stores waiting[TEAMS] = {0};
#pragma GCC unroll 4 /* teams stay in registers only if all loops over them are unrolled */
    for (int i = 0; i < TEAMS; i++) {
        teams[i] = (team){0};
        store(waiting[i].places, all(NOWHERE));
    }
    for (;;) {
        unsigned busy = 0;
#pragma GCC unroll 4
        for (int i = 0; i < TEAMS; i++) {
            if (teams[i].busy != 0xffff) {
                retire(&teams[i], q);
                hire(&teams[i], q);
            }
            busy |= teams[i].busy;
            load_bits(&teams[i], stream);
        }
        if (!busy)
            break;
#pragma GCC unroll 1
        for (int round = 0; round < LOOKUPS_PER_LOAD; round++)
#pragma GCC unroll 4
            for (int i = 0; i < TEAMS; i++)
                take_pair(&teams[i], &waiting[i], p, coefficients);
    }
    for (int i = 0; i < TEAMS; i++)
        make_stores(&waiting[i], coefficients);
    for (unsigned i = 0; i < q->finished; i++)
        coefficients[q->last_places[i]] = (int16_t)q->last_values[i];
}

/* From the last queue to the first, since each covers a coefficient of the one before. */
static void decode_pairs(const shl_pairs *pairs, const uint8_t *stream, const shl_tile_job *jobs,
                         size_t count, int16_t *coefficients) {
    queue q;
    for (; count > 0; count -= q.count) {
        size_t most = SHL_MIN(count, QUEUE_SIZE);
        fill_queue(&q, jobs + count - most, most);
        drain(&q, pairs, stream, coefficients);
    }
}

void shl_kernels_add_avx512_pairs(shl_kernels *kernels) {
    kernels->decode_pairs = decode_pairs;
    kernels->pair_blocks = SHL_BAND_BLOCKS;
}

/* Compares each kernel of each set with scalar C, on seeded random input. It needs no library, so
 * that it can be cross-compiled and run under an emulator. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "image/kernels.h"

enum {
    TRIALS = 300,
    WIDTH = 300,
    STRIDE = 2048,
    ROWS = 320
};

static _Alignas(2) uint8_t input[ROWS * STRIDE];

static int draw(shl_random *random, int low, int high) {
    return low + (int)shl_random_below(random, (uint64_t)(high - low) + 1);
}

/* A check runs one kernel on what `random` draws, and appends the bytes that it promises. */
typedef struct result {
    uint8_t scratch[512 * STRIDE], bytes[512 * STRIDE];
    size_t size;
} result;

static void keep(result *r, size_t rows, size_t size) {
    for (size_t row = 0; row < rows; row++, r->size += size)
        memcpy(r->bytes + r->size, r->scratch + row * STRIDE, size);
}

static const uint8_t *some_input(shl_random *random) {
    return input + draw(random, 1, 10 * STRIDE);
}

static void check_layouts(const shl_kernels *k, shl_random *random, result *r) {
    int count = draw(random, 1, WIDTH);
    k->split(r->scratch, STRIDE, some_input(random), count);
    keep(r, 3, (size_t)count);
    k->split_rgb(r->scratch, STRIDE, some_input(random), count);
    keep(r, 3, (size_t)count);
    k->interleave(r->scratch, (const uint8_t *const[]){input, input + 999, input + 5000}, count);
    keep(r, 1, 3 * (size_t)count);
    k->pick(r->scratch, some_input(random), (size_t)draw(random, 1, 8), count);
    keep(r, 1, (size_t)count);
}

/* With any entries that move a row on. */
static void check_rows(const shl_kernels *k, shl_random *random, result *r) {
    static shl_row_code code = {.stream = input, .last_load = 9000};
    for (size_t i = 0; i < SHL_COUNT(code.entries); i++)
        code.entries[i] =
            shl_row_entry((unsigned)draw(random, 1, SHL_ROW_LOOKUP_BITS),
                          (unsigned)draw(random, 1, i % 64 ? 2 : SHL_LONG_RUN), input[i] * 257U);
    uint32_t starts[SHL_ROW_LANES];
    for (int i = 0; i < SHL_ROW_LANES; i++)
        starts[i] = (uint32_t)draw(random, 0, 80000);
    int count = draw(random, 1, STRIDE - SHL_ROW_OVERSHOOT);
    k->decode_rows(&code, starts, r->scratch, STRIDE, (size_t)count);
    k->add_up(r->scratch, count, (uint8_t)random->key);
    keep(r, SHL_ROW_LANES, (size_t)count);
}

static void check_colours(const shl_kernels *k, shl_random *random, result *r) {
    size_t count = (size_t)draw(random, 1, WIDTH);
    const uint8_t *from = some_input(random);
    float factor = (float)shl_random_between(random, -0.5, 2);
    k->combine(r->scratch, from, input, count, factor, 1 - factor, 0.5F);
    keep(r, 1, count);
    k->to_grey(r->scratch, from, count);
    keep(r, 1, count);
    k->turn_hue(memcpy(r->scratch, from, 3 * count), count,
                (float)shl_random_between(random, -0.5, 0.5));
    keep(r, 1, 3 * count);
}

/* Over the trials, every pair of Cb and Cr. */
static void check_to_rgb(const shl_kernels *k, shl_random *random, result *r) {
    static uint8_t cb[STRIDE], cr[STRIDE];
    memset(cb, (int)(random->key % 256), sizeof cb);
    for (int i = 0; i < STRIDE; i++)
        cr[i] = (uint8_t)i;
    int count = draw(random, 1024, 1500);
    k->to_rgb(r->scratch, STRIDE, (const uint8_t *const[]){some_input(random), cb, cr}, count);
    keep(r, 3, (size_t)count);
}

static void check_upsample(const shl_kernels *k, shl_random *random, result *r) {
    int count = draw(random, 1, WIDTH), both_ways = draw(random, 0, 1);
    const uint8_t *near = some_input(random);
    k->upsample(r->scratch, near, both_ways ? near + STRIDE : near, count, both_ways);
    keep(r, 1, 2 * (size_t)count);
}

static void check_resample(const shl_kernels *k, shl_random *random, result *r) {
    int sources = draw(random, 1, WIDTH), outputs = draw(random, 1, random->key % 2 ? WIDTH : 50);
    shl_filter filter;
    if (shl_filter_init(&filter, outputs, sources, NULL) != SHL_OK)
        abort();
    shl_filter_set(&filter, k, 0, outputs, (shl_axis){0, (double)sources / outputs, 0, sources},
                   (shl_interpolation)(random->key / 2 % 2), random->key / 4 % 2);
    size_t size = shl_round_up((size_t)outputs, SHL_FILTER_BLOCK) * (size_t)filter.pairs * 4;
    memcpy(r->scratch, filter.weights, size);
    keep(r, 1, size);
    k->resample_across(r->scratch, STRIDE, some_input(random), STRIDE, 7, &filter);
    keep(r, 7, (size_t)outputs);
    int width = draw(random, 1, WIDTH);
    k->resample_down(r->scratch, input, STRIDE, width, &filter, draw(random, 0, outputs - 1));
    keep(r, 1, (size_t)width);
    shl_filter_free(&filter);
}

/* Scales reach f16's infinities and subnormals. Nothing behind the output may change. */
static void check_convert(const shl_kernels *k, shl_random *random, result *r) {
    static const shl_dtype dtypes[] = {SHL_F32, SHL_F16, SHL_BF16};
    shl_norm norm;
    for (int i = 0; i < SHL_NORM_PERIOD; i++) {
        norm.scale[i] =
            (float)shl_random_between(random, 0, 1000) / (float)(1L << draw(random, 0, 42));
        norm.bias[i] = -100 * norm.scale[i];
    }
    const uint8_t *from = some_input(random);
    memset(r->scratch, 0xcd, STRIDE);
    int start = 16 * draw(random, 0, 4);
    k->convert(r->scratch + start, dtypes[random->key % 3], from, draw(random, 1, WIDTH), &norm);
    keep(r, 1, STRIDE);
}

static void check_markers(const shl_kernels *k, shl_random *random, result *r) {
    uint8_t scan[600];
    size_t size = (size_t)draw(random, 0, sizeof scan - 1);
    for (size_t i = 0; i < sizeof scan; i++) {
        bool behind_ff = i > 0 && scan[i - 1] == 0xff;
        scan[i] = (uint8_t)(behind_ff             ? 0xd3 * draw(random, 0, 1)
                            : draw(random, 0, 25) ? draw(random, 0, 254)
                                                  : 0xff);
    }
    uint8_t *to = r->scratch + 32;
    const uint8_t *skipped = k->skip_markers(scan, scan + size, (size_t)draw(random, 1, 8));
    const uint8_t *copied = k->unstuff(&to, scan, scan + size);
    const ptrdiff_t places[4] = {skipped ? skipped - scan : -1, copied ? copied - scan : -1};
    memcpy(r->scratch, places, sizeof places);
    keep(r, 1, copied ? (size_t)(to - r->scratch) : sizeof places);
}

/* With no runs in these codes any bits are a valid scan, whose values are then transformed. */
static void check_tiles(const shl_kernels *k, shl_random *random, result *r) {
    enum {
        JOBS = 1100, /* more than AVX-512 queues at a time */
        BLOCKS = 6
    };
    static const uint8_t codes[2][16 + 8] = {{0, 2, 3, 1, 2, [16] = 1, 2, 3, 4, 5, 6, 0, 7},
                                             {1, 1, 0, 2, 4, [16] = 1, 0, 2, 3, 4, 5, 6, 7}};
    static shl_entropy entropy;
    static shl_pairs pairs;
    static int16_t spare_first[64 * (JOBS * BLOCKS + 2)], quantiser[64];
    int16_t *coefficients = spare_first + 64;
    shl_tiled tiled = {.component_count = 2,
                       .components = {{2, 1}, {1, 1, .coder = 1}},
                       .tile_mcus = 2,
                       .codes = {{codes[0], codes[0]}, {codes[0], codes[1]}}};
    memset(&entropy, 0, sizeof entropy);
    shl_entropy_prepare(&entropy, &tiled, k->block_order);
    shl_tile_job jobs[JOBS];
    uint32_t offsets[JOBS * BLOCKS + SHL_DCT_GROUP] = {0}, blocks = 0;
    uint32_t count = random->key % 4 == 1 ? JOBS : (uint32_t)draw(random, 1, 40);
    for (uint32_t i = 0; i < count; blocks += jobs[i++].blocks)
        jobs[i] = (shl_tile_job){(uint32_t)draw(random, 0, 99999), 64 * blocks,
                                 (uint32_t)draw(random, 1, BLOCKS)};
    memset(spare_first, 0, sizeof spare_first);
    shl_pairs_prepare(&pairs, &tiled);
    if (strcmp(k->name, "scalar") != 0 && random->key % 2) /* so the two ways are compared too */
        k->decode_pairs(&pairs, input, jobs, count, coefficients);
    else
        k->decode_tiles(&entropy, input, jobs, count, coefficients);
    for (uint32_t i = 0; i < 64 * blocks; i++)
        memcpy(r->scratch + 2 * i, &coefficients[i / 64 * 64 + k->block_order[i % 64]], 2);
    keep(r, 1, 128 * (size_t)blocks);

    blocks = SHL_MIN(blocks, STRIDE / 8 - SHL_DCT_GROUP);
    for (uint32_t i = 0; i < blocks; i++)
        offsets[i] = 64 * (blocks - 1 - i);
    for (int i = 0; i < 64; i++)
        quantiser[k->block_order[i]] = (int16_t)draw(random, 1, 4);
    k->inverse_dct(r->scratch, STRIDE, coefficients, offsets, (int)blocks, quantiser);
    keep(r, 8, 8 * (size_t)blocks);
    k->halved_dct(r->scratch, STRIDE, coefficients, offsets, (int)blocks, quantiser);
    keep(r, 4, 4 * (size_t)blocks);
}

static void check_frames(const shl_kernels *k, shl_random *random, result *r) {
    bool is_deep = draw(random, 0, 1);
    shl_frame frame = {
        {input, input + 9000, input + 20000},
        {STRIDE, 1000, 1000},
        is_deep,
        draw(random, 0, 1),
        draw(random, 0, 1),
        shl_colour_matrix_make(0.2126, 0.0722, is_deep ? 16 : 8, draw(random, 0, 1))};
    int count = draw(random, 1, WIDTH), x = draw(random, 0, 9);
    k->frame_to_rgb(r->scratch, STRIDE, &frame, x, draw(random, 0, 9), count);
    keep(r, 3, (size_t)count);
}

static const struct {
    const char *name;
    void (*run)(const shl_kernels *, shl_random *, result *);
} checks[] = {
    {"layouts", check_layouts},   {"colours", check_colours},   {"to_rgb", check_to_rgb},
    {"upsample", check_upsample}, {"resample", check_resample}, {"convert", check_convert},
    {"markers", check_markers},   {"tiles", check_tiles},       {"rows", check_rows},
    {"frames", check_frames},
};

static bool agree(const shl_kernels sets[2], size_t check) {
    static result results[2];
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        for (int i = 0; i < 2; i++) {
            results[i].size = 0;
            checks[check].run(&sets[i], &(shl_random){trial, 0}, &results[i]);
        }
        if (results[0].size != results[1].size ||
            memcmp(results[0].bytes, results[1].bytes, results[0].size) != 0) {
            printf("%s: %s differs in trial %d\n", sets[1].name, checks[check].name, (int)trial);
            return false;
        }
    }
    return true;
}

int main(void) {
    for (size_t i = 0; i < sizeof input; i++)
        input[i] = (uint8_t)shl_mix(i);
    int counts[2] = {0}, skipped = 0;
    shl_kernels sets[2];
    shl_kernels_choose(&sets[0], "scalar", NULL);
    for (size_t set = 1; shl_kernels_name(set); set++) {
        bool runs = shl_kernels_choose(&sets[1], shl_kernels_name(set), NULL) == SHL_OK;
        printf("%s%s\n", shl_kernels_name(set),
               runs ? "" : ": skipped, as this CPU does not run it");
        skipped += runs ? 0 : (int)SHL_COUNT(checks);
        for (size_t check = 0; runs && check < SHL_COUNT(checks); check++)
            counts[agree(sets, check)]++;
    }
    printf("%d passed, %d failed, %d skipped\n", counts[1], counts[0], skipped);
    return counts[0] ? 1 : counts[1] ? 0 : 77;
}

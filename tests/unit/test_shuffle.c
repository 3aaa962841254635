/* The shuffle is a permutation, is statistically fair at every size, and never changes. */
#include <math.h>

#include "sampler/permutation.h"
#include "support.h"

static shl_permutation shuffle(uint64_t size, uint64_t seed, uint64_t epoch) {
    return shl_permutation_make(size, shl_epoch_key(seed, SHL_FOR_ORDER, epoch));
}

/* Chi-square against equal counts, as a normal deviate (Wilson and Hilferty). Too even fails too.
 */
static void check_uniform(const unsigned *counts, size_t cells) {
    double total = 0, chi = 0, freedom = (double)cells - 1;
    for (size_t i = 0; i < cells; i++)
        total += counts[i];
    for (size_t i = 0; i < cells; i++)
        chi += pow(counts[i] - total / (double)cells, 2) / (total / (double)cells);
    double z = (cbrt(chi / freedom) - 1 + 2 / (9 * freedom)) / sqrt(2 / (9 * freedom));
    ck_assert_msg(fabs(z) < 4.5, "chi-square %.1f over %zu cells: z = %.1f", chi, cells, z);
}

START_TEST(every_size_is_permuted) {
    for (uint64_t size = 1; size < 5000; size += 1 + size / 300 * 97) {
        shl_permutation p = shuffle(size, size, 0);
        bool *seen = calloc(size, sizeof *seen);
        for (uint64_t position = 0; position < size; position++) {
            uint64_t id = shl_permutation_at(&p, position);
            CHECK(id < size && !seen[id]);
            seen[id] = true;
        }
        uint64_t some[37], count = SHL_MIN(size, SHL_COUNT(some));
        for (uint64_t i = 0; i < count; i++)
            some[i] = size - 1 - i;
        shl_permutation_apply(&p, some, count);
        for (uint64_t i = 0; i < count; i++)
            CHECK(some[i] == shl_permutation_at(&p, size - 1 - i));
        free(seen);
    }
}
END_TEST

/* Over epochs, and over seeds. */
START_TEST(all_small_orders_are_equally_likely) {
    uint64_t size = 2 + (uint64_t)_i / 2;
    size_t orders = (size_t)lround(tgamma((double)size + 1));
    unsigned counts[720] = {0};
    for (uint64_t trial = 0; trial < 200000; trial++) {
        shl_permutation p = _i % 2 ? shuffle(size, trial, 0) : shuffle(size, 0, trial);
        size_t code = 0; /* the order's Lehmer code */
        unsigned unused = (1U << size) - 1;
        for (uint64_t position = 0; position < size; position++) {
            unsigned bit = 1U << shl_permutation_at(&p, position);
            code = code * (size - position) + (size_t)__builtin_popcount(unused & (bit - 1));
            unused ^= bit;
        }
        counts[code]++;
    }
    check_uniform(counts, orders);
}
END_TEST

/* Either side of the switch of method, and of powers of two. */
static const uint64_t middle_sizes[] = {7, 33, 256, 257, 300, 511, 512, 513, 1024};

START_TEST(odd_and_even_permutations_are_equally_likely) {
    uint64_t size = middle_sizes[_i];
    unsigned counts[2] = {0};
    for (uint64_t epoch = 0; epoch < 1000; epoch++) {
        shl_permutation p = shuffle(size, 1, epoch);
        bool seen[1024] = {0};
        unsigned cycles = 0;
        for (uint64_t start = 0; start < size; start++) {
            cycles += !seen[start];
            for (uint64_t at = start; !seen[at]; at = shl_permutation_at(&p, at))
                seen[at] = true;
        }
        counts[cycles % 2]++;
    }
    check_uniform(counts, 2);
}
END_TEST

/* Which sample a position holds, and how far it is from its neighbour's. The last pair tests
 * positions that differ in their high half alone, which a weak Feistel network gives away. */
START_TEST(positions_and_neighbours_are_uniform) {
    uint64_t size = middle_sizes[_i];
    const uint64_t pairs[][2] = {{0, 1}, {size - 1, size - 2}, {1, 1 + 32 % (size - 1)}};
    for (size_t k = 0; k < 3; k++) {
        if (pairs[k][0] == pairs[k][1])
            continue;
        unsigned ids[1024] = {0}, distances[1024] = {0};
        for (uint64_t epoch = 0; epoch < 100000; epoch++) {
            shl_permutation p = shuffle(size, 2, epoch);
            uint64_t a = shl_permutation_at(&p, pairs[k][0]),
                     b = shl_permutation_at(&p, pairs[k][1]);
            ids[a]++;
            distances[(b + size - a) % size - 1]++;
        }
        check_uniform(ids, size);
        check_uniform(distances, size - 1);
    }
}
END_TEST

static const uint64_t large_sizes[] = {100000000, 1000000000000, (UINT64_C(1) << 63) + 1,
                                       UINT64_MAX};

/* Pairs by their high and by their low digits: of neighbours, and of one position in two epochs. */
START_TEST(large_shuffles_have_no_pattern) {
    uint64_t size = large_sizes[_i];
    shl_permutation p = shuffle(size, 3, 0), next_epoch = shuffle(size, 3, 1);
    unsigned counts[4][256] = {0};
    for (uint64_t position = 0; position < 100000; position += 2) {
        uint64_t a = shl_permutation_at(&p, position);
        const uint64_t others[] = {shl_permutation_at(&p, position + 1),
                                   shl_permutation_at(&next_epoch, position)};
        for (size_t k = 0; k < 2; k++) {
            CHECK(others[k] < size);
            counts[2 * k][a / (size / 16 + 1) * 16 + others[k] / (size / 16 + 1)]++;
            counts[2 * k + 1][a % 16 * 16 + others[k] % 16]++;
        }
    }
    for (size_t k = 0; k < 4; k++)
        check_uniform(counts[k], 256);
}
END_TEST

/* Stored states imply these. If this fails, the code is wrong, not the table. */
START_TEST(golden_vectors_hold) {
    static const struct {
        uint64_t size, seed, epoch, ids[5];
    } golden[] = {
        {5, 0, 0, {2, 3, 0, 4, 1}},
        {5, 0, 1, {2, 3, 4, 0, 1}},
        {256, 1, 0, {223, 254, 84, 101, 125}},
        {257, 1, 0, {128, 69, 148, 99, 184}},
        {1281167, 42, 89, {110606, 392822, 504442, 321744, 28064}},
        {1000000000000,
         0,
         0,
         {176536763468, 428766955615, 941215632659, 562646289478, 652981254049}},
        {UINT64_MAX,
         UINT64_MAX,
         7,
         {11962168036826496158U, 17299571148249032135U, 3956551066801935784, 10632566004643743269U,
          16914885268928991018U}},
    };
    for (size_t i = 0; i < SHL_COUNT(golden); i++) {
        shl_sampler_options options = {sizeof options, .batch = 1, .seed = golden[i].seed};
        shl_sampler *sampler;
        OK(shl_sampler_open(golden[i].size, &options, &sampler, &error));
        for (uint64_t position = 0; position < 5; position++)
            ck_assert_uint_eq(shl_sampler_at(sampler, golden[i].epoch, position),
                              golden[i].ids[position]);
        shl_sampler_close(sampler);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_size_is_permuted);
    tcase_add_loop_test(tests, all_small_orders_are_equally_likely, 0, 10);
    tcase_add_loop_test(tests, odd_and_even_permutations_are_equally_likely, 0,
                        SHL_COUNT(middle_sizes));
    tcase_add_loop_test(tests, positions_and_neighbours_are_uniform, 0, SHL_COUNT(middle_sizes));
    tcase_add_loop_test(tests, large_shuffles_have_no_pattern, 0, SHL_COUNT(large_sizes));
    tcase_add_test(tests, golden_vectors_hold);
}

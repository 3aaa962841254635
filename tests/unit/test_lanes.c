/* The block shuffle and the local shuffle. */
#include "base/hash.h"
#include "sampler/lanes.h"
#include "support.h"

#define OPTIONS(...) (&(shl_sampler_options){sizeof(shl_sampler_options), __VA_ARGS__})

enum {
    MOST = 3000
};

static shl_sampler *open_on(uint64_t samples, const shl_sampler_options *options) {
    shl_sampler *sampler;
    OK(shl_sampler_open(samples, options, &sampler, &error));
    return sampler;
}

static shl_sampler_options draw_options(shl_random *random) {
    shl_sampler_options o = *OPTIONS(.global_batch = (uint64_t)draw(random, 1, 70),
                                     .seed = (uint64_t)draw(random, 0, 999),
                                     .shuffle = (shl_shuffle)draw(random, 2, 3));
    if (o.shuffle == SHL_SHUFFLE_LOCAL) {
        o.nodes = draw(random, 1, (int)SHL_MIN(o.global_batch, 9));
        return o;
    }
    o.block = (uint64_t)draw(random, 0, 100);
    o.window = (uint64_t)draw(random, 0, 5);
    return o;
}

START_TEST(each_sample_comes_once_an_epoch) {
    shl_random random = {(uint64_t)_i};
    for (int trial = 0; trial < 100; trial++) {
        uint64_t samples = (uint64_t)draw(&random, 1, trial % 2 ? 100 : MOST);
        shl_sampler_options o = draw_options(&random);
        shl_sampler *sampler = open_on(samples, &o);
        uint8_t seen[MOST] = {0};
        for (uint64_t epoch = 0; epoch < 2; epoch++)
            for (uint64_t position = 0; position < samples; position++) {
                uint64_t id = shl_sampler_at(sampler, epoch, position);
                CHECK(id < samples && seen[id]++ == epoch);
            }
        shl_sampler_close(sampler);
    }
}
END_TEST

START_TEST(a_state_goes_on_with_any_ranks_and_batch) {
    shl_random random = {(uint64_t)_i};
    uint64_t samples = (uint64_t)draw(&random, 300, MOST);
    shl_sampler_options first = draw_options(&random);
    shl_sampler *before = open_on(samples, &first);
    const shl_step *step;
    shl_state state;
    for (int steps = draw(&random, 0, 3); steps > 0; steps--)
        OK(shl_sampler_next(before, &step, &error));
    OK(shl_sampler_save(before, &state, &error));
    shl_sampler_options o = *OPTIONS(.batch = (uint64_t)draw(&random, 1, 9), .seed = first.seed,
                                     .shuffle = first.shuffle, .world = draw(&random, 1, 7));
    uint64_t delivered = shl_sampler_get_progress(before).position;
    for (; o.rank < o.world; o.rank++) {
        shl_sampler *after = open_on(samples, &o);
        OK(shl_sampler_restore(after, &state, sizeof state, &error));
        for (int epoch = 0; epoch < 2; epoch++)
            for (; shl_sampler_next(after, &step, &error) == SHL_OK; delivered += step->count)
                for (uint64_t row = 0; row < step->count; row++)
                    CHECK(step->ids[row] ==
                          shl_sampler_at(before, step->epoch, step->position + row));
        shl_sampler_close(after);
    }
    ck_assert_uint_eq(delivered, 2 * samples);
    shl_sampler_close(before);
}
END_TEST

/* How many runs of neighbouring ids one rank's samples make, window by window. */
static uint64_t count_runs(shl_sampler *sampler, uint64_t steps_per_window) {
    static uint8_t held[1 << 16];
    uint64_t runs = 0;
    for (uint64_t left = shl_sampler_steps(sampler); left > 0;) {
        memset(held, 0, sizeof held);
        for (uint64_t i = 0; i < steps_per_window && left > 0; i++, left--) {
            const shl_step *step;
            CHECK(shl_sampler_next(sampler, &step, &error) == SHL_OK);
            for (uint64_t row = 0; row < step->count; row++)
                held[step->ids[row] + 1] = 1;
        }
        for (size_t i = 1; i < sizeof held; i++)
            runs += held[i] > held[i - 1];
    }
    shl_sampler_close(sampler);
    return runs;
}

START_TEST(a_rank_gets_long_runs_of_neighbours) {
    const uint64_t samples = 50000, batch = (uint64_t[]){96, 100, 256}[_i];
    uint64_t depth = shl_lanes_depth(&(shl_lanes){batch, 128, 16}), runs = 0;
    shl_sampler_options o =
        *OPTIONS(.global_batch = batch, .shuffle = SHL_SHUFFLE_BLOCK, .world = 4);
    for (; o.rank < o.world; o.rank++)
        runs += count_runs(open_on(samples, &o), depth);
    ck_assert_uint_ge(samples / runs, 100);
}
END_TEST

START_TEST(blocks_have_other_edges_and_company_each_epoch) {
    shl_sampler *sampler =
        open_on(MOST, OPTIONS(.global_batch = 10, .shuffle = SHL_SHUFFLE_BLOCK, .block = 20));
    int in_half[10] = {0}, parted = 0;
    for (uint64_t epoch = 0; epoch < 400; epoch++) {
        uint64_t where[MOST];
        for (uint64_t position = 0; position < MOST; position++)
            where[shl_sampler_at(sampler, epoch, position)] = position;
        for (int i = 0; i < 10; i++)
            in_half[i] += where[i * 333 + 2] < MOST / 2;
        parted += llabs((long long)(where[0] - where[1])) > 320;
    }
    for (int i = 0; i < 10; i++)
        ck_assert(in_half[i] > 150 && in_half[i] < 250);
    ck_assert(parted > 4 && parted < 40);
    shl_sampler_close(sampler);
}
END_TEST

START_TEST(blocks_go_with_the_other_options) {
    uint64_t subset[100];
    double weights[200];
    for (uint64_t i = 0; i < 200; i++) {
        subset[i / 2] = 199 - i / 2 * 2;
        weights[i] = i % 2 ? 3 : 1;
    }
    shl_sampler_options o = *(shl_sampler_options *[]){
        OPTIONS(.subset = subset, .subset_count = 100),
        OPTIONS(.split = SHL_SPLIT_VALIDATION, .validation_share = 0.3),
        OPTIONS(.weights = weights, .weight_count = 200, .epoch_length = 400),
        OPTIONS(.repeats = 2, .epoch_length = 400),
        OPTIONS(.epoch_length = 50),
        OPTIONS(.shares = (double[]){1, 3}, .share_count = 2, .part_sizes = (uint64_t[]){100, 100},
                .part_count = 2)}[_i];
    o.global_batch = 6;
    int counts[2][200] = {0};
    for (int k = 0; k < 2; k++, o.shuffle = SHL_SHUFFLE_BLOCK, o.block = 7) {
        shl_sampler *sampler = open_on(200, &o);
        const shl_step *step;
        for (int epoch = 0; epoch < 4; epoch++)
            while (shl_sampler_next(sampler, &step, &error) == SHL_OK)
                for (uint64_t row = 0; row < step->count; row++)
                    counts[k][step->ids[row]]++;
        shl_sampler_close(sampler);
    }
    ck_assert_mem_eq(counts[0], counts[1], sizeof *counts);
}
END_TEST

START_TEST(a_node_stays_on_its_part) {
    shl_random random = {(uint64_t)_i};
    int nodes = draw(&random, 1, 5), ranks = draw(&random, 1, 4);
    uint64_t samples = (uint64_t)draw(&random, 100, MOST);
    shl_sampler_options o = *OPTIONS(.global_batch = (uint64_t)draw(&random, 5, 50), .nodes = nodes,
                                     .shuffle = SHL_SHUFFLE_LOCAL, .world = nodes * ranks);
    shl_lanes lanes = {o.global_batch, .nodes = (uint64_t)nodes};
    for (; o.rank < o.world; o.rank++) {
        shl_sampler *sampler = open_on(samples, &o);
        uint64_t node = (uint64_t)(o.rank / ranks);
        const shl_step *step;
        for (int epoch = 0; epoch < 2; epoch++)
            while (shl_sampler_next(sampler, &step, &error) == SHL_OK)
                for (uint64_t row = 0; row < step->count; row++)
                    CHECK(step->ids[row] >= shl_part_start(&lanes, samples, node) &&
                          step->ids[row] < shl_part_start(&lanes, samples, node + 1));
        shl_sampler_close(sampler);
    }
}
END_TEST

/* Stored states imply these. */
START_TEST(the_orders_never_change) {
    shl_sampler *sampler = open_on(
        MOST,
        (shl_sampler_options *[]){
            OPTIONS(.global_batch = 12, .seed = 5, .shuffle = SHL_SHUFFLE_BLOCK, .block = 50,
                    .window = 3),
            OPTIONS(.global_batch = 100, .shuffle = SHL_SHUFFLE_BLOCK, .block = 50, .window = 3,
                    .repeats = 3, .split = SHL_SPLIT_TRAIN, .validation_share = 0.1),
            OPTIONS(.global_batch = 13, .seed = 5, .shuffle = SHL_SHUFFLE_LOCAL, .nodes = 3)}[_i]);
    uint64_t ids[MOST];
    for (uint64_t position = 0; position < MOST; position++)
        ids[position] = shl_sampler_at(sampler, 2, position);
    ck_assert_uint_eq(
        shl_hash(ids, sizeof ids),
        ((uint64_t[]){4012485532695786486U, 9463330795417116950U, 15650348711582181124U}[_i]));
    shl_sampler_close(sampler);
}
END_TEST

#define REFUSES(words, ...) \
    FAILS(shl_sampler_open(99, OPTIONS(4, __VA_ARGS__), &sampler, &error), SHL_ERR_ARGUMENT, words)

START_TEST(wrong_options_are_named) {
    shl_sampler *sampler;
    REFUSES("need the block shuffle", .window = 2);
    REFUSES("needs the local shuffle", .nodes = 2);
    REFUSES("a block has up to", .shuffle = SHL_SHUFFLE_BLOCK, .block = UINT64_MAX);
    REFUSES("a block has up to", .shuffle = SHL_SHUFFLE_BLOCK, .window = UINT64_MAX);
    REFUSES("5 nodes cannot", .shuffle = SHL_SHUFFLE_LOCAL, .nodes = 5);
    REFUSES("-1 nodes cannot", .shuffle = SHL_SHUFFLE_LOCAL, .nodes = -1);
    REFUSES("each sample once", .shuffle = SHL_SHUFFLE_LOCAL, .repeats = 2);
    shl_state state;
    sampler = open_on(99, OPTIONS(4, .shuffle = SHL_SHUFFLE_BLOCK, .block = 8));
    OK(shl_sampler_save(sampler, &state, &error));
    shl_sampler_close(sampler);
    sampler = open_on(99, OPTIONS(4, .shuffle = SHL_SHUFFLE_BLOCK, .block = 9));
    FAILS(shl_sampler_restore(sampler, &state, sizeof state, &error), SHL_ERR_MISMATCH,
          "another block: 8, not 9");
    shl_sampler_close(sampler);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_sample_comes_once_an_epoch, 0, 4);
    tcase_add_loop_test(tests, a_state_goes_on_with_any_ranks_and_batch, 0, 30);
    tcase_add_loop_test(tests, a_rank_gets_long_runs_of_neighbours, 0, 3);
    tcase_add_test(tests, blocks_have_other_edges_and_company_each_epoch);
    tcase_add_loop_test(tests, blocks_go_with_the_other_options, 0, 6);
    tcase_add_loop_test(tests, a_node_stays_on_its_part, 0, 20);
    tcase_add_loop_test(tests, the_orders_never_change, 0, 3);
    tcase_add_test(tests, wrong_options_are_named);
}

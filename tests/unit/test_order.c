/* Subsets, splits, epoch lengths, repeats, weights and mixtures. */
#include <math.h>

#include "base/hash.h"
#include "support.h"

enum {
    N = 200
};

#define OPTIONS(...) (&(shl_sampler_options){sizeof(shl_sampler_options), 1, __VA_ARGS__})

static shl_sampler *open_on(uint64_t samples, const shl_sampler_options *options) {
    shl_sampler *sampler;
    OK(shl_sampler_open(samples, options, &sampler, &error));
    return sampler;
}

/* Adds to `counts` the ids of epochs [first, end), and closes the sampler. */
static void count_ids(shl_sampler *sampler, uint64_t first, uint64_t end, int counts[N]) {
    for (uint64_t epoch = first; epoch < end; epoch++)
        for (uint64_t position = 0; position < shl_sampler_steps(sampler); position++) {
            uint64_t id = shl_sampler_at(sampler, epoch, position);
            CHECK(id < N);
            counts[id]++;
        }
    shl_sampler_close(sampler);
}

START_TEST(a_split_has_two_sides_whatever_the_seed_or_company) {
    int training[N] = {0}, validation[N] = {0}, alone[N] = {0}, other[N] = {0}, held_out = 0;
    shl_sampler_options *o = OPTIONS(.validation_share = 0.25, .split = SHL_SPLIT_TRAIN,
                                     .part_sizes = (uint64_t[]){120, 0, 80}, .part_count = 3);
    count_ids(open_on(N, o), 0, 1, training);
    o->split = SHL_SPLIT_VALIDATION;
    o->seed = 7;
    count_ids(open_on(N, o), 3, 4, validation);
    o->part_count = 0;
    count_ids(open_on(80, o), 0, 1, alone);
    o->split_seed = 1;
    count_ids(open_on(80, o), 0, 1, other);
    for (int id = 0; id < N; held_out += validation[id++])
        CHECK(training[id] + validation[id] == 1);
    ck_assert_int_eq(held_out, 50);
    ck_assert_mem_eq(validation + 120, alone, 80 * sizeof *alone);
    ck_assert_mem_ne(other, alone, sizeof alone);
}
END_TEST

START_TEST(a_subset_keeps_its_order_and_can_be_split) {
    uint64_t ids[] = {150, 3, 77, 4};
    shl_sampler_options *o = OPTIONS(.shuffle = SHL_SHUFFLE_NONE, .subset = ids, .subset_count = 4);
    shl_sampler *sampler = open_on(N, o);
    for (uint64_t i = 0; i < 5; i++)
        ck_assert_uint_eq(shl_sampler_at(sampler, 2, i), i < 4 ? ids[i] : SHL_NO_SAMPLE);
    shl_sampler_close(sampler);
    int counts[N] = {0};
    o->validation_share = 0.5;
    for (o->split = SHL_SPLIT_TRAIN; o->split <= SHL_SPLIT_VALIDATION; o->split++)
        count_ids(open_on(N, o), 0, 1, counts);
    ck_assert_mem_eq(counts, ((int[N]){[150] = 1, [3] = 1, [77] = 1, [4] = 1}), sizeof counts);
}
END_TEST

START_TEST(short_and_long_epochs_go_through_all_samples_in_turn) {
    shl_sampler *plain = open_on(N, OPTIONS(.seed = 3));
    for (uint64_t length = 70; length < 600; length += 400) {
        shl_sampler *sampler = open_on(N, OPTIONS(.seed = 3, .epoch_length = length));
        ck_assert_uint_eq(shl_sampler_steps(sampler), length);
        for (uint64_t i = 0; i < 2000; i++)
            CHECK(shl_sampler_at(sampler, i / length, i % length) ==
                  shl_sampler_at(plain, i / N, i % N));
        shl_sampler_close(sampler);
    }
    shl_sampler_close(plain);
}
END_TEST

START_TEST(repeats_are_near_but_no_neighbours) {
    shl_sampler *sampler = open_on(N, OPTIONS(.repeats = 4));
    for (uint64_t position = 0; position + 1 < N; position++)
        CHECK(shl_sampler_at(sampler, 0, position) != shl_sampler_at(sampler, 0, position + 1));
    ck_assert_uint_eq(shl_sampler_at(sampler, 0, 5), shl_sampler_at(sampler, 0, 37));
    int one[N] = {0}, four[N] = {0};
    count_ids(sampler, 1, 2, one);
    count_ids(open_on(N, OPTIONS(.repeats = 4)), 0, 4, four);
    for (int id = 0; id < N; id++)
        CHECK((one[id] == 0 || one[id] == 4) && four[id] == 4);
}
END_TEST

/* One position of many epochs gives independent draws. The bounds are five deviations. */
static void check_frequencies(shl_sampler *sampler, const double chances[N]) {
    const int draws = 100000;
    int counts[N] = {0}, cells = -1;
    for (int epoch = 0; epoch < draws; epoch++)
        counts[shl_sampler_at(sampler, (uint64_t)epoch, 11)]++;
    double sum = 0;
    for (int id = 0; id<N; cells += chances[id++]> 0) {
        CHECK(chances[id] > 0 || counts[id] == 0);
        sum +=
            chances[id] > 0 ? pow(counts[id] - draws * chances[id], 2) / (draws * chances[id]) : 0;
    }
    ck_assert_msg(fabs(sum - cells) < 5 * sqrt(2 * cells), "chi-square %g of %d", sum, cells);
    int in_one[N] = {0};
    double length = (double)shl_sampler_steps(sampler);
    count_ids(sampler, 5, 6, in_one);
    for (int id = 0; id < N; id++)
        CHECK(fabs(in_one[id] - length * chances[id]) < 2);
}

START_TEST(weights_give_their_frequencies) {
    double weights[N], chances[N];
    for (int id = 0; id < N; id++)
        chances[id] = (weights[id] = id % 10 * 1e-7) / 900e-7;
    check_frequencies(
        open_on(N, OPTIONS(.weights = weights, .weight_count = N, .epoch_length = _i ? 1500 : 20)),
        chances);
}
END_TEST

START_TEST(the_classes_of_a_subset_weigh_the_same) {
    int64_t labels[N];
    uint64_t ids[100];
    double chances[N] = {0};
    for (int id = 0; id < N; id++)
        labels[id] = id < 4 ? 9 : id < 20 ? 0 : id < 150 ? 2 : -1;
    for (uint64_t id = 0; id < 100; ids[id] = id, id++)
        chances[id] = 1.0 / 3 / (id < 4 ? 4 : id < 20 ? 16 : 80);
    check_frequencies(open_on(N, OPTIONS(.balance_labels = labels, .balance_label_count = N,
                                         .subset = ids, .subset_count = 100)),
                      chances);
}
END_TEST

START_TEST(a_mixture_has_its_shares_in_every_epoch) {
    shl_sampler_options *o =
        OPTIONS(.shares = (double[]){1, 0, 3}, .share_count = 3, .epoch_length = 44,
                .part_sizes = (uint64_t[]){150, 20, 30}, .part_count = 3);
    double chances[N];
    for (int id = 0; id < N; id++)
        chances[id] = id < 150 ? 0.25 / 150 : id < 170 ? 0 : 0.75 / 30;
    check_frequencies(open_on(N, o), chances);
    int counts[N] = {0};
    count_ids(open_on(N, o), 0, 150, counts);
    for (int id = 0; id < N; id++)
        CHECK(counts[id] == (id < 150 ? 11 : id < 170 ? 0 : 165));
}
END_TEST

START_TEST(wrong_options_are_named) {
    const uint64_t sizes[] = {1, 1};
    const struct {
        const shl_sampler_options *options;
        const char *words;
    } cases[] = {
        {OPTIONS(.subset = (uint64_t[]){2}, .subset_count = 1), "names sample 2, but"},
        {OPTIONS(.subset = sizes, .subset_count = 2), "sample 1 twice"},
        {OPTIONS(.subset = sizes), "is empty"},
        {OPTIONS(.validation_share = 0.5), "takes a side"},
        {OPTIONS(.validation_share = 0.1, .split = SHL_SPLIT_VALIDATION), "this side"},
        {OPTIONS(.weights = (double[]){1}, .weight_count = 1), "1 weights, but 2"},
        {OPTIONS(.weights = (double[]){1, NAN}, .weight_count = 2), "sample 1 has the weight"},
        {OPTIONS(.weights = (double[]){0, 0}, .weight_count = 2), "all weights are 0"},
        {OPTIONS(.balance_labels = (int64_t[]){-1, 0}, .balance_label_count = 2), "the label -1"},
        {OPTIONS(.balance_labels = (int64_t[]){0, 0}, .balance_label_count = 2,
                 .shuffle = SHL_SHUFFLE_NONE),
         "need a shuffle"},
        {OPTIONS(.part_sizes = sizes, .part_count = 1), "1 samples in all"},
        {OPTIONS(.shares = (double[]){1, 1}, .share_count = 2), "2 shares, but 1"},
        {OPTIONS(.shares = (double[]){9, 1}, .share_count = 2, .part_sizes = sizes,
                 .part_count = 2),
         "too small a share"},
        {OPTIONS(.shares = (double[]){-1}, .share_count = 1), "from 0 up"},
        {OPTIONS(.repeats = -1), "negative"},
    };
    for (size_t i = 0; i < SHL_COUNT(cases); i++)
        FAILS(shl_sampler_open(2, cases[i].options, &(shl_sampler *){0}, &error), SHL_ERR_ARGUMENT,
              cases[i].words);
}
END_TEST

/* Stored states imply these orders. */
START_TEST(orders_never_change) {
    double weights[N];
    int64_t labels[N];
    for (int id = 0; id < N; id++)
        weights[id] = 0.1 * (double)(1 + (labels[id] = id * id % 7));
    const shl_sampler_options *modes[] = {
        OPTIONS(.seed = 1, .epoch_length = 77, .repeats = 2),
        OPTIONS(.validation_share = 0.3, .split = SHL_SPLIT_TRAIN, .split_seed = 5),
        OPTIONS(.weights = weights, .weight_count = N, .balance_labels = labels,
                .balance_label_count = N),
        OPTIONS(.shares = (double[]){0.3, 0.7}, .share_count = 2,
                .part_sizes = (uint64_t[]){150, 50}, .part_count = 2),
    };
    uint64_t hash = 0;
    for (size_t i = 0; i < SHL_COUNT(modes); i++) {
        shl_sampler *sampler = open_on(N, modes[i]);
        for (uint64_t position = 0; position < N; position++)
            hash = shl_hash_more(hash, &(uint64_t){shl_sampler_at(sampler, 9, position)}, 8);
        shl_state state;
        OK(shl_sampler_save(sampler, &state, &error));
        hash = shl_hash_more(hash, &state, sizeof state);
        shl_sampler_close(sampler);
    }
    ck_assert_uint_eq(hash, UINT64_C(14576136996822323845));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_split_has_two_sides_whatever_the_seed_or_company);
    tcase_add_test(tests, a_subset_keeps_its_order_and_can_be_split);
    tcase_add_test(tests, short_and_long_epochs_go_through_all_samples_in_turn);
    tcase_add_test(tests, repeats_are_near_but_no_neighbours);
    tcase_add_loop_test(tests, weights_give_their_frequencies, 0, 2);
    tcase_add_test(tests, the_classes_of_a_subset_weigh_the_same);
    tcase_add_test(tests, a_mixture_has_its_shares_in_every_epoch);
    tcase_add_test(tests, wrong_options_are_named);
    tcase_add_test(tests, orders_never_change);
}

/* Saving and restoring, in samplers and loaders. */
#include "base/hash.h"
#include "support.h"

enum {
    MOST_SAMPLES = 60,
    MOST_RANKS = 6,
    EPOCHS = 3
};

typedef struct job {
    shl_dataset *dataset;
    setup setup;
    uint64_t subset[MOST_SAMPLES], sizes[2];
    double weights[MOST_SAMPLES], shares[2];
    int64_t labels[MOST_SAMPLES];

    shl_sampler *unbroken;
    shl_state state;
    uint64_t epoch, position, steps;
} job;

static void draw_mode(job *j, uint64_t samples, shl_random *random) {
    shl_sampler_options *o = &j->setup.sampler;
    for (uint64_t id = 0; id < samples; id++) {
        j->subset[id] = samples - 1 - id;
        j->weights[id] = draw(random, 1, 9);
        j->labels[id] = draw(random, 0, 3);
    }
    int mode = draw(random, 0, 4);
    o->seed = shl_random_next(random);
    o->shuffle = mode ? SHL_SHUFFLE_GLOBAL : SHL_SHUFFLE_NONE;
    o->weights = (o->weight_count = mode == 2 ? samples : 0) ? j->weights : NULL;
    o->balance_labels = (o->balance_label_count = mode == 3 ? samples : 0) ? j->labels : NULL;
    o->shares = (o->share_count = mode == 4 ? 2 : 0) ? j->shares : NULL;
    o->subset =
        (o->subset_count = mode < 4 && draw(random, 0, 1) ? samples - 3 : 0) ? j->subset : NULL;
    j->shares[0] = j->shares[1] = 1;
    j->sizes[1] = samples - (j->sizes[0] = samples / 3);
    o->part_sizes = j->sizes;
    o->part_count = 2;
    o->split = (shl_split)draw(random, 0, 2);
    o->validation_share = o->split ? 0.4 : 0;
    o->epoch_length = draw(random, 0, 1) ? (uint64_t)draw(random, 9, 90) : 0;
    o->repeats = draw(random, 0, 3);
}

static void take_step(job *j, shl_loader **loaders) {
    const shl_sampler_options *o = &j->setup.sampler;
    uint64_t position = j->position;
    for (int rank = 0; rank < o->world; rank++) {
        const shl_batch *batch;
        shl_status status = shl_loader_next(loaders[rank], NULL, &batch, &error);
        if (j->position == shl_loader_get_info(loaders[rank])->epoch_length) {
            CHECK(status == SHL_END);
            continue;
        }
        CHECK(status == SHL_OK && batch->epoch == j->epoch && batch->step == j->steps);
        check_numbers(batch, NULL);
        for (uint64_t row = 0; row < batch->count; row++)
            CHECK(batch->ids[row] == shl_sampler_at(j->unbroken, j->epoch, position + row));
        position += rank % o->replicas == o->replicas - 1 ? batch->count : 0;
        CHECK(shl_batch_release(batch, NULL, &error) == SHL_OK);
    }
    bool has_ended = position == j->position;
    j->epoch += has_ended;
    j->steps += !has_ended;
    j->position = has_ended ? 0 : position;
}

static void launch(job *j, bool resumes, shl_random *random) {
    shl_sampler_options *o = &j->setup.sampler;
    shl_loader *loaders[MOST_RANKS] = {0};
    o->replicas = draw(random, 1, 2);
    o->world = o->replicas * draw(random, 1, MOST_RANKS / 2);
    o->global_batch = (uint64_t)draw(random, 1, 25);
    for (o->rank = 0; o->rank < o->world; o->rank++) {
        j->setup.loader.workers = draw(random, 0, 2);
        OK(shl_loader_open(j->dataset, &j->setup.loader, &loaders[o->rank], &error));
        if (resumes)
            OK(shl_loader_restore(loaders[o->rank], &j->state, sizeof j->state, &error));
        if (draw(random, 0, 1)) /* as loops over epochs do */
            OK(shl_loader_set_epoch(loaders[o->rank], j->epoch, &error));
    }
    for (int steps = draw(random, 0, 9); steps > 0; steps--)
        take_step(j, loaders);
    OK(shl_loader_save(loaders[0], &j->state, &error));
    for (int rank = 0; rank < o->world; rank++) {
        shl_state own;
        OK(shl_loader_save(loaders[rank], &own, &error));
        ck_assert_mem_eq(&own, &j->state, sizeof own);
        shl_progress progress = shl_loader_get_progress(loaders[rank]);
        CHECK(progress.epoch == j->epoch && progress.position == j->position &&
              progress.steps == j->steps);
        shl_loader_close(loaders[rank]);
    }
}

START_TEST(broken_runs_deliver_what_an_unbroken_one_does) {
    shl_random random = {6, (uint64_t)_i << 32};
    uint64_t samples = (uint64_t)draw(&random, 15, MOST_SAMPLES);
    shl_dataset *dataset = make_numbers("d", samples, 500);
    for (int trial = 0; trial < 30; trial++) {
        job j = {dataset};
        setup_init(&j.setup, 1, 0);
        draw_mode(&j, samples, &random);
        OK(shl_sampler_open(samples, &j.setup.sampler, &j.unbroken, &error));
        for (bool resumes = false; j.epoch < EPOCHS; resumes = true)
            launch(&j, resumes, &random);
        shl_sampler_close(j.unbroken);
    }
    shl_dataset_close(dataset);
}
END_TEST

static shl_sampler *open_sampler(uint64_t samples, shl_sampler_options options) {
    shl_sampler *sampler;
    options.struct_size = sizeof options;
    options.batch = options.batch ? options.batch : 4;
    OK(shl_sampler_open(samples, &options, &sampler, &error));
    return sampler;
}

START_TEST(a_sampler_resumes_far_on_and_drops_the_new_tail) {
    const uint64_t samples = UINT64_C(1000000000000);
    const shl_step *step;
    shl_state state;
    shl_sampler *first = open_sampler(samples, (shl_sampler_options){.tail = SHL_TAIL_DROP});
    shl_sampler_set_epoch(first, samples);
    OK(shl_sampler_next(first, &step, &error));
    OK(shl_sampler_save(first, &state, &error));
    shl_sampler *second =
        open_sampler(samples, (shl_sampler_options){.batch = 10, .tail = SHL_TAIL_DROP});
    OK(shl_sampler_restore(second, &state, sizeof state, &error));
    shl_sampler_set_epoch(second, samples);
    shl_progress expected = {samples, 4, 1, samples / 10 - 1},
                 got = shl_sampler_get_progress(second);
    CHECK(memcmp(&got, &expected, sizeof got) == 0);
    OK(shl_sampler_next(second, &step, &error));
    ck_assert_uint_eq(step->ids[0], shl_sampler_at(first, samples, 4));
    shl_sampler_set_epoch(second, samples);
    ck_assert_uint_eq(shl_sampler_get_progress(second).position, 0);
    shl_sampler_close(first);
    shl_sampler_close(second);
}
END_TEST

START_TEST(what_differs_is_named) {
    const struct {
        uint64_t samples;
        shl_sampler_options options;
        const char *words;
    } cases[] = {
        {5, {0}, "number of samples: 4, not 5"},
        {4, {.seed = 2}, "seed: 0, not 2"},
        {4, {.shuffle = SHL_SHUFFLE_NONE}, "shuffle"},
        {4, {.tail = SHL_TAIL_DROP}, "tail"},
        {4, {.subset = (uint64_t[]){1}, .subset_count = 1}, "subset"},
        {4, {.split = SHL_SPLIT_TRAIN, .validation_share = 0.5}, "split"},
        {4, {.epoch_length = 9}, "epoch length: 4, not 9"},
        {4, {.repeats = 2}, "repeats"},
        {4, {.weights = (double[]){1, 2, 3, 4}, .weight_count = 4}, "weighting"},
        {4, {.part_sizes = (uint64_t[]){1, 3}, .part_count = 2}, "division"},
        {4, {.shares = (double[]){1}, .share_count = 1}, "mixture"},
    };
    shl_state state;
    shl_sampler *sampler = open_sampler(4, (shl_sampler_options){0});
    OK(shl_sampler_save(sampler, &state, &error));
    shl_sampler_close(sampler);
    for (size_t i = 0; i < SHL_COUNT(cases); i++) {
        sampler = open_sampler(cases[i].samples, cases[i].options);
        FAILS(shl_sampler_restore(sampler, &state, sizeof state, &error), SHL_ERR_MISMATCH,
              cases[i].words);
        shl_sampler_close(sampler);
    }
}
END_TEST

START_TEST(any_damage_is_refused_and_a_newer_version_named) {
    shl_state state;
    shl_sampler *sampler = open_sampler(9, (shl_sampler_options){0});
    OK(shl_sampler_save(sampler, &state, &error));
    shl_sampler_set_epoch(sampler, 5);
    for (size_t bit = 0; bit < 8 * sizeof state; bit++) {
        shl_state bad = state;
        bad.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        CHECK(shl_sampler_restore(sampler, &bad, sizeof bad, &error) == SHL_ERR_DATA);
        CHECK(shl_sampler_restore(sampler, &state, bit / 8, &error) == SHL_ERR_DATA);
    }
    state.bytes[8] = 2;
    memcpy(state.bytes + 248, &(uint64_t){shl_hash(&state, 248)}, 8);
    FAILS(shl_sampler_restore(sampler, &state, sizeof state, &error), SHL_ERR_UNSUPPORTED,
          "version 2");
    ck_assert_uint_eq(shl_sampler_get_progress(sampler).epoch, 5);
    shl_sampler_close(sampler);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, broken_runs_deliver_what_an_unbroken_one_does, 0, 6);
    tcase_add_test(tests, a_sampler_resumes_far_on_and_drops_the_new_tail);
    tcase_add_test(tests, what_differs_is_named);
    tcase_add_test(tests, any_damage_is_refused_and_a_newer_version_named);
}

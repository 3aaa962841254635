/* The loader, on whichever device the program finds: it is linked once with the CUDA stand-in. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "support.h"

static shl_loader *open_loader(shl_dataset *dataset, const setup *s) {
    shl_loader *loader;
    OK(shl_loader_open(dataset, &s->loader, &loader, &error));
    return loader;
}

static shl_loader *open_numbers(uint64_t samples, const setup *s) {
    shl_dataset *dataset = make_numbers("d", samples, 2000);
    shl_loader *loader = open_loader(dataset, s);
    shl_dataset_close(dataset);
    return loader;
}

static const shl_batch *take(shl_loader *loader) {
    const shl_batch *batch;
    OK(shl_loader_next(loader, NULL, &batch, &error));
    check_numbers(batch, NULL);
    return batch;
}

static void expect(shl_loader *loader, uint64_t epoch, uint64_t position) {
    const shl_batch *batch = take(loader);
    ck_assert_uint_eq(batch->epoch, epoch);
    ck_assert_uint_eq(batch->position, position);
    OK(shl_batch_release(batch, NULL, &error));
}

static void expect_end(shl_loader *loader) {
    const shl_batch *batch;
    ck_assert_int_eq(shl_loader_next(loader, NULL, &batch, &error), SHL_END);
    ck_assert(!batch && error.status == SHL_END);
}

START_TEST(batches_follow_the_sampler) {
    shl_random random = {(uint64_t)_i, 0};
    setup s;
    setup_init(&s, (uint64_t)draw(&random, 1, _i % 3 ? 40 : 4), _i % 5);
    uint64_t samples =
        s.sampler.global_batch * (uint64_t)draw(&random, 1, 4) + (uint64_t)draw(&random, 0, 3);
    s.sampler.world = draw(&random, 1, 5);
    s.sampler.rank = draw(&random, 0, s.sampler.world - 1);
    s.sampler.tail = (shl_tail)draw(&random, 0, 1);
    s.sampler.seed = (uint64_t)_i;
    s.loader.prefetch = draw(&random, SHL_AUTO, 5);
    s.loader.pin = (shl_pin)draw(&random, 0, 2);
    s.loader.reads = draw(&random, SHL_AUTO, 2);
    shl_loader *loader = open_numbers(samples, &s);
    shl_sampler *sampler;
    OK(shl_sampler_open(samples, &s.sampler, &sampler, &error));
    for (uint64_t epochs = 0, steps = 0; epochs < 3;) {
        const shl_step *step;
        if (shl_sampler_next(sampler, &step, &error) == SHL_END) {
            expect_end(loader);
            epochs++;
            continue;
        }
        const shl_batch *batch = take(loader);
        ck_assert(batch->epoch == step->epoch && batch->step == steps++);
        ck_assert(batch->rows == step->rows && batch->count == step->count);
        ck_assert(batch->global_count == step->global_count);
        ck_assert_mem_eq(batch->ids, step->ids, step->rows * sizeof *step->ids);
        OK(shl_batch_release(batch, NULL, &error));
    }
    shl_sampler_close(sampler);
    shl_loader_close(loader);
}
END_TEST

START_TEST(epochs_can_be_set_and_ended_in_every_way) {
    setup s;
    setup_init(&s, 4, _i);
    shl_loader *loader = open_numbers(7, &s);
    shl_tally tally;
    expect(loader, 0, 0);
    OK(shl_loader_end_epoch(loader, &tally, &error)); /* early */
    ck_assert(tally.epoch == 0 && tally.steps == 1 && tally.count == 4 && tally.owed_count == 4);
    expect(loader, 1, 0);
    expect(loader, 1, 4);
    OK(shl_loader_end_epoch(loader, &tally, &error)); /* without having seen the end */
    ck_assert(tally.epoch == 1 && tally.count == 7 && tally.checksum == tally.owed_checksum);
    expect(loader, 2, 0);
    expect(loader, 2, 4);
    expect_end(loader);
    OK(shl_loader_end_epoch(loader, &tally, &error));
    ck_assert_uint_eq(tally.epoch, 2);
    OK(shl_loader_set_epoch(loader, 3, &error));
    expect(loader, 3, 0);
    OK(shl_loader_set_epoch(loader, 3, &error));
    expect(loader, 3, 0);
    OK(shl_loader_set_epoch(loader, 90, &error));
    OK(shl_loader_end_epoch(loader, &tally, &error));
    ck_assert(tally.epoch == 90 && tally.count == 0);
    expect(loader, 91, 0);
    shl_loader_close(loader);
}
END_TEST

START_TEST(lent_batches_stay_whatever_happens) {
    setup s;
    setup_init(&s, 4, _i);
    s.loader.prefetch = 2;
    shl_loader *loader = open_numbers(100, &s);
    const shl_batch *held[3] = {0}, *batch;
    for (int i = 0; i < 3; i++)
        held[i] = take(loader);
    FAILS(shl_loader_next(loader, NULL, &batch, &error), SHL_ERR_ALL_LENT, "all 3 batches");
    OK(shl_batch_release(held[1], NULL, &error));
    FAILS(shl_batch_release(held[1], NULL, &error), SHL_ERR_ARGUMENT, "released already");
    for (uint64_t position = 12; position < 40; position += 4)
        expect(loader, 0, position);
    OK(shl_loader_set_epoch(loader, 5, &error));
    expect(loader, 5, 0);
    shl_loader_close(loader);
    for (int i = 2; i >= 0; i -= 2) {
        ck_assert_uint_eq(held[i]->position, 4 * (uint64_t)i);
        check_numbers(held[i], NULL);
        OK(shl_batch_release(held[i], NULL, &error));
    }
}
END_TEST

static int note_epoch(void *context, const shl_sample *sample, shl_error *failure) {
    atomic_int *rows_of_epoch = context;
    rows_of_epoch[SHL_MIN(sample->epoch, 3)]++;
    return 0;
}

/* The test's timeout ends it if they never do. */
START_TEST(workers_run_ahead_across_epochs_and_their_work_is_kept) {
    atomic_int rows_of_epoch[4] = {0};
    setup s;
    setup_init(&s, 4, 2);
    s.loader.prefetch = 2;
    s.loader.transform = note_epoch;
    s.loader.transform_context = rows_of_epoch;
    shl_loader *loader = open_numbers(4, &s);
    while (rows_of_epoch[2] < 4)
        shl_sleep(0.001);
    OK(shl_loader_set_epoch(loader, 0, &error));
    expect(loader, 0, 0);
    OK(shl_loader_end_epoch(loader, NULL, &error));
    expect(loader, 1, 0);
    OK(shl_loader_set_epoch(loader, 2, &error));
    expect(loader, 2, 0);
    shl_loader_close(loader);
    ck_assert(rows_of_epoch[0] == 4 && rows_of_epoch[1] == 4 && rows_of_epoch[2] == 4);
}
END_TEST

static int derive(void *context, const shl_sample *sample, shl_error *failure) {
    int64_t *label = sample->data[0];
    uint64_t *extra = sample->data[2];
    if (sample->field_count != 3 || extra[0] ||
        sample->sizes[1] != numbers_of(sample->id).blob_size)
        return 1;
    *label = -*label;
    *extra = sample->seed;
    return 0;
}

START_TEST(a_transform_changes_rows_and_its_seed_follows_the_position) {
    shl_dataset *dataset = make_numbers("d", 7, 2000);
    uint64_t seeds[2][2][8];
    for (int rank_count = 1; rank_count <= 2; rank_count++)
        for (int rank = 0; rank < rank_count; rank++) {
            setup s;
            setup_init(&s, 8, 3 * (rank_count - 1));
            s.sampler.world = rank_count;
            s.sampler.rank = rank;
            s.loader.prefetch = 0;
            s.loader.fields = (const char *[]){"label", "blob"};
            s.loader.field_count = 2;
            s.loader.extra_fields =
                &(shl_field){sizeof(shl_field), "seed", SHL_FIELD_TENSOR, SHL_U64};
            s.loader.extra_field_count = 1;
            s.loader.transform = derive;
            shl_loader *loader = open_loader(dataset, &s);
            for (int epoch = 0; epoch < 2; epoch++) {
                const shl_batch *batch;
                int64_t labels[8];
                OK(shl_loader_next(loader, NULL, &batch, &error));
                ck_assert_ptr_null(shl_batch_field(batch, "x"));
                OK(shl_batch_copy(batch, batch->fields[0], NULL, labels, &error));
                ck_assert_int_eq(labels[0], -numbers_of(batch->ids[0]).label);
                uint64_t *to = &seeds[rank_count - 1][epoch][batch->position];
                OK(shl_batch_copy(batch, shl_batch_field(batch, "seed"), NULL, to, &error));
                OK(shl_batch_release(batch, NULL, &error));
                expect_end(loader);
            }
            shl_loader_close(loader);
        }
    ck_assert_mem_eq(seeds[0], seeds[1], sizeof seeds[0]);
    ck_assert(seeds[0][0][0] != seeds[0][0][1] && seeds[0][0][0] != seeds[0][1][0]);
    ck_assert_uint_eq(seeds[0][0][7], 0); /* padding is not transformed */
    shl_dataset_close(dataset);
}
END_TEST

static int fail_from_nine(void *context, const shl_sample *sample, shl_error *failure) {
    if (sample->id < 9)
        return 0;
    if (sample->id == 9)
        shl_sleep(0.01); /* so that later rows fail first */
    snprintf(failure->message, sizeof failure->message, "too large");
    return 3;
}

START_TEST(the_first_failure_arrives_in_its_turn_and_stays) {
    setup s;
    setup_init(&s, 4, _i);
    s.sampler.shuffle = SHL_SHUFFLE_NONE;
    s.loader.transform = fail_from_nine;
    shl_loader *loader = open_numbers(20, &s);
    expect(loader, 0, 0);
    expect(loader, 0, 4);
    const shl_batch *batch;
    const char *message = "sample 9 (number-9): the transform returned 3: too large";
    FAILS(shl_loader_next(loader, NULL, &batch, &error), SHL_ERR_CALLBACK, message);
    FAILS(shl_loader_next(loader, NULL, &batch, &error), SHL_ERR_CALLBACK, message);
    FAILS(shl_loader_end_epoch(loader, NULL, &error), SHL_ERR_CALLBACK, message);
    shl_loader_close(loader);
}
END_TEST

static void *consume(void *loader) {
    const shl_batch *batch;
    shl_status status;
    while ((status = shl_loader_next(loader, NULL, &batch, &error)) <= SHL_END)
        if (status == SHL_OK) {
            check_numbers(batch, NULL);
            shl_batch_release(batch, NULL, NULL);
        }
    return status == SHL_ERR_CANCELLED ? loader : NULL;
}

START_TEST(cancel_and_close_work_at_any_moment) {
    shl_dataset *dataset = make_numbers("d", 50, 2000);
    for (int trial = 0; trial < 100; trial++) {
        setup s;
        setup_init(&s, 8, trial % 4);
        shl_loader *loader = open_loader(dataset, &s);
        if (trial % 3) {
            pthread_t thread;
            void *result;
            pthread_create(&thread, NULL, consume, loader);
            shl_sleep(trial * 1e-4);
            shl_loader_cancel(loader);
            pthread_join(thread, &result);
            ck_assert_ptr_eq(result, loader);
        }
        shl_loader_close(loader);
    }
    shl_dataset_close(dataset);
}
END_TEST

static int dawdle(void *entered, const shl_sample *sample, shl_error *failure) {
    *(atomic_bool *)entered = true;
    shl_sleep(0.05);
    return 0;
}

/* Without workers the transform runs inside `next`, which shows that the thread is in there. */
START_TEST(close_waits_for_a_thread_inside_next) {
    atomic_bool entered = false;
    setup s;
    setup_init(&s, 10000, 0);
    s.loader.transform = dawdle;
    s.loader.transform_context = &entered;
    shl_loader *loader = open_numbers(200, &s);
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, consume, loader);
    while (!entered)
        shl_sleep(0.001);
    shl_loader_close(loader);
    pthread_join(thread, &result);
    ck_assert_ptr_nonnull(result);
}
END_TEST

START_TEST(wrong_options_are_named) {
    shl_dataset *dataset = make_numbers("d", 5, 2000);
    shl_loader *loader;
    setup s;
    setup_init(&s, 4, -2);
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_ARGUMENT, "-2 workers");
    setup_init(&s, UINT64_C(1) << 40, 1);
    s.loader.pin = SHL_PIN_OFF;
    s.loader.extra_fields =
        &(shl_field){sizeof(shl_field), "big", SHL_FIELD_TENSOR, SHL_U8, 1, {1 << 30}};
    s.loader.extra_field_count = 1;
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_MEMORY, "smaller batch");
    setup_init(&s, 4, 1);
    s.loader.fields = (const char *[]){"x", "x", "y"};
    s.loader.field_count = 2;
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_ARGUMENT, "two fields");
    s.loader.fields++;
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_ARGUMENT,
          "no field y; it has: x blob label");
    shl_image_options image;
    shl_image_options_init(&image, sizeof image, SHL_RECIPE_EVAL);
    setup_init(&s, 4, 1);
    s.loader.image = &image;
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_ARGUMENT, "holds pictures");
    s.loader.sampler = NULL;
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_ARGUMENT,
          "shl_sampler_options");
    ck_assert_ptr_null(loader);
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(invalid_rows_hold_the_label_to_ignore) {
    setup s;
    setup_init(&s, 4, 1);
    s.loader.label_fields = (const char *[]){"label", "x", "nothing"};
    s.loader.label_field_count = 2;
    shl_dataset *dataset = make_numbers("d", 3, 2000);
    shl_loader *loader = open_loader(dataset, &s);
    const shl_batch *batch;
    int64_t labels[4];
    uint32_t x[4][5];
    OK(shl_loader_next(loader, NULL, &batch, &error));
    OK(shl_batch_copy(batch, shl_batch_field(batch, "label"), NULL, labels, &error));
    OK(shl_batch_copy(batch, shl_batch_field(batch, "x"), NULL, x, &error));
    ck_assert(labels[2] == numbers_of(batch->ids[2]).label && labels[3] == -100);
    ck_assert(x[3][0] == UINT32_MAX && x[3][4] == UINT32_MAX);
    OK(shl_batch_release(batch, NULL, &error));
    shl_loader_close(loader);
    s.loader.label_field_count = 3;
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_ARGUMENT, "label nothing");
    s.loader.ignore_label = INT64_MAX;
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_ARGUMENT, "x cannot hold");
    shl_dataset_close(dataset);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, invalid_rows_hold_the_label_to_ignore);
    tcase_add_loop_test(tests, batches_follow_the_sampler, 0, 40);
    tcase_add_loop_test(tests, epochs_can_be_set_and_ended_in_every_way, 0, 4);
    tcase_add_loop_test(tests, lent_batches_stay_whatever_happens, 0, 3);
    tcase_add_test(tests, workers_run_ahead_across_epochs_and_their_work_is_kept);
    tcase_add_test(tests, a_transform_changes_rows_and_its_seed_follows_the_position);
    tcase_add_loop_test(tests, the_first_failure_arrives_in_its_turn_and_stays, 0, 5);
    tcase_add_test(tests, cancel_and_close_work_at_any_moment);
    tcase_add_test(tests, close_waits_for_a_thread_inside_next);
    tcase_add_test(tests, wrong_options_are_named);
}

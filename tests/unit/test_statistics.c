/* Statistics and events. A sleep lasts at least as long as it was asked to, so times are checked
 * against that and against each other, never against a speed. */
#include <math.h>

#include "loader/timing.h"
#include "noise.h"
#include "slow_fs.h"

static int sleep_a_little(void *context, const shl_sample *sample, shl_error *failure) {
    shl_sleep(0.001);
    return 0;
}

typedef struct seen {
    int fills, reads, nexts;
    double transform;
} seen;

static void count_event(void *context, const shl_event *e) {
    seen *s = context;
    CHECK(e->seconds >= 0 && e->start + e->seconds <= shl_now());
    s->fills += strcmp(e->name, "fill rows") == 0;
    s->reads += strcmp(e->name, "read ahead") == 0 && strcmp(e->thread, "fetcher") == 0;
    s->nexts += strcmp(e->name, "next") == 0 && strcmp(e->thread, "caller") == 0;
    s->transform += e->transform;
}

START_TEST(times_go_to_their_stages) {
    write_noise("d", 60, 20000, 1 << 30);
    slow_fs_set((slow_fs_settings){"/shard-", .read_ms = 2});
    setup s;
    seen events = {0};
    setup_init(&s, 4, _i % 2);
    s.loader.reads = _i / 2;
    s.loader.epochs = 1;
    s.loader.transform = sleep_a_little;
    s.loader.tracer = count_event;
    s.loader.tracer_context = &events;
    shl_loader *loader = open_noise("d", NULL, &s);
    take_noise_epoch(loader);
    shl_statistics t = *shl_loader_take_statistics(loader);
    ck_assert(t.steps == 15 && t.transform >= 0.06 && t.storage >= (_i / 2 ? 0.001 : 0.12));
    ck_assert(t.decode == 0 && t.decompress == 0 && t.copy == 0 && t.barrier == 0);
    ck_assert(t.storage + t.read + t.transform <= t.seconds && t.waiting <= t.seconds);
    ck_assert(t.wait_median <= t.wait_p95 && t.wait_p99 <= t.wait_longest);
    ck_assert(t.wait_longest > 0 && t.wait_longest <= t.waiting);
    ck_assert(shl_loader_take_statistics(loader)->transform == 0);
    shl_loader_close(loader);
    ck_assert(events.fills == 60 && events.nexts == 16 && (events.reads > 0) == _i / 2);
    ck_assert_double_eq_tol(events.transform, t.transform, 1e-9);
}
END_TEST

START_TEST(percentiles_are_within_five_percent) {
    shl_timing timing = {0};
    for (int i = 1; i <= 1000; i++) {
        timing.waited = i * 1e-4;
        shl_timing_add_step(&timing);
    }
    const shl_statistics *t = shl_timing_take(&timing);
    ck_assert_double_eq_tol(t->wait_median / 0.05, 1, 0.05);
    ck_assert_double_eq_tol(t->wait_p95 / 0.095, 1, 0.05);
    ck_assert_double_eq_tol(t->wait_p99 / 0.099, 1, 0.05);
    ck_assert_double_eq_tol(t->wait_longest, 0.1, 1e-12);
}
END_TEST

START_TEST(quick_shifts_are_sampled) {
    shl_work_interval interval = {0};
    shl_stopwatch watch;
    int timed = 0;
    for (int i = 0; i < 1600; i++) {
        shl_work_interval_begin(&interval, &watch);
        timed += watch.is_on;
        for (int k = 0; k < 64; k++)
            shl_stopwatch_switch(&watch, k % 2 ? SHL_READING : SHL_TRANSFORMING);
        shl_work_interval_end(&interval, &watch, false);
        CHECK(fabs(interval.shares[SHL_READING] + interval.shares[SHL_TRANSFORMING] - 1) < 1e-3);
    }
    ck_assert(timed >= 100 && timed < 400);
    interval = (shl_work_interval){.timed_seconds = 1e-5, .shares[SHL_DECODING] = 1, .to_skip = 9};
    shl_work_interval_begin(&interval, &watch);
    shl_sleep(0.01);
    shl_work_interval_end(&interval, &watch, true);
    ck_assert(interval.shares[SHL_READING] > 0.99 && interval.to_skip == 0);
}
END_TEST

static int hold_up(void *is_released, const shl_sample *sample, shl_error *failure) {
    while (!*(atomic_bool *)is_released)
        shl_sleep(0.001);
    return 0;
}

START_TEST(a_wait_can_be_left_and_taken_up_again) {
    write_noise("d", 60, 2000, 1 << 30);
    atomic_bool is_released = false;
    setup s;
    setup_init(&s, 4, 1);
    s.loader.transform = hold_up;
    s.loader.transform_context = &is_released;
    shl_loader *loader = open_noise("d", NULL, &s);
    const shl_batch *batch, *second;
    for (int i = 0; i < 3; i++)
        FAILS(shl_loader_next_within(loader, i * 0.01, NULL, &batch, &error), SHL_NOT_YET, "yet");
    FAILS(shl_loader_next_within(loader, NAN, NULL, &batch, &error), SHL_ERR_ARGUMENT, "seconds");
    is_released = true;
    OK(shl_loader_next_within(loader, 1e9, NULL, &batch, &error));
    OK(shl_loader_next(loader, NULL, &second, &error));
    ck_assert(batch->position == 0 && batch->lent == 1 && second->lent == 2);
    ck_assert(shl_loader_take_statistics(loader)->wait_longest >= 0.03);
    OK(shl_batch_release(batch, NULL, &error));
    OK(shl_batch_release(second, NULL, &error));
    shl_loader_close(loader);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, times_go_to_their_stages, 0, 4);
    tcase_add_test(tests, percentiles_are_within_five_percent);
    tcase_add_test(tests, quick_shifts_are_sampled);
    tcase_add_test(tests, a_wait_can_be_left_and_taken_up_again);
}

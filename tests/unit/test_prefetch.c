/* Reading ahead, and reading from a file system that is slow or fails. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "noise.h"
#include "slow_fs.h"

#define SLOW(...) slow_fs_set((slow_fs_settings){"/shard-", __VA_ARGS__})
#define STORAGE(...) (&(shl_storage_options){sizeof(shl_storage_options), __VA_ARGS__})

static void jump_about(shl_loader *loader, shl_random *random) {
    shl_state state;
    OK(shl_loader_save(loader, &state, &error));
    for (int turn = 0; turn < 6; turn++) {
        for (int steps = draw(random, 0, 12); steps > 0; steps--) {
            shl_status status = take_noise(loader, &(shl_traffic){0});
            ck_assert_msg(status == SHL_OK || status == SHL_END, "%s", error.message);
        }
        int move = draw(random, 0, 3);
        OK(move == 0   ? shl_loader_save(loader, &state, &error)
           : move == 1 ? shl_loader_restore(loader, &state, sizeof state, &error)
           : move == 2 ? shl_loader_end_epoch(loader, &(shl_tally){0}, &error)
                       : shl_loader_set_epoch(loader, (uint64_t)draw(random, 0, 3), &error));
    }
}

START_TEST(batches_are_right_under_any_settings) {
    shl_random random = {(uint64_t)_i};
    write_noise("d", (uint64_t)draw(&random, 40, 200), (uint64_t)draw(&random, 2, 9000), 100000);
    setup s;
    setup_init(&s, (uint64_t)draw(&random, 1, 30), _i % 4);
    s.sampler.world = draw(&random, 1, 3);
    s.sampler.rank = draw(&random, 0, s.sampler.world - 1);
    s.sampler.tail = (shl_tail)draw(&random, 0, 1);
    s.sampler.shuffle = (shl_shuffle)draw(&random, 0, 3);
    s.sampler.block = s.sampler.shuffle == SHL_SHUFFLE_BLOCK ? (uint64_t)draw(&random, 0, 5) : 0;
    s.loader.reads = draw(&random, SHL_AUTO, 6);
    s.loader.read_ahead = (int64_t[]){SHL_AUTO, 0, 9000, 70000, 500000}[draw(&random, 0, 4)];
    s.loader.epochs = (uint64_t)draw(&random, 0, 2);
    s.loader.memory_cache = draw(&random, 0, 3) ? 0 : (uint64_t)draw(&random, 1, 900000);
    SLOW(.read_ms = 0.1 * draw(&random, 0, 1));
    int descriptors = open_descriptors();
    shl_loader *loader = open_noise(
        "d", STORAGE(draw(&random, 0, 2) ? NULL : "cache", .direct = draw(&random, 0, 1)), &s);
    jump_about(loader, &random);
    take_noise_epoch(loader);
    take_noise_epoch(loader);
    shl_loader_close(loader);
    ck_assert_int_eq(open_descriptors(), descriptors);
}
END_TEST

static uint64_t bytes_of(const char *path) {
    shl_dataset *dataset;
    OK(shl_dataset_open(path, &dataset, &error));
    uint64_t bytes = shl_dataset_get_info(dataset)->bytes;
    shl_dataset_close(dataset);
    return bytes;
}

/* One epoch on one worker. What it reports is what the file system has seen. */
static shl_traffic run_once(setup *s, const shl_storage_options *storage) {
    s->loader.epochs = 1;
    uint64_t bytes = slow_fs_count.bytes;
    shl_loader *loader = open_noise("d", storage, s);
    shl_traffic traffic = take_noise_epoch(loader);
    shl_loader_close(loader);
    ck_assert(slow_fs_count.faults || traffic.bytes == slow_fs_count.bytes - bytes);
    return traffic;
}

START_TEST(slow_reads_are_made_together_unless_told_otherwise) {
    write_noise("d", 3000, 20000, 5000000);
    setup s;
    setup_init(&s, 8, 1);
    s.sampler.world = 16;
    s.sampler.global_batch = 64;
    s.loader.reads = (int[]){SHL_AUTO, 0, 3}[_i];
    SLOW(.read_ms = _i ? 1 : 20);
    shl_traffic traffic = run_once(&s, NULL);
    ck_assert(traffic.reads == slow_fs_count.reads && traffic.opens == slow_fs_count.opens);
    ck_assert_uint_le(traffic.opens, 10);
    ck_assert_uint_ge(slow_fs_count.most_in_flight, ((uint64_t[]){16, 1, 2})[_i]);
    ck_assert_uint_le(slow_fs_count.most_in_flight, ((uint64_t[]){33, 1, 3})[_i]);
}
END_TEST

START_TEST(reading_ahead_keeps_to_its_budget) {
    write_noise("d", 1000, 20000, 5000000);
    setup s;
    setup_init(&s, 1, 1);
    s.sampler.shuffle = SHL_SHUFFLE_NONE;
    s.loader.prefetch = 1;
    s.loader.reads = 4;
    s.loader.read_ahead = 3000000;
    SLOW();
    shl_loader *loader = open_noise("d", NULL, &s);
    for (uint64_t step = 1; step < 300; step++) {
        CHECK(take_noise(loader, &(shl_traffic){0}) == SHL_OK);
        CHECK(slow_fs_count.bytes <= 3100000 + 20000 * step);
    }
    while (slow_fs_count.bytes < 350 * 15000) /* far beyond the one batch */
        shl_sleep(0.001);
    shl_loader_close(loader);
}
END_TEST

START_TEST(blocks_are_read_whole_and_once) {
    write_noise("d", 6000, 8000, 9000000);
    uint64_t bytes = bytes_of("d");
    setup s;
    setup_init(&s, (uint64_t[]){96, 100, 256}[_i], 1);
    s.sampler.shuffle = SHL_SHUFFLE_BLOCK;
    s.sampler.block = 128;
    s.sampler.world = 4;
    SLOW();
    for (; s.sampler.rank < 4; s.sampler.rank++)
        run_once(&s, NULL);
    ck_assert_uint_le(slow_fs_count.bytes, bytes + bytes / 10);
    ck_assert_uint_ge(slow_fs_count.bytes / slow_fs_count.reads, 50 * 6000);
}
END_TEST

START_TEST(shards_open_when_they_are_needed) {
    write_noise("d", 400, 2000, 10000);
    setup s;
    setup_init(&s, 2, 0);
    s.loader.reads = 0;
    SLOW();
    shl_loader *loader = open_noise("d", NULL, &s);
    ck_assert_uint_eq(slow_fs_count.opens, 0);
    OK(take_noise(loader, &(shl_traffic){0}));
    ck_assert(slow_fs_count.opens <= 2 && slow_fs_count.reads == slow_fs_count.opens + 2);
    shl_loader_close(loader);
}
END_TEST

START_TEST(many_reads_fit_few_descriptors) {
    write_noise("d", 400, 2000, 4000);
    uint64_t limit = (uint64_t)open_descriptors() + 24;
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, limit}), 0);
    setup s;
    setup_init(&s, 16, 2);
    s.loader.reads = 64;
    SLOW(.read_ms = 1);
    run_once(&s, NULL);
}
END_TEST

START_TEST(passing_faults_are_got_over) {
    const int fault = (int[]){EINTR, SHORT_READ, EIO, ESTALE, EAGAIN}[_i % 5];
    write_noise("d", 300, 20000, 200000);
    setup s;
    setup_init(&s, 4, 2);
    s.loader.reads = _i / 5 % 2 * 4;
    SLOW(.fault = fault, .every_read = 13, .every_open = fault > 0 ? 11 : 0);
    shl_traffic traffic = run_once(&s, STORAGE(.direct = _i / 10, .retries = 7));
    ck_assert_uint_gt(slow_fs_count.faults, 3);
    ck_assert(fault == SHORT_READ || traffic.retries > 0);
}
END_TEST

START_TEST(a_lasting_fault_is_named_after_so_many_tries) {
    write_noise("d", 30, 20000, 200000);
    setup s;
    setup_init(&s, 1, 0);
    s.loader.reads = _i % 2 * 4;
    int fault = (int[]){EIO, EACCES, EINTR}[_i / 2];
    SLOW(.fault = fault, .every_read = 1);
    shl_loader *loader = open_noise("d", STORAGE(.retries = 2), &s);
    FAILS(take_noise(loader, &(shl_traffic){0}), SHL_ERR_IO, strerror(fault));
    ck_assert(strstr(error.message, "d/shard-") && strstr(error.message, "sample"));
    shl_loader_close(loader);
    ck_assert(fault != EIO || slow_fs_count.opens >= 3);
    ck_assert(fault == EINTR || slow_fs_count.faults <= (_i % 2 ? 100 : 10));
}
END_TEST

START_TEST(fetchers_do_not_each_wait_for_an_index_that_cannot_be_read) {
    write_noise("d", 300, 2000, 1 << 30);
    setup s;
    setup_init(&s, 4, 1);
    s.loader.reads = 32;
    SLOW(.fault = EIO, .every_read = 1);
    shl_loader *loader = open_noise("d", STORAGE(.retries = 3), &s);
    FAILS(take_noise(loader, &(shl_traffic){0}), SHL_ERR_IO, "shard-00000.h5");
    shl_loader_close(loader);
    ck_assert_uint_lt(slow_fs_count.faults, 4 * 32);
}
END_TEST

START_TEST(closing_ends_retries_and_planning) {
    write_noise("d", 1000, 2000, 3000);
    setup s;
    setup_init(&s, 4, 1);
    s.sampler.shuffle = SHL_SHUFFLE_BLOCK;
    s.loader.reads = _i == 0 ? 0 : 2;
    SLOW(.open_ms = 50, .fault = EIO, .every_read = _i < 2);
    shl_loader *loader = open_noise("d", STORAGE(.retries = INT32_MAX), &s);
    OK(shl_loader_set_epoch(loader, 0, &error));
    while (slow_fs_count.opens < 3)
        shl_sleep(0.001);
    shl_loader_close(loader);
    ck_assert_uint_lt(slow_fs_count.opens, 200);
}
END_TEST

START_TEST(direct_reads_fall_back_where_they_are_refused) {
    write_noise("d", 100, 20000, 200000);
    setup s;
    setup_init(&s, 4, 2);
    s.loader.reads = _i % 2 * 4;
    SLOW(.refuses_direct = _i / 2);
    ck_assert_uint_eq(run_once(&s, STORAGE(.direct = 1)).retries, 0);
    ck_assert_uint_eq(slow_fs_count.direct_reads, _i / 2 ? 0 : slow_fs_count.reads);
    ck_assert(_i / 2 || slow_fs_count.faults == 0);
}
END_TEST

START_TEST(a_shard_that_is_cut_in_mid_run_is_named) {
    write_noise("d", 300, 20000, 1 << 30);
    setup s;
    setup_init(&s, 4, 2);
    s.loader.reads = 4;
    s.loader.read_ahead = 200000;
    shl_loader *loader = open_noise("d", STORAGE(.direct = _i), &s);
    OK(take_noise(loader, &(shl_traffic){0}));
    ck_assert_int_eq(truncate("d/shard-00000.h5", 1000000), 0);
    while (take_noise(loader, &(shl_traffic){0}) == SHL_OK)
        continue;
    ck_assert_msg(error.status == SHL_ERR_DATA && strstr(error.message, "d/shard-00000.h5: sample"),
                  "%s", error.message);
    shl_loader_close(loader);
}
END_TEST

START_TEST(memory_serves_later_epochs_as_far_as_it_reaches) {
    write_noise("d", 200, 20000, 500000);
    setup s;
    setup_init(&s, 8, _i % 3);
    s.loader.memory_cache = _i / 3 ? 1500000 : UINT64_MAX;
    s.loader.reads = _i % 2 * 4;
    shl_loader *loader = open_noise("d", NULL, &s);
    take_noise_epoch(loader);
    shl_traffic traffic = take_noise_epoch(loader);
    ck_assert(_i / 3 ? traffic.memory_hits >= 80 && traffic.memory_hits <= 110
                     : traffic.memory_hits == 200 && traffic.bytes == 0);
    shl_loader_close(loader);
}
END_TEST

START_TEST(wrong_options_are_named) {
    shl_dataset *dataset = make_numbers("d", 10, 2000);
    shl_loader *loader;
    FAILS(shl_dataset_set_storage(dataset, STORAGE(.retries = -1), &error), SHL_ERR_ARGUMENT,
          "retries");
    FAILS(shl_dataset_set_storage(dataset, STORAGE("d/shard-00000.h5/x"), &error), SHL_ERR_IO,
          "d/shard-00000.h5");
    setup s;
    setup_init(&s, 2, 1);
    s.loader.reads = -2;
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_ARGUMENT, "in flight");
    s.loader.reads = 1;
    s.loader.read_ahead = INT64_MAX;
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_MEMORY, "read ahead");
    s.loader.read_ahead = 0;
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    FAILS(shl_dataset_set_storage(dataset, STORAGE(), &error), SHL_ERR_ARGUMENT, "before");
    shl_loader_close(loader);
    shl_dataset_close(dataset);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, batches_are_right_under_any_settings, 0, 48);
    tcase_add_loop_test(tests, slow_reads_are_made_together_unless_told_otherwise, 0, 3);
    tcase_add_test(tests, reading_ahead_keeps_to_its_budget);
    tcase_add_loop_test(tests, blocks_are_read_whole_and_once, 0, 3);
    tcase_add_test(tests, shards_open_when_they_are_needed);
    tcase_add_test(tests, many_reads_fit_few_descriptors);
    tcase_add_loop_test(tests, passing_faults_are_got_over, 0, 20);
    tcase_add_loop_test(tests, a_lasting_fault_is_named_after_so_many_tries, 0, 6);
    tcase_add_test(tests, fetchers_do_not_each_wait_for_an_index_that_cannot_be_read);
    tcase_add_loop_test(tests, closing_ends_retries_and_planning, 0, 3);
    tcase_add_loop_test(tests, direct_reads_fall_back_where_they_are_refused, 0, 6);
    tcase_add_loop_test(tests, a_shard_that_is_cut_in_mid_run_is_named, 0, 2);
    tcase_add_loop_test(tests, memory_serves_later_epochs_as_far_as_it_reaches, 0, 6);
    tcase_add_test(tests, wrong_options_are_named);
}

/* The cache folder. Every batch is checked, so these mostly ask where its bytes came from. */
#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "dataset/packed/manifest.h"
#include "noise.h"
#include "slow_fs.h"

enum {
    SAMPLES = 300,
    BYTES = SAMPLES * 15000 /* about */
};

static shl_loader *open_cached(const char *path, uint64_t limit, int reads, uint64_t seed) {
    setup s;
    setup_init(&s, 8, 2);
    s.sampler.seed = seed;
    s.loader.reads = reads;
    s.loader.read_ahead = 1000000;
    return open_noise(path, &(shl_storage_options){sizeof(shl_storage_options), "cache", limit},
                      &s);
}

static shl_traffic run(const char *path, uint64_t limit) {
    shl_loader *loader = open_cached(path, limit, 0, 0);
    shl_traffic traffic = take_noise_epoch(loader);
    shl_loader_close(loader);
    return traffic;
}

/* Their sum; and the path of the last one with this ending. */
static uint64_t cached_bytes(const char *ending, shl_path *last) {
    shl_listing files;
    OK(shl_folder_list("cache", &files, &error));
    uint64_t sum = 0;
    for (int i = 0; i < files.count; i++) {
        shl_path path;
        struct stat about;
        OK(shl_path_format(&path, &error, "cache/%s", files.entries[i]->d_name));
        CHECK(stat(path.text, &about) == 0);
        if (strstr(path.text, ending)) {
            sum += (uint64_t)about.st_size;
            *last = path;
        }
    }
    shl_listing_free(&files);
    return sum;
}

START_TEST(later_epochs_and_jobs_leave_the_source_alone) {
    write_noise("d", SAMPLES, 20000, 500000);
    slow_fs_set((slow_fs_settings){"/shard-"});
    shl_loader *loader = open_cached("d", 0, 4 * _i, 0);
    ck_assert_uint_gt(take_noise_epoch(loader).bytes, BYTES * 0.9);
    slow_fs_count.reads = slow_fs_count.opens = 0;
    ck_assert_uint_gt(take_noise_epoch(loader).cache_bytes, BYTES * 0.9);
    shl_loader_close(loader);
    ck_assert_uint_eq(run("d", 0).bytes, 0);
    ck_assert(slow_fs_count.reads == 0 && slow_fs_count.opens == 0);
}
END_TEST

START_TEST(it_keeps_to_its_limit_and_serves_that_share) {
    write_noise("d", SAMPLES, 20000, 500000);
    run("d", BYTES / 2);
    shl_traffic traffic = run("d", BYTES / 2);
    ck_assert_double_eq_tol((double)traffic.cache_bytes / (traffic.cache_bytes + traffic.bytes),
                            0.45, 0.1);
    ck_assert_uint_le(cached_bytes(".", &(shl_path){0}), BYTES / 2);
}
END_TEST

START_TEST(a_long_read_takes_a_long_run_from_it) {
    write_noise("d", SAMPLES, 20000, 1 << 30);
    setup s;
    setup_init(&s, 8, 1);
    s.loader.epochs = 1;
    s.sampler.shuffle = SHL_SHUFFLE_BLOCK;
    uint64_t middle[SAMPLES / 2];
    for (uint64_t i = 0; i < SAMPLES / 2; i++)
        middle[i] = SAMPLES / 4 + i;
    for (int whole = 0; whole < 2; whole++) {
        s.sampler.subset = whole ? NULL : middle;
        s.sampler.subset_count = whole ? 0 : SAMPLES / 2;
        shl_loader *loader =
            open_noise("d", &(shl_storage_options){sizeof(shl_storage_options), "cache"}, &s);
        ck_assert_uint_lt(take_noise_epoch(loader).bytes, BYTES * 0.6);
        shl_loader_close(loader);
    }
}
END_TEST

START_TEST(only_a_dataset_that_nobody_uses_makes_room) {
    write_noise("d", SAMPLES, 20000, 500000);
    write_noise("e", SAMPLES, 20002, 500000);
    const uint64_t limit = BYTES * 1.3;
    shl_loader *user = open_cached("d", limit, 0, 0);
    take_noise_epoch(user);
    run("e", limit);
    ck_assert_uint_gt(run("e", limit).bytes, BYTES / 2);
    ck_assert_uint_eq(take_noise_epoch(user).bytes, 0);
    shl_loader_close(user);
    run("e", limit);
    ck_assert_uint_eq(run("e", limit).bytes, 0);
    ck_assert_uint_le(cached_bytes(".", &(shl_path){0}), limit);
}
END_TEST

START_TEST(damage_to_it_is_repaired) {
    shl_random random = {(uint64_t)_i};
    write_noise("d", SAMPLES, 20000, 500000);
    run("d", 20 * BYTES);
    shl_path path;
    int size = (int)cached_bytes(_i % 2 ? ".pages" : ".table", &path);
    for (int i = 0; i < 50; i++)
        flip_bit(path.text, (uint64_t)draw(&random, 0, size - 1));
    if (_i / 2 > 0)
        CHECK((_i / 2 == 1 ? truncate(path.text, size / 2) : unlink(path.text)) == 0);
    ck_assert_uint_gt(run("d", 20 * BYTES).bytes, 0);
    run("d", 20 * BYTES); /* new pages may have taken the places of lost ones */
    ck_assert_uint_eq(run("d", 20 * BYTES).bytes, 0);
}
END_TEST

START_TEST(it_follows_a_source_that_is_replaced_or_mended) {
    write_noise("d", SAMPLES, 20002, 1 << 30);
    run("d", 0);
    write_noise("d", SAMPLES, 20000, 1 << 30);
    shl_path shard;
    OK(shl_shard_path(&shard, "d", 1, 0, &error));
    flip_bit(shard.text, BYTES / 2);
    shl_loader *loader = open_cached("d", 0, 4 * _i, 0);
    while (take_noise(loader, &(shl_traffic){0}) == SHL_OK)
        continue;
    ck_assert_msg(strstr(error.message, "checksum mismatch"), "%s", error.message);
    shl_loader_close(loader);
    flip_bit(shard.text, BYTES / 2);
    ck_assert_uint_gt(run("d", 0).bytes, 0);
    ck_assert_uint_eq(run("d", 0).bytes, 0);
}
END_TEST

START_TEST(a_full_disk_or_a_limit_on_files_is_harmless) {
    write_noise("d", SAMPLES, 20000, 500000);
    if (_i < 2)
        slow_fs_set((slow_fs_settings){"/cache/", .room = _i ? 1000000 : 1});
    else
        CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000000, 1000000}) == 0);
    run("d", 20 * BYTES);
    shl_traffic traffic = run("d", 20 * BYTES);
    ck_assert(traffic.bytes > BYTES / 2 && (traffic.cache_bytes > 0) == (_i > 0));
}
END_TEST

static pid_t start_job(uint64_t seed) {
    pid_t child = fork();
    if (child == 0) {
        shl_loader *loader = open_cached("d", 20 * BYTES, seed % 2 ? 4 : 0, seed);
        take_noise_epoch(loader);
        shl_loader_close(loader);
        _exit(0);
    }
    return child;
}

START_TEST(jobs_share_it_while_others_are_killed) {
    write_noise("d", SAMPLES, 20000, 500000);
    slow_fs_set((slow_fs_settings){"/shard-", .read_ms = 1});
    shl_random random = {(uint64_t)_i};
    pid_t survivors[] = {start_job(100), start_job(101)};
    for (uint64_t i = 0; i < 12; i++) {
        pid_t victim = start_job(i);
        shl_sleep(draw(&random, 0, 150) / 1e4);
        kill(victim, SIGKILL);
        waitpid(victim, NULL, 0);
    }
    for (int i = 0, status; i < 2; i++)
        ck_assert(waitpid(survivors[i], &status, 0) > 0 && status == 0);
    run("d", 20 * BYTES); /* a killed job may have left half an entry */
    ck_assert_uint_eq(run("d", 20 * BYTES).bytes, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, later_epochs_and_jobs_leave_the_source_alone, 0, 2);
    tcase_add_test(tests, it_keeps_to_its_limit_and_serves_that_share);
    tcase_add_test(tests, a_long_read_takes_a_long_run_from_it);
    tcase_add_test(tests, only_a_dataset_that_nobody_uses_makes_room);
    tcase_add_loop_test(tests, damage_to_it_is_repaired, 0, 6);
    tcase_add_loop_test(tests, it_follows_a_source_that_is_replaced_or_mended, 0, 2);
    tcase_add_loop_test(tests, a_full_disk_or_a_limit_on_files_is_harmless, 0, 3);
    tcase_add_loop_test(tests, jobs_share_it_while_others_are_killed, 0, 3);
}

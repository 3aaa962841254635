/* The shared cache, among ranks that do not keep in step. */
#include <stdio.h>

#include "base/clock.h"
#include "ranks.h"
#include "ranks/group.h"

enum {
    SAMPLES = 3000,
    BATCH = 60,
    STEPS = SAMPLES / BATCH
};

typedef struct job {
    shl_group *group;
    shl_dataset *dataset;
    shl_loader *loader;
    setup options;
    char shard[64];
} job;

static void prepare(job *j, int workers, double wait) {
    j->group = open_group(MPI_COMM_WORLD, 60, NULL);
    static int count;
    char path[32];
    snprintf(path, sizeof path, "%d", count++);
    shl_writer_options writing = numbers_options(50000);
    shl_writer *writer;
    OK(shl_group_open_writer(j->group, path, &writing, &writer, &error));
    append_numbers(writer, 0, rank ? 0 : SAMPLES);
    OK(shl_group_commit(j->group, writer, &error));
    shl_writer_close(writer);
    OK(shl_group_open_dataset(j->group, path, &j->dataset, &error));
    snprintf(j->shard, sizeof j->shard, "%s/shard-00001.h5", path);
    setup_init(&j->options, BATCH, workers);
    uint64_t share = shl_dataset_get_info(j->dataset)->bytes / (uint64_t)world;
    j->options.loader.shared_cache = share * 14 / 10;
    j->options.loader.shared_cache_wait = wait;
}

static shl_status open_loader(job *j) {
    return shl_group_open_loader(j->group, j->dataset, &j->options.loader, &j->loader, &error);
}

static void finish(job *j) {
    shl_loader_close(j->loader);
    shl_dataset_close(j->dataset);
    shl_group_close(j->group);
}

static void take_epoch(job *j) {
    take_steps(j->loader, NULL, STEPS, NULL);
    OK(shl_group_end_epoch(j->group, j->loader, NULL, &error));
}

/* Also without workers, and without reading ahead. */
START_TEST(a_later_loader_reads_nothing_from_the_source) {
    job j;
    prepare(&j, _i % 2 * 2, 60);
    j.options.loader.reads = _i / 2 ? 0 : SHL_AUTO;
    OK(open_loader(&j));
    int level;
    MPI_Query_thread(&level);
    ck_assert(shl_loader_get_info(j.loader)->shared_cache_thread ==
              (world > 1 && level == MPI_THREAD_MULTIPLE));
    take_epoch(&j);
    take_epoch(&j);
    shl_loader_close(j.loader);
    j.options.loader.shared_cache = 0;
    OK(open_loader(&j));
    take_epoch(&j);
    const shl_traffic *t = shl_loader_get_traffic(j.loader);
    ck_assert(t->bytes == 0 && t->shared_late_bytes == 0 && t->shared_node_bytes > 0 &&
              t->shared_remote_bytes == 0);
    ck_assert((t->shared_answers > 0) == (world > 1));
    finish(&j);
}
END_TEST

/* All but the last wait in a collective of their own, until that has had two epochs. */
START_TEST(ranks_that_are_elsewhere_hold_nobody_up) {
    job j;
    prepare(&j, _i * 2, 0.2);
    OK(open_loader(&j));
    MPI_Barrier(MPI_COMM_WORLD); /* a rank that is still opening answers */
    for (int epoch = 0; rank == world - 1 && epoch < 2; epoch++) {
        OK(shl_loader_set_epoch(j.loader, 5 + (uint64_t)epoch, &error));
        take_steps(j.loader, NULL, STEPS, NULL);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    bool is_left_alone =
        rank == world - 1 && rank && !shl_loader_get_info(j.loader)->shared_cache_thread;
    ck_assert(!is_left_alone || shl_loader_get_traffic(j.loader)->shared_late_bytes > 0);
    OK(shl_loader_set_epoch(j.loader, 9, &error));
    take_epoch(&j);
    finish(&j);
}
END_TEST

START_TEST(a_caller_that_only_looks_for_its_batch_gets_it) {
    job j;
    prepare(&j, 1, 0.1);
    OK(open_loader(&j));
    OK(shl_loader_set_epoch(j.loader, 5, &error));
    const shl_batch *batch = NULL;
    for (int tries = 0; rank == 0 && !batch && tries < 2000; tries++, shl_sleep(0.01))
        shl_loader_next_within(j.loader, 0, NULL, &batch, &error);
    if (rank == 0)
        OK(shl_batch_release(batch, NULL, &error));
    MPI_Barrier(MPI_COMM_WORLD);
    finish(&j);
}
END_TEST

START_TEST(a_file_that_was_unreadable_is_kept_once_it_is_back) {
    job j;
    prepare(&j, 1, 60);
    shl_storage_options storage = {sizeof storage};
    OK(shl_dataset_set_storage(j.dataset, &storage, &error));
    CHECK(rank || rename(j.shard, "away") == 0);
    OK(open_loader(&j));
    shl_status status = SHL_OK;
    for (const shl_batch *batch;
         (status = shl_loader_next(j.loader, NULL, &batch, &error)) == SHL_OK;)
        OK(shl_batch_release(batch, NULL, &error));
    ck_assert_int_eq(shl_group_agree(j.group, status, "fail", &error), SHL_ERR_IO);
    shl_loader_close(j.loader);
    CHECK(rank || rename("away", j.shard) == 0);
    uint64_t read = 1;
    for (int tries = 0; read && tries < 100; tries++) {
        OK(open_loader(&j));
        take_epoch(&j);
        read = shl_loader_get_traffic(j.loader)->bytes;
        shl_loader_close(j.loader);
        OK(shl_group_sum(j.group, &read, 1, "count", &error));
        shl_sleep(read ? 0.3 : 0);
    }
    ck_assert_uint_eq(read, 0);
    j.loader = NULL;
    finish(&j);
}
END_TEST

/* The others close their groups first, or else their datasets. */
START_TEST(a_rank_goes_on_after_the_others_have_finished) {
    job j;
    prepare(&j, 2, 60);
    OK(open_loader(&j));
    if (rank == 0) {
        shl_sleep(0.1);
        OK(shl_loader_set_epoch(j.loader, 3, &error));
        take_steps(j.loader, NULL, STEPS, NULL);
        ck_assert(_i || shl_loader_get_traffic(j.loader)->shared_late_bytes == 0);
    }
    if (_i) {
        finish(&j);
        return;
    }
    shl_group_close(j.group);
    j.group = NULL;
    OK(shl_loader_set_epoch(j.loader, 4, &error));
    take_steps(j.loader, NULL, STEPS, NULL);
    finish(&j);
}
END_TEST

START_TEST(mistakes_fail_on_all_ranks_and_leave_no_cache) {
    job j;
    prepare(&j, 1, 0);
    FAILS(open_loader(&j), SHL_ERR_ARGUMENT, "more than 0 seconds");
    j.options.loader.shared_cache_wait = 60;
    j.options.loader.prefetch = rank == world - 1 ? -5 : 2;
    FAILS(open_loader(&j), SHL_ERR_ARGUMENT, "a prefetch of -5");
    j.options.loader.prefetch = 2;
    j.options.loader.shared_cache = (uint64_t)rank;
    if (world > 1) {
        FAILS(open_loader(&j), SHL_ERR_MISMATCH, "the shared cache's bytes");
        j.options.loader.shared_cache = 1 << 20;
        j.options.sampler.world = world;
        FAILS(shl_loader_open(j.dataset, &j.options.loader, &j.loader, &error), SHL_ERR_ARGUMENT,
              "only over MPI");
    }
    j.options.loader.shared_cache = 0;
    OK(open_loader(&j));
    shl_loader *first = j.loader;
    ck_assert_uint_eq(shl_loader_get_info(first)->shared_cache, 0);
    j.options.loader.shared_cache = 1 << 20;
    FAILS(open_loader(&j), SHL_ERR_ARGUMENT, "in use already");
    shl_loader_close(first);
    OK(open_loader(&j));
    take_epoch(&j);
    finish(&j);
}
END_TEST

START_TEST(mpi_may_end_before_anything_is_closed) {
    static job j;
    prepare(&j, 1, 60);
    OK(open_loader(&j));
    take_epoch(&j);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_later_loader_reads_nothing_from_the_source, 0, 4);
    tcase_add_loop_test(tests, ranks_that_are_elsewhere_hold_nobody_up, 0, 2);
    tcase_add_loop_test(tests, a_rank_goes_on_after_the_others_have_finished, 0, 2);
    tcase_add_test(tests, a_caller_that_only_looks_for_its_batch_gets_it);
    tcase_add_test(tests, a_file_that_was_unreadable_is_kept_once_it_is_back);
    tcase_add_test(tests, mistakes_fail_on_all_ranks_and_leave_no_cache);
    tcase_add_test(tests, mpi_may_end_before_anything_is_closed);
}

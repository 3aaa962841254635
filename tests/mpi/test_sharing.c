/* The shared cache, among ranks that do not keep in step. */
#include "base/clock.h"
#include "ranks.h"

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
} job;

static void prepare(job *j, int workers, double wait) {
    j->group = open_group(MPI_COMM_WORLD, 60, NULL);
    shl_writer_options writing = numbers_options(50000);
    writing.overwrite = 1;
    shl_writer *writer;
    OK(shl_group_open_writer(j->group, "d", &writing, &writer, &error));
    append_numbers(writer, 0, rank ? 0 : SAMPLES);
    OK(shl_group_commit(j->group, writer, &error));
    shl_writer_close(writer);
    OK(shl_group_open_dataset(j->group, "d", &j->dataset, &error));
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
    ck_assert(t->bytes == 0 && t->late_bytes == 0 && t->node_bytes > 0 && t->remote_bytes == 0);
    ck_assert((t->answers > 0) == (world > 1));
    finish(&j);
}
END_TEST

/* All but the last wait in a collective of their own, until that has had two epochs. */
START_TEST(ranks_that_are_elsewhere_hold_nobody_up) {
    job j;
    prepare(&j, _i * 2, 0.2);
    OK(open_loader(&j));
    for (int epoch = 0; rank == world - 1 && epoch < 2; epoch++) {
        OK(shl_loader_set_epoch(j.loader, 5 + (uint64_t)epoch, &error));
        take_steps(j.loader, NULL, STEPS, NULL);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    bool is_left_alone =
        rank == world - 1 && rank && !shl_loader_get_info(j.loader)->shared_cache_thread;
    ck_assert(!is_left_alone || shl_loader_get_traffic(j.loader)->late_bytes > 0);
    OK(shl_loader_set_epoch(j.loader, 9, &error));
    take_epoch(&j);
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
        ck_assert(_i || shl_loader_get_traffic(j.loader)->late_bytes == 0);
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
    tcase_add_test(tests, mistakes_fail_on_all_ranks_and_leave_no_cache);
    tcase_add_test(tests, mpi_may_end_before_anything_is_closed);
}

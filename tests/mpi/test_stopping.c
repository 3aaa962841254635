/* Stopping together, and going on with other ranks. */
#include <signal.h>

#include "base/clock.h"
#include "ranks.h"

typedef struct job {
    shl_group *group;
    shl_dataset *dataset;
    shl_loader *loader;
} job;

static job start(MPI_Comm comm, uint64_t batch) {
    job j;
    OK(shl_group_open(comm, &(shl_group_options){sizeof(shl_group_options), 30}, &j.group, &error));
    OK(shl_group_open_dataset(j.group, "d", &j.dataset, &error));
    setup s;
    setup_init(&s, batch, 1);
    OK(shl_group_open_loader(j.group, j.dataset, &s.loader, &j.loader, &error));
    return j;
}

static void finish(job j) {
    shl_loader_close(j.loader);
    shl_dataset_close(j.dataset);
    shl_group_close(j.group);
}

static void write_numbers(void) {
    shl_group *group = open_group(MPI_COMM_WORLD, 30, NULL);
    shl_dataset_close(share_numbers(group, "d", 100));
    shl_group_close(group);
}

static volatile sig_atomic_t hosts_calls;

static void hosts_handler(int number) {
    hosts_calls++;
}

static struct sigaction displaced;

static void passing_handler(int number, siginfo_t *info, void *context) {
    hosts_calls++;
    displaced.sa_sigaction(number, info, context);
}

START_TEST(a_later_handler_outlasts_the_group) {
    struct sigaction hosts = {.sa_sigaction = passing_handler, .sa_flags = SA_SIGINFO};
    hosts_calls = 0;
    signal(SIGTERM, hosts_handler);
    for (int round = 0; round < 2; round++) {
        shl_group *group = open_group(MPI_COMM_WORLD, 30, NULL);
        OK(shl_group_watch_signals(group, NULL, 0, &error));
        if (round == 0)
            sigaction(SIGTERM, &hosts, &displaced);
        raise(SIGTERM);
        shl_group_close(group);
        raise(SIGTERM);
        ck_assert_int_eq(hosts_calls, 4 * (round + 1));
    }
    struct sigaction now;
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = SIG_DFL}, &now);
    ck_assert(now.sa_sigaction == passing_handler);
    hosts_calls = 0;
}
END_TEST

START_TEST(one_rank_stops_all_and_fewer_go_on) {
    write_numbers();
    int seen[100] = {0}, steps = 0;
    hosts_calls = 0;
    signal(SIGUSR1, hosts_handler);
    job j = start(MPI_COMM_WORLD, 5);
    OK(shl_group_watch_signals(j.group, NULL, 0, &error));
    FAILS(shl_group_watch_signals(j.group, NULL, 0, &error), SHL_ERR_ARGUMENT, "already");
    int lag = shl_group_get_info(j.group)->stop_lag;
    const shl_step_verdict *verdict;
    do {
        take_steps(j.loader, NULL, 1, seen);
        if (++steps == 3 && rank == world - 1)
            _i ? (void)raise(SIGUSR1) : shl_group_request_stop(j.group);
        MPI_Barrier(MPI_COMM_WORLD); /* the trainer's own */
        OK(shl_group_end_step(j.group, j.loader, &verdict, &error));
        CHECK(steps > lag ? verdict->confirmed_steps == (uint64_t)(steps - lag)
                          : !verdict->confirmed);
    } while (!verdict->stop);
    ck_assert(steps == 3 + lag && verdict->signal == (_i ? SIGUSR1 : 0));
    ck_assert_int_eq(hosts_calls, _i && rank == world - 1);
    shl_state state;
    OK(shl_group_save(j.group, j.loader, &state, &error));
    finish(j);
    ck_assert(signal(SIGUSR1, SIG_DFL) == hosts_handler);

    MPI_Comm fewer;
    MPI_Comm_split(MPI_COMM_WORLD, rank < SHL_MAX(world - 1, 1) ? 0 : MPI_UNDEFINED, 0, &fewer);
    if (fewer != MPI_COMM_NULL) {
        j = start(fewer, 7);
        FAILS(shl_group_restore(j.group, j.loader, &state, 100, &error), SHL_ERR_DATA, "cut short");
        OK(shl_group_restore(j.group, j.loader, rank ? NULL : &state, sizeof state, &error));
        take_steps(j.loader, NULL, (int)shl_loader_get_progress(j.loader).steps_left, seen);
        OK(shl_group_end_epoch(j.group, j.loader, NULL, &error));
        finish(j);
        MPI_Comm_free(&fewer);
    }
    MPI_Allreduce(MPI_IN_PLACE, seen, 100, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int id = 0; id < 100; id++)
        CHECK(seen[id] == 1);
}
END_TEST

START_TEST(training_and_validation_are_open_at_once) {
    write_numbers();
    job j = start(MPI_COMM_WORLD, 5);
    shl_loader *sides[2];
    for (int i = 0; i < 2; i++) {
        setup s;
        setup_init(&s, 10, 1);
        s.sampler.split = i ? SHL_SPLIT_VALIDATION : SHL_SPLIT_TRAIN;
        s.sampler.validation_share = 0.2;
        OK(shl_group_open_loader(j.group, j.dataset, &s.loader, &sides[i], &error));
    }
    int seen[100] = {0};
    take_steps(sides[0], NULL, 3, seen);
    take_steps(sides[1], NULL, 2, seen);
    OK(shl_group_end_epoch(j.group, sides[1], NULL, &error));
    take_steps(sides[0], NULL, 5, seen);
    OK(shl_group_end_epoch(j.group, sides[0], NULL, &error));
    MPI_Allreduce(MPI_IN_PLACE, seen, 100, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    int64_t labels[100];
    OK(shl_group_read_scalars(j.group, j.dataset, "label", SHL_I64, labels, &error));
    for (uint64_t id = 0; id < 100; id++)
        CHECK(seen[id] == 1 && labels[id] == numbers_of(id).label);
    shl_loader_close(sides[0]);
    shl_loader_close(sides[1]);
    finish(j);
}
END_TEST

/* Rank 0 ends that many steps before any other has begun one. */
START_TEST(a_step_waits_for_no_rank_within_the_lag) {
    write_numbers();
    job j = start(MPI_COMM_WORLD, 5);
    const shl_step_verdict *verdict;
    if (rank > 0)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < shl_group_get_info(j.group)->stop_lag; step++)
        OK(shl_group_end_step(j.group, j.loader, &verdict, &error));
    if (rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    finish(j);
}
END_TEST

START_TEST(ranks_at_different_steps_confirm_nothing) {
    write_numbers();
    job j = start(MPI_COMM_WORLD, 5);
    const shl_step_verdict *verdict;
    take_steps(j.loader, NULL, rank ? 1 : 2, NULL);
    FAILS(shl_group_save(j.group, j.loader, &(shl_state){0}, &error), SHL_ERR_MISMATCH,
          "the steps taken");
    for (int step = 0; step < shl_group_get_info(j.group)->stop_lag; step++)
        OK(shl_group_end_step(j.group, j.loader, &verdict, &error));
    FAILS(shl_group_end_step(j.group, j.loader, &verdict, &error), SHL_ERR_MISMATCH,
          "different steps");
    finish(j);
}
END_TEST

START_TEST(statistics_show_the_rank_that_others_wait_for) {
    write_numbers();
    job j = start(MPI_COMM_WORLD, 5);
    take_steps(j.loader, NULL, 3, NULL);
    if (rank == world - 1)
        shl_sleep(1);
    OK(shl_group_end_epoch(j.group, j.loader, NULL, &error));
    const shl_spread *s;
    OK(shl_group_take_statistics(j.group, j.loader, &s, &error));
    ck_assert(s->slowest_rank == world - 1 && s->slowest->barrier == s->least->barrier);
    ck_assert(s->least->steps == 3 && s->most->steps == 3 && s->most->seconds >= 1);
    ck_assert(world == 1 ||
              (s->least->barrier < s->mean->barrier && s->mean->barrier < s->most->barrier));
    finish(j);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_later_handler_outlasts_the_group);
    tcase_add_test(tests, statistics_show_the_rank_that_others_wait_for);
    tcase_add_loop_test(tests, one_rank_stops_all_and_fewer_go_on, 0, 2);
    tcase_add_test(tests, training_and_validation_are_open_at_once);
    tcase_add_test(tests, a_step_waits_for_no_rank_within_the_lag);
    if (world > 1)
        tcase_add_test(tests, ranks_at_different_steps_confirm_nothing);
}

/* Groups without MPI: threads are the ranks, and fill the table with nothing but an all-reduce. */
#include <pthread.h>

#include "base/size.h"
#include "shardline_group.h"
#include "support.h"

enum {
    WORLD = 3,
    LAG = 4, /* of three ranks */
    SAMPLES = 50,
    MOST_REDUCTIONS = 256
};

/* The nth reduction of every rank is one and the same, whichever channel it is on. */
typedef struct reduction {
    shl_reduction kind;
    size_t size;
    void *data[WORLD];
    int arrived;
} reduction;

typedef struct thread_rank {
    int number;
    uint64_t started;
    bool fails, is_closed;
    shl_group *group;
    void (*run)(struct thread_rank *);
} thread_rank;

static reduction reductions[MOST_REDUCTIONS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int seen[SAMPLES];

static void combine(shl_reduction kind, void *to, const void *from, size_t size) {
    for (size_t i = 0; kind == SHL_REDUCE_OR && i < size; i++)
        ((uint8_t *)to)[i] |= ((const uint8_t *)from)[i];
    for (size_t i = 0; kind == SHL_REDUCE_SUM && i < size / 8; i++)
        ((uint64_t *)to)[i] += ((const uint64_t *)from)[i];
    for (size_t i = 0; kind == SHL_REDUCE_MAX && i < size / 8; i++)
        ((int64_t *)to)[i] = SHL_MAX(((int64_t *)to)[i], ((const int64_t *)from)[i]);
}

/* The last rank to come does the work, in the memory of all. */
static shl_status reduce(void *context, shl_channel channel, shl_reduction kind, void *data,
                         size_t size, uint64_t *request, shl_error *failure) {
    thread_rank *me = context;
    CHECK(me->started < MOST_REDUCTIONS);
    reduction *r = &reductions[ *request = me->started++];
    pthread_mutex_lock(&lock);
    CHECK(r->arrived == 0 || (r->kind == kind && r->size == size));
    r->kind = kind;
    r->size = size;
    r->data[r->arrived++] = data;
    for (int i = 1; r->arrived == WORLD && i < WORLD; i++)
        combine(kind, r->data[0], r->data[i], size);
    for (int i = 1; r->arrived == WORLD && i < WORLD; i++)
        memcpy(r->data[i], r->data[0], size);
    pthread_mutex_unlock(&lock);
    return SHL_OK;
}

static shl_status test(void *context, uint64_t request, shl_error *failure) {
    if (((thread_rank *)context)->fails) {
        *failure = (shl_error){SHL_ERR_IO, "the link is down"};
        return SHL_ERR_IO;
    }
    pthread_mutex_lock(&lock);
    bool is_done = reductions[request].arrived == WORLD;
    pthread_mutex_unlock(&lock);
    return is_done ? SHL_OK : SHL_NOT_YET;
}

static void note_close(void *context, double timeout) {
    ((thread_rank *)context)->is_closed = true;
}

static void *run_rank(void *context) {
    thread_rank *me = context;
    const shl_collectives table = {sizeof table,
                                   me,
                                   me->number,
                                   WORLD,
                                   reduce,
                                   test,
                                   .host = me->number == 1 ? "b" : "a",
                                   .close = note_close};
    OK(shl_group_open_with(&table, &(shl_group_options){sizeof(shl_group_options), 60}, &me->group,
                           &error));
    me->run(me);
    shl_group_close(me->group);
    return NULL;
}

/* The ranks outlive the test, since a broken group is never freed. */
static const thread_rank *run_on_all(void (*run)(thread_rank *)) {
    static thread_rank ranks[WORLD];
    pthread_t threads[WORLD];
    for (int i = 0; i < WORLD; i++) {
        ranks[i] = (thread_rank){i, .run = run};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_rank, &ranks[i]), 0);
    }
    for (int i = 0; i < WORLD; i++)
        pthread_join(threads[i], NULL);
    return ranks;
}

static void find_nodes(thread_rank *me) {
    const shl_group_info *info = shl_group_get_info(me->group);
    CHECK(info->nodes == 2 && info->node == me->number % 2 && info->local_rank == me->number / 2);
    CHECK(strcmp(shl_group_get_host(me->group, 1), "b") == 0);
    CHECK(!shl_group_get_host(me->group, WORLD));
    shl_value all;
    OK(shl_group_exchange(me->group, me->number == 1 ? "x" : "yz", (size_t)me->number, &all, "swap",
                          &error));
    CHECK(all.size == 3 && memcmp(all.data, "xyz", 3) == 0);
}

START_TEST(ranks_find_their_nodes_and_exchange_bytes) {
    ck_assert(run_on_all(find_nodes)[0].is_closed);
}
END_TEST

static void agree(thread_rank *me) {
    OK(shl_group_agree(me->group, SHL_OK, "try", &error));
    const shl_error own[] = {{SHL_OK}, {SHL_ERR_IO, "no disk"}, {SHL_ERR_DATA, "no sense"}};
    error = own[me->number];
    CHECK(shl_group_agree(me->group, error.status, "try", &error) == SHL_ERR_IO);
    CHECK(strcmp(error.message, "rank 1: no disk") == 0);
    CHECK(shl_group_agree(me->group, own[me->number].status, "try", NULL) == SHL_ERR_IO);

    shl_setting settings[] = {{"the colour", UINT64_MAX}, {"the size", 4}};
    OK(shl_group_compare(me->group, settings, 2, "try", &error));
    settings[1].value += me->number == 2;
    FAILS(shl_group_compare(me->group, settings, 2, "try", &error), SHL_ERR_MISMATCH,
          "the size: rank 0 has 4 and rank 2 has 5");
}

START_TEST(the_first_failure_and_the_first_difference_reach_all) {
    run_on_all(agree);
}
END_TEST

static void make_different_calls(thread_rank *me) {
    FAILS(shl_group_agree(me->group, SHL_OK, me->number ? "eat" : "sleep", &error),
          SHL_ERR_MISMATCH, me->number ? "came to eat" : "came to sleep");
    FAILS(me->number ? shl_group_agree(me->group, SHL_OK, "eat", &error)
                     : shl_group_exchange(me->group, NULL, 0, &(shl_value){0}, "eat", &error),
          SHL_ERR_MISMATCH, "but others did not");
    shl_stopper *stopper;
    OK(shl_stopper_open(me->group, &stopper, &error));
    if (me->number == 0)
        OK(shl_stopper_vote(stopper, 0, &(int32_t){0}, &error));
    FAILS(me->number ? shl_group_compare(me->group, NULL, 0, "eat", &error)
                     : shl_stopper_finish(stopper, &error),
          SHL_ERR_MISMATCH, "but others did not");
    shl_stopper_close(stopper);
    OK(shl_group_agree(me->group, SHL_OK, "go on", &error));
}

START_TEST(ranks_at_different_calls_can_tell) {
    run_on_all(make_different_calls);
}
END_TEST

static void take_epoch(shl_loader *loader, bool is_counted) {
    for (const shl_batch *batch; shl_loader_next(loader, NULL, &batch, &error) == SHL_OK;) {
        check_numbers(batch, NULL);
        for (uint64_t row = 0; is_counted && row < batch->count; row++)
            seen[batch->ids[row]]++;
        OK(shl_batch_release(batch, NULL, &error));
    }
}

static void end_epochs(thread_rank *me) {
    shl_dataset *dataset;
    shl_loader *loader;
    setup s;
    setup_init(&s, 6, 0);
    OK(shl_group_open_dataset(me->group, "d", &dataset, &error));
    OK(shl_group_open_loader(me->group, dataset, &s.loader, &loader, &error));
    take_epoch(loader, true);
    OK(shl_group_end_epoch(me->group, loader, NULL, &error));
    shl_loader_close(loader);

    s.sampler.world = WORLD; /* and rank 0 everywhere */
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    take_epoch(loader, false);
    FAILS(shl_group_end_epoch(me->group, loader, NULL, &error), SHL_ERR_MISMATCH, "owed 50");
    shl_loader_close(loader);
    shl_dataset_close(dataset);
}

START_TEST(the_epoch_check_passes_only_if_each_sample_came_once) {
    shl_dataset_close(make_numbers("d", SAMPLES, 1000));
    run_on_all(end_epochs);
    for (int id = 0; id < SAMPLES; id++)
        CHECK(seen[id] == 1);
}
END_TEST

static void stop_twice(thread_rank *me) {
    for (int asker = 0; asker < 2; asker++) {
        shl_stopper *stopper;
        OK(shl_stopper_open(me->group, &stopper, &error));
        int steps = 0;
        for (int32_t stop = 0; !stop;)
            OK(shl_stopper_vote(stopper, ++steps >= 70 && me->number == asker, &stop, &error));
        CHECK(steps == 70 + LAG);
        OK(shl_stopper_finish(stopper, &error));
        shl_stopper_close(stopper);
    }
}

START_TEST(one_rank_stops_all_after_the_same_step) {
    run_on_all(stop_twice);
}
END_TEST

/* Rank 2 stays away. */
static void give_up(thread_rank *me) {
    shl_group_set_timeout(me->group, 0.05);
    me->fails = me->number == 1;
    for (int again = 0; me->number < 2 && again < 2; again++)
        FAILS(shl_group_agree(me->group, SHL_OK, again ? "dine" : "eat", &error),
              me->fails ? SHL_ERR_COMM : SHL_ERR_TIMEOUT,
              me->fails ? "meet to eat: the link is down" : "0.05 s for the other ranks to eat");
}

START_TEST(a_deadline_or_a_failed_table_breaks_the_group) {
    const thread_rank *ranks = run_on_all(give_up);
    ck_assert(!ranks[0].is_closed && !ranks[1].is_closed && ranks[2].is_closed);
}
END_TEST

START_TEST(a_table_is_checked_and_none_is_one_rank) {
    shl_group *group;
    shl_collectives table = {sizeof table, .rank = 1, .world = 1};
    FAILS(shl_group_open_with(&table, NULL, &group, &error), SHL_ERR_ARGUMENT, "no rank 1 of 1");
    table.world = 2;
    FAILS(shl_group_open_with(&table, NULL, &group, &error), SHL_ERR_ARGUMENT, "needs `reduce`");
    OK(shl_group_open_with(NULL, NULL, &group, &error));
    ck_assert(shl_group_get_info(group)->world == 1 && *shl_group_get_host(group, 0));
    shl_group_close(group);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, ranks_find_their_nodes_and_exchange_bytes);
    tcase_add_test(tests, the_first_failure_and_the_first_difference_reach_all);
    tcase_add_test(tests, ranks_at_different_calls_can_tell);
    tcase_add_test(tests, the_epoch_check_passes_only_if_each_sample_came_once);
    tcase_add_test(tests, one_rank_stops_all_after_the_same_step);
    tcase_add_test(tests, a_deadline_or_a_failed_table_breaks_the_group);
    tcase_add_test(tests, a_table_is_checked_and_none_is_one_rank);
}

/* Ranks end their streams together. */
#include "base/size.h"
#include "comm/group.h"
#include "ranks.h"

static shl_status feed(void *length, const shl_blank *sample, shl_error *failure) {
    give_numbers(sample, sample->id * (uint64_t)world + (uint64_t)rank);
    return sample->id < *(uint64_t *)length ? SHL_OK : SHL_END;
}

static shl_loader *open_stream(shl_group *group, uint64_t *length, shl_tail tail, int workers) {
    shl_feed_options options = numbers_feed(feed, length);
    options.shuffle_buffer = 6;
    shl_dataset *dataset;
    shl_loader *loader;
    setup s;
    setup_init(&s, 4 * (uint64_t)world, workers);
    s.sampler.tail = tail;
    OK(shl_dataset_open_stream(&options, &dataset, &error));
    OK(shl_group_open_loader(group, dataset, &s.loader, &loader, &error));
    shl_dataset_close(dataset);
    return loader;
}

START_TEST(all_take_the_same_steps_whatever_their_lengths) {
    const uint64_t lengths[] = {21, 9, 30, 0};
    uint64_t length = lengths[rank], longest = 0, shortest = UINT64_MAX, steps = 0, mine = 0;
    for (int r = 0; r < world; r++) {
        longest = SHL_MAX(longest, lengths[r]);
        shortest = SHL_MIN(shortest, lengths[r]);
    }
    shl_tail tail = (shl_tail)(_i % 2);
    shl_group *group = open_group(MPI_COMM_WORLD, 30, NULL);
    shl_loader *loader = open_stream(group, &length, tail, _i / 2);
    for (const shl_batch *batch; shl_loader_next(loader, NULL, &batch, &error) == SHL_OK; steps++) {
        check_numbers(batch, NULL);
        uint64_t all;
        MPI_Allreduce(&batch->count, &all, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
        ck_assert_uint_eq(batch->global_count, all);
        mine += batch->count;
        OK(shl_batch_release(batch, NULL, &error));
        OK(shl_group_end_step(group, loader, &(const shl_step_verdict *){0}, &error));
    }
    ck_assert_int_eq(error.status, SHL_END);
    ck_assert_uint_eq(steps, tail == SHL_TAIL_DROP ? shortest / 4 : (longest + 3) / 4);
    ck_assert_uint_eq(mine, tail == SHL_TAIL_DROP ? 4 * steps : length);
    OK(shl_group_end_epoch(group, loader, NULL, &error));
    shl_loader_close(loader);
    shl_group_close(group);
}
END_TEST

START_TEST(a_rank_that_stays_away_is_a_timeout) {
    uint64_t length = 100;
    shl_group *group = open_group(MPI_COMM_WORLD, 30, NULL);
    shl_loader *loader = open_stream(group, &length, SHL_TAIL_PAD, 1);
    take_steps(loader, NULL, 1, NULL);
    group->options.timeout = 0.2;
    if (rank > 0)
        FAILS(shl_loader_next(loader, NULL, &(const shl_batch *){0}, &error), SHL_ERR_TIMEOUT,
              "rank");
    MPI_Barrier(MPI_COMM_WORLD);
    shl_loader_close(loader);
    shl_group_close(group);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, all_take_the_same_steps_whatever_their_lengths, 0, 4);
    tcase_add_test(tests, a_rank_that_stays_away_is_a_timeout);
}

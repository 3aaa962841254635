/* Groups on any number of ranks: coverage, agreement and shared failures. */
#include <stdio.h>
#include <unistd.h>

#include "ranks.h"

/* Samples and global batch: uneven, fewer samples than ranks, and fewer rows than ranks. */
static const int shapes[][2] = {{10, 6}, {26, 24}, {2, 4}, {7, 1}, {300, 37}};

START_TEST(every_sample_arrives_once_an_epoch) {
    int samples = shapes[_i][0], batch = shapes[_i][1];
    shl_group *group = open_group(MPI_COMM_WORLD, 30, NULL);
    shl_dataset *dataset = share_numbers(group, "d", (uint64_t)samples);
    setup s;
    setup_init(&s, (uint64_t)batch, rank % 3);
    shl_loader *loader;
    OK(shl_group_open_loader(group, dataset, &s.loader, &loader, &error));
    for (int epoch = 0; epoch < 3; epoch++) {
        int seen[300] = {0};
        take_steps(loader, NULL, (samples + batch - 1) / batch, seen);
        ck_assert_int_eq(shl_loader_next(loader, NULL, &(const shl_batch *){0}, &error), SHL_END);
        if (epoch != 1) /* which a caller may leave out */
            OK(shl_group_end_epoch(group, loader, NULL, &error));
        MPI_Allreduce(MPI_IN_PLACE, seen, samples, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        for (int id = 0; id < samples; id++)
            CHECK(seen[id] == 1);
    }
    take_steps(loader, NULL, 1, NULL);
    OK(shl_group_end_epoch(group, loader, NULL, &error)); /* or make early */
    shl_group_close(group);
    shl_loader_close(loader);
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(any_communicator_serves) {
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    int half_rank, half_size;
    MPI_Comm_rank(half, &half_rank);
    MPI_Comm_size(half, &half_size);
    shl_group *group = open_group(half, 30, NULL);
    MPI_Comm_free(&half);
    const shl_group_info *info = shl_group_get_info(group);
    ck_assert(info->rank == half_rank && info->world == half_size && info->local_rank == half_rank);
    ck_assert_int_eq(info->job_local_rank, rank);
    shl_dataset *dataset = share_numbers(group, rank % 2 ? "odd" : "even", 9 + (uint64_t)rank % 2);
    setup s;
    setup_init(&s, 0, SHL_AUTO);
    s.sampler.batch = 2;
    shl_loader *loader;
    OK(shl_group_open_loader(group, dataset, &s.loader, &loader, &error));
    ck_assert_uint_eq(shl_loader_get_info(loader)->global_batch, 2 * (uint64_t)half_size);
    ck_assert_int_eq(shl_loader_get_info(loader)->workers, info->cpus);
    take_steps(loader, NULL, 2, NULL);
    OK(shl_group_end_epoch(group, loader, NULL, &error));
    shl_loader_close(loader);
    shl_dataset_close(dataset);
    shl_group_close(group);
}
END_TEST

START_TEST(only_rank_0_reads_the_manifest) {
    shl_group *group = open_group(MPI_COMM_WORLD, 30, NULL);
    shl_dataset_close(share_numbers(group, "d", 5));
    char folder[4096];
    ck_assert(getcwd(folder, sizeof folder) && chdir(rank ? "/" : ".") == 0);
    shl_dataset *dataset;
    OK(shl_group_open_dataset(group, "d", &dataset, &error));
    ck_assert_uint_eq(shl_dataset_get_info(dataset)->samples, 5);
    ck_assert_int_eq(chdir(folder), 0);
    shl_dataset_close(dataset);
    shl_group_close(group);
}
END_TEST

START_TEST(a_failure_on_one_rank_reaches_all) {
    shl_group *group = open_group(MPI_COMM_WORLD, 30, NULL);
    shl_dataset *dataset = share_numbers(group, "d", 5), *other;
    bool last = rank == world - 1;
    FAILS(shl_group_open_dataset(group, last ? "missing" : "d", &other, &error), SHL_ERR_IO,
          "missing: No such");
    ck_assert_ptr_null(other);
    setup s;
    setup_init(&s, 4, last ? -7 : 1);
    shl_loader *loader;
    FAILS(shl_group_open_loader(group, dataset, &s.loader, &loader, &error), SHL_ERR_ARGUMENT,
          "-7 workers");
    ck_assert(!loader && (strncmp(error.message, "rank ", 5) == 0) == (world > 1));
    shl_writer_options options = numbers_options(1000);
    shl_writer *writer;
    FAILS(shl_group_open_writer(group, "d", &options, &writer, &error), SHL_ERR_IO,
          "there already");
    shl_dataset_close(dataset);
    shl_group_close(group);
}
END_TEST

START_TEST(disagreement_at_open_is_named) {
    shl_group *group = open_group(MPI_COMM_WORLD, 30, NULL);
    shl_dataset_close(share_numbers(group, "copy", 20));
    shl_dataset_close(share_numbers(group, "longer", 21));
    shl_dataset_close(share_numbers(group, "d", 20));
    shl_dataset *dataset;
    FAILS(shl_group_open_dataset(group, rank ? "longer" : "d", &dataset, &error), SHL_ERR_MISMATCH,
          "size: rank 0 has 20 and rank 1 has 21");
    OK(shl_group_open_dataset(group, rank ? "copy" : "d", &dataset, &error));
    const char *words[] = {"the global batch", "the seed",   "the shuffle",
                           "the tail",         "the fields", "the label fields",
                           "ignore_label",     "on_bad",     "bad_share"};
    for (size_t i = 0; i < SHL_COUNT(words); i++) {
        bool odd = rank == world - 1;
        setup s;
        setup_init(&s, 4 + (odd && i == 0), 0);
        s.sampler.seed = odd && i == 1 ? UINT64_MAX : 0;
        s.sampler.shuffle = (shl_shuffle)(odd && i == 2);
        s.sampler.tail = (shl_tail)(odd && i == 3);
        s.loader.fields = (const char *[]){odd && i == 4 ? "x" : "label"};
        s.loader.field_count = 1;
        s.loader.label_fields = s.loader.fields;
        s.loader.label_field_count = odd && i == 5;
        s.loader.ignore_label += odd && i == 6;
        s.loader.on_bad = (shl_on_bad)(odd && i == 7);
        s.loader.bad_share *= odd && i == 8 ? 2 : 1;
        shl_loader *loader;
        FAILS(shl_group_open_loader(group, dataset, &s.loader, &loader, &error), SHL_ERR_MISMATCH,
              words[i]);
    }
    shl_dataset_close(dataset);
    shl_group_close(group);
}
END_TEST

START_TEST(the_epoch_check_finds_lost_and_repeated_samples) {
    shl_group *group = open_group(MPI_COMM_WORLD, 30, NULL);
    shl_dataset *dataset = share_numbers(group, "d", 48);
    setup s;
    setup_init(&s, 12, 1);
    s.sampler.world = world; /* and rank 0 everywhere: the right count, of the wrong positions */
    shl_loader *loader;
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    take_steps(loader, NULL, 4, NULL);
    FAILS(shl_group_end_epoch(group, loader, NULL, &error), SHL_ERR_MISMATCH, "owed 48 samples");
    take_steps(loader, NULL, rank ? 2 : 1, NULL);
    FAILS(shl_group_end_epoch(group, loader, NULL, &error), SHL_ERR_MISMATCH, "the steps taken");
    OK(shl_loader_set_epoch(loader, (uint64_t)rank, &error));
    FAILS(shl_group_end_epoch(group, loader, NULL, &error), SHL_ERR_MISMATCH, "which epoch");
    shl_loader_close(loader);
    shl_dataset_close(dataset);
    shl_group_close(group);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_sample_arrives_once_an_epoch, 0, SHL_COUNT(shapes));
    tcase_add_test(tests, any_communicator_serves);
    tcase_add_test(tests, only_rank_0_reads_the_manifest);
    tcase_add_test(tests, a_failure_on_one_rank_reaches_all);
    if (world > 1) {
        tcase_add_test(tests, disagreement_at_open_is_named);
        tcase_add_test(tests, the_epoch_check_finds_lost_and_repeated_samples);
    }
}

/* The real NCCL barrier against the stand-ins. */
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include <nccl.h>

#include "base/clock.h"
#include "base/file.h"
#include "comm/group.h"
#include "ranks.h"
#include "standin.h"

typedef struct job {
    shl_group *group;
    shl_loader *loader;
    cudaStream_t stream;
} job;

static job start(const char *gpus, double timeout, ncclComm_t borrowed) {
    setenv("STANDIN_GPUS", gpus, 1);
    job j = {.group = open_group(MPI_COMM_WORLD, timeout, borrowed)};
    shl_dataset *dataset = share_numbers(j.group, "d", 8);
    setup s;
    setup_init(&s, 4, 1);
    OK(shl_group_open_loader(j.group, dataset, &s.loader, &j.loader, &error));
    shl_dataset_close(dataset);
    cudaSetDevice(shl_loader_get_info(j.loader)->device_index);
    cudaStreamCreateWithFlags(&j.stream, cudaStreamNonBlocking);
    return j;
}

static void finish(job j) {
    shl_loader_close(j.loader);
    shl_group_close(j.group);
    cudaStreamDestroy(j.stream);
}

static ncclComm_t make_trainers_communicator(void) {
    setenv("STANDIN_GPUS", "4", 1);
    cudaSetDevice(rank);
    ncclUniqueId id;
    if (rank == 0)
        ncclGetUniqueId(&id);
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    ncclComm_t comm;
    ck_assert_int_eq(ncclCommInitRankConfig(&comm, world, id, rank, &config), ncclSuccess);
    return comm;
}

static void slow_step(void *marker) {
    shl_sleep(0.1);
    shl_file_write(marker, "", 0, false, NULL);
}

/* With the group's own communicator beside the trainer's, with the trainer's lent to it, and with
 * the first again on the thread's own stream. */
START_TEST(the_barrier_ends_after_every_ranks_gpu_work) {
    ncclComm_t trainers = make_trainers_communicator();
    standin_counts()->nccl_channels = 0;
    job j = start("4", 30, _i == 1 ? trainers : NULL);
    cudaStream_t stream = _i == 2 ? cudaStreamPerThread : j.stream;
    ck_assert_uint_le(standin_counts()->nccl_channels, 1);
    ck_assert_str_eq(shl_group_get_info(j.group)->barrier, "nccl");
    ck_assert_int_eq(shl_loader_get_info(j.loader)->device_index, rank);
    void *gradients;
    cudaMalloc(&gradients, 4);
    for (int epoch = 0; epoch < 3; epoch++) {
        char marker[32];
        snprintf(marker, sizeof marker, "done-%d-%d", _i, epoch);
        take_steps(j.loader, stream, 2, NULL);
        ncclAllReduce(gradients, gradients, 1, ncclFloat, ncclSum, trainers, stream);
        if (rank == epoch % world)
            standin_launch(stream, slow_step, marker);
        OK(shl_group_end_epoch(j.group, j.loader, stream, &error));
        ck_assert_int_eq(access(marker, F_OK), 0);
    }
    finish(j);
    cudaFree(gradients);
    ncclCommDestroy(trainers);
    ck_assert_int_eq(standin_live_objects(), 0);
}
END_TEST

START_TEST(ranks_that_each_see_one_gpu_use_nccl_unless_it_is_the_same) {
    char physical[16];
    snprintf(physical, sizeof physical, "%d", _i ? rank : 0);
    setenv("STANDIN_FIRST_GPU", physical, 1);
    job j = start("1", 30, NULL);
    bool shared = !_i && world > 1;
    ck_assert_str_eq(shl_group_get_info(j.group)->barrier, shared ? "mpi" : "nccl");
    ck_assert_str_eq(shl_group_get_info(j.group)->barrier_reason,
                     shared ? "ranks share a GPU" : "");
    OK(shl_group_end_epoch(j.group, j.loader, j.stream, &error));
    finish(j);
    unsetenv("STANDIN_FIRST_GPU");
}
END_TEST

START_TEST(mpi_serves_where_nccl_cannot_connect) {
    char last[16];
    snprintf(last, sizeof last, "%d", world - 1);
    setenv("STANDIN_NCCL_FAIL", last, 1);
    standin_counts()->nccl_aborts = 0;
    job j = start("4", 1000, NULL); /* longer than the test may take */
    unsetenv("STANDIN_NCCL_FAIL");
    shl_dataset *dataset = share_numbers(j.group, "e", 8);
    setup s;
    setup_init(&s, 4, 0);
    shl_loader *second;
    OK(shl_group_open_loader(j.group, dataset, &s.loader, &second, &error));
    const shl_group_info *info = shl_group_get_info(j.group);
    ck_assert_str_eq(info->barrier, "mpi");
    ck_assert(strstr(info->barrier_reason, "NCCL cannot connect the ranks"));
    ck_assert_uint_eq(standin_counts()->nccl_aborts, 1);
    OK(shl_group_end_epoch(j.group, j.loader, j.stream, &error));
    shl_loader_close(second);
    shl_dataset_close(dataset);
    finish(j);
    ck_assert_int_eq(standin_live_objects(), 0);
}
END_TEST

/* The trainer's communicator is never aborted, and the group's own not behind stalled work. */
START_TEST(the_deadline_aborts_only_what_it_safely_can) {
    static atomic_bool released;
    static job jobs[2]; /* a broken group is never freed */
    released = false;
    standin_counts()->nccl_aborts = 0;
    ncclComm_t trainers = make_trainers_communicator();
    job j = jobs[_i] = start("4", 30, _i ? NULL : trainers);
    j.group->options.timeout = 2;
    if (rank == 0)
        standin_stall(j.stream, &released);
    MPI_Barrier(MPI_COMM_WORLD);
    FAILS(shl_group_end_epoch(j.group, j.loader, j.stream, &error), SHL_ERR_TIMEOUT, "NCCL");
    FAILS(shl_group_end_epoch(j.group, j.loader, j.stream, &error), SHL_ERR_TIMEOUT, "NCCL");
    ck_assert_uint_eq(standin_counts()->nccl_aborts, _i && rank > 0);
    MPI_Barrier(MPI_COMM_WORLD);
    released = true;
    finish(j);
    if (_i) /* or else the barrier may still be using it */
        ncclCommDestroy(trainers);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_barrier_ends_after_every_ranks_gpu_work, 0, 3);
    tcase_add_loop_test(tests, ranks_that_each_see_one_gpu_use_nccl_unless_it_is_the_same, 0, 2);
    tcase_add_test(tests, mpi_serves_where_nccl_cannot_connect);
    tcase_add_loop_test(tests, the_deadline_aborts_only_what_it_safely_can, 0, 2);
}

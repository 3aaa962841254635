/* Loaders on a pretended machine of two sockets. GPU 0 is beside CPU 1 and NUMA node 0, and GPUs 1
 * and 2 are beside CPU 0. */
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device/numa.h"
#include "support.h"

static int cpus_of_thread(void) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    return (CPU_ISSET(0, &set) ? 1 : 0) | (CPU_ISSET(1, &set) ? 2 : 0);
}

/* -1 where that may not be asked. */
static int memory_policy(void) {
    int mode = -1;
    syscall(SYS_get_mempolicy, &mode, NULL, 0, NULL, 0);
    return mode;
}

static int note_cpus(void *cpus, const shl_sample *sample, shl_error *failure) {
    *(atomic_int *)cpus = cpus_of_thread();
    return 0;
}

START_TEST(workers_move_to_their_gpu_where_there_is_room) {
    const struct {
        int gpu, workers;
        shl_numa numa;
        int cpus, node;
    } cases[] = {{0, 1, SHL_NUMA_AUTO, 2, 0},
                 {0, 2, SHL_NUMA_AUTO, 3, 0},
                 {1, 1, SHL_NUMA_AUTO, 3, 1},
                 {0, 1, SHL_NUMA_OFF, 3, -1}};
    shl_dataset *dataset = make_numbers("d", 40, 500);
    atomic_int cpus = 0;
    setup s;
    setup_init(&s, 1, cases[_i].workers);
    s.loader.device_index = cases[_i].gpu;
    s.loader.numa = cases[_i].numa;
    s.loader.transform = note_cpus;
    s.loader.transform_context = &cpus;
    shl_loader *loader;
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    for (int step = 0; step < 20; step++) {
        const shl_batch *batch;
        OK(shl_loader_next(loader, NULL, &batch, &error));
        OK(shl_batch_release(batch, NULL, &error));
    }
    const shl_loader_info *info = shl_loader_get_info(loader);
    ck_assert_int_eq(cpus, cases[_i].cpus);
    ck_assert_int_eq(info->numa_node, cases[_i].node);
    ck_assert_int_eq(strstr(info->placement, "workers") != NULL, cases[_i].cpus == 2);
    ck_assert(cpus_of_thread() == 3 && memory_policy() == 0);
    shl_loader_close(loader);
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(memory_is_preferred_only_meanwhile) {
    shl_numa_binding numa;
    shl_numa_open(&numa, "0000:00:00.0", 1);
    shl_numa_enter(&numa);
    ck_assert_int_gt(memory_policy(), 0);
    shl_numa_leave(&numa);
    ck_assert_int_eq(memory_policy(), 0);
    shl_numa_close(&numa);
    ck_assert_str_eq(numa.words, "workers and pinned memory on NUMA node 0");
    shl_numa_open(&numa, "0000:77:00.0", 1);
    ck_assert(numa.node == -1 && !numa.topology);
}
END_TEST

void add_tests(TCase *tests) {
    cpu_set_t two;
    CPU_ZERO(&two);
    CPU_SET(0, &two);
    CPU_SET(1, &two);
    if (sched_setaffinity(0, sizeof two, &two) != 0 || cpus_of_thread() != 3 ||
        memory_policy() != 0) {
        puts("skipped: it takes CPUs 0 and 1, and the right to set a memory policy");
        exit(77);
    }
    setenv("HWLOC_XMLFILE", TOPOLOGY, 1);
    setenv("HWLOC_THISSYSTEM", "1", 1);
    setenv("STANDIN_GPUS", "3", 1);
    tcase_add_loop_test(tests, workers_move_to_their_gpu_where_there_is_room, 0, 4);
    tcase_add_test(tests, memory_is_preferred_only_meanwhile);
}

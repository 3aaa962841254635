/* Limits, from tables of cgroups as Slurm and containers make them. */
#include <libgen.h>

#include "base/cgroup.h"
#include "base/file.h"
#include "base/size.h"
#include "support.h"

static const struct {
    const char *membership, *files[4][2];
    uint64_t memory;
    int cpus;
} machines[] = {
    /* Slurm on version 2: the step has the limit, and the task none */
    {"0::/slurm/job_7/step_0/task_1\n",
     {{"slurm/job_7/memory.max", "8000"},
      {"slurm/job_7/step_0/memory.max", "4000\n"},
      {"slurm/job_7/step_0/task_1/memory.max", "max\n"},
      {"slurm/job_8/memory.max", "1"}},
     4000,
     INT_MAX},
    /* a container with a namespace of its own */
    {"0::/\n", {{"memory.max", "500\n"}, {"cpu.max", "150000 100000\n"}}, 500, 2},
    /* version 1, in a container that sees only its own part */
    {"5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/\n",
     {{"memory/memory.limit_in_bytes", "900\n"},
      {"cpu,cpuacct/cpu.cfs_quota_us", "400000\n"},
      {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}},
     900,
     4},
    /* no limits */
    {"5:memory:/user\n3:cpu:/\nnonsense\n",
     {{"memory/user/memory.limit_in_bytes", "9223372036854771712\n"},
      {"cpu/cpu.cfs_quota_us", "-1\n"}},
     UINT64_MAX,
     INT_MAX},
};

static void put(const char *folder, const char *name, const char *text) {
    shl_path path, parent;
    OK(shl_path_format(&path, &error, "%s/%s", folder, name));
    parent = path;
    OK(shl_folder_make(dirname(parent.text), &error));
    OK(shl_file_write(path.text, text, strlen(text), false, &error));
}

START_TEST(the_tightest_limit_is_found) {
    put("proc/self", "cgroup", machines[_i].membership);
    for (size_t i = 0; i < 4 && machines[_i].files[i][0]; i++)
        put("sys/fs/cgroup", machines[_i].files[i][0], machines[_i].files[i][1]);
    shl_allowance found = shl_allowance_find(".");
    ck_assert_uint_eq(found.memory, machines[_i].memory);
    ck_assert_int_eq(found.cpus, machines[_i].cpus);
}
END_TEST

START_TEST(a_refusal_has_the_sum) {
    const shl_expense expenses[] = {{3 << 20, "a"}, {0, "b"}, {5 << 20, "c"}};
    OK(shl_expenses_check(expenses, 3, 2, 16 << 20, &error));
    FAILS(
        shl_expenses_check(expenses, 3, 2, 15 << 20, &error), SHL_ERR_MEMORY,
        "needs 16 MiB, but the job's cgroup allows 15 MiB: 3 for a + 5 for c, on each of 2 ranks");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_tightest_limit_is_found, 0, SHL_COUNT(machines));
    tcase_add_test(tests, a_refusal_has_the_sum);
}

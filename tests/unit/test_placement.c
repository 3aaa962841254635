/* Local ranks and shares of CPUs, for tables of launches. */
#include <limits.h>

#include "ranks/placement.h"
#include "support.h"

static const struct {
    int world, quota;
    shl_rank_info ranks[4];
    shl_node_share expected[4];
} launches[] = {
    /* unbound, on eight CPUs */
    {2, INT_MAX, {{1, {{0xff}}}, {1, {{0xff}}}}, {{0, 2, 4, 2}, {1, 2, 4, 2}}},
    /* bound to a socket, two ranks on the first, which share a memory limit */
    {3,
     INT_MAX,
     {{1, {{0xff}}, 7}, {1, {{0, 0xff}}, 8}, {1, {{0xff}}, 7}},
     {{0, 3, 4, 2}, {1, 3, 8, 1}, {2, 3, 4, 2}}},
    /* dealt round two nodes, with more ranks than CPUs on one */
    {4,
     INT_MAX,
     {{1, {{1}}}, {2, {{7}}}, {1, {{1}}}, {1, {{1}}}},
     {{0, 3, 1, 3}, {0, 1, 3, 1}, {1, 3, 1, 3}, {2, 3, 1, 3}}},
    /* a container that sees 64 CPUs and may use four */
    {2, 4, {{1, {{UINT64_MAX}}}, {1, {{UINT64_MAX}}}}, {{0, 2, 2, 2}, {1, 2, 2, 2}}},
};

START_TEST(ranks_share_their_nodes) {
    for (int rank = 0; rank < launches[_i].world; rank++) {
        shl_node_share got =
            shl_find_node_share(launches[_i].ranks, launches[_i].world, rank, launches[_i].quota);
        ck_assert_mem_eq(&got, &launches[_i].expected[rank], sizeof got);
    }
}
END_TEST

START_TEST(nodes_are_numbered_by_their_first_ranks) {
    int firsts[6];
    ck_assert_int_eq(shl_find_nodes((shl_rank_info[]){{9}, {9}, {2}, {9}, {5}, {2}}, 6, firsts), 3);
    ck_assert_mem_eq(firsts, ((int[]){0, 2, 4}), 3 * sizeof *firsts);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, nodes_are_numbered_by_their_first_ranks);
    tcase_add_loop_test(tests, ranks_share_their_nodes, 0, SHL_COUNT(launches));
}

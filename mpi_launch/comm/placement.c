/* Node-local ranks, and shares of CPUs. */
#include "comm/placement.h"

#include "base/size.h"

enum {
    CPU_BITS = 8 * sizeof(shl_cpu_mask)
};

static int has_cpu(const shl_seat *seat, int cpu) {
    return (int)(seat->cpus.words[cpu / 64] >> (cpu % 64) & 1);
}

bool shl_runs_share_nodes(const shl_seat *seats, int world, int runs) {
    bool is_even = world % runs == 0;
    for (int rank = 0; is_even && rank < world; rank++)
        is_even = seats[rank].node == seats[rank - rank % (world / runs)].node;
    return is_even;
}

shl_standing shl_find_standing(const shl_seat *seats, int world, int rank, int quota) {
    shl_standing standing = {0};
    int sharers[CPU_BITS] = {0};
    for (int other = 0; other < world; other++) {
        if (seats[other].node != seats[rank].node)
            continue;
        standing.local_rank += other < rank;
        standing.local_world++;
        standing.memory_sharers += seats[other].memory_group == seats[rank].memory_group;
        for (int cpu = 0; cpu < CPU_BITS; cpu++)
            sharers[cpu] += has_cpu(&seats[other], cpu);
    }
    double share = 0;
    for (int cpu = 0; cpu < CPU_BITS; cpu++)
        if (has_cpu(&seats[rank], cpu))
            share += 1.0 / sharers[cpu];
    share = SHL_MIN(share, (double)quota / standing.local_world);
    standing.cpus = SHL_MAX((int)(share + 0.5), 1);
    return standing;
}

/* A rank is as a rule on the node that was found last. */
int shl_find_nodes(const shl_seat *seats, int world, int *firsts) {
    int count = 0;
    for (int rank = 0; rank < world; rank++) {
        int node = count;
        while (node > 0 && seats[firsts[node - 1]].node != seats[rank].node)
            node--;
        if (node == 0)
            firsts[count++] = rank;
    }
    return count;
}

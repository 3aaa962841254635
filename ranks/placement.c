/* Node-local ranks, and shares of CPUs. */
#include "ranks/placement.h"

#include <stdlib.h>

#include "base/size.h"

enum {
    CPU_BITS = 8 * sizeof(shl_cpu_mask)
};

static int has_cpu(const shl_rank_info *rank, int cpu) {
    return (int)(rank->cpus.words[cpu / 64] >> (cpu % 64) & 1);
}

bool shl_runs_share_nodes(const shl_rank_info *ranks, int world, int runs) {
    bool is_even = world % runs == 0;
    for (int rank = 0; is_even && rank < world; rank++)
        is_even = ranks[rank].node == ranks[rank - rank % (world / runs)].node;
    return is_even;
}

/* The innermost launcher comes first: under mpirun, Slurm's variables describe its daemons. */
int shl_job_local_rank(int world, int local_rank) {
    static const char *const variables[][2] = {
        {"LOCAL_RANK", "WORLD_SIZE"},
        {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"MPI_LOCALRANKID", "PMI_SIZE"},
        {"SLURM_LOCALID", "SLURM_STEP_NUM_TASKS"}};
    for (size_t i = 0; i < SHL_COUNT(variables); i++) {
        const char *local = getenv(variables[i][0]), *started = getenv(variables[i][1]);
        if (local && started)
            return strtol(started, NULL, 10) > world ? (int)(strtoul(local, NULL, 10) % INT32_MAX)
                                                     : local_rank;
    }
    return local_rank;
}

shl_node_share shl_find_node_share(const shl_rank_info *ranks, int world, int rank, int quota) {
    shl_node_share share = {0};
    int sharers[CPU_BITS] = {0};
    for (int other = 0; other < world; other++) {
        if (ranks[other].node != ranks[rank].node)
            continue;
        share.local_rank += other < rank;
        share.local_world++;
        share.memory_sharers += ranks[other].memory_group == ranks[rank].memory_group;
        for (int cpu = 0; cpu < CPU_BITS; cpu++)
            sharers[cpu] += has_cpu(&ranks[other], cpu);
    }
    double cpus = 0;
    for (int cpu = 0; cpu < CPU_BITS; cpu++)
        if (has_cpu(&ranks[rank], cpu))
            cpus += 1.0 / sharers[cpu];
    cpus = SHL_MIN(cpus, (double)quota / share.local_world);
    share.cpus = SHL_MAX((int)(cpus + 0.5), 1);
    return share;
}

/* A rank is as a rule on the node that was found last. */
int shl_find_nodes(const shl_rank_info *ranks, int world, int *firsts) {
    int count = 0;
    for (int rank = 0; rank < world; rank++) {
        int node = count;
        while (node > 0 && ranks[firsts[node - 1]].node != ranks[rank].node)
            node--;
        if (node == 0)
            firsts[count++] = rank;
    }
    return count;
}

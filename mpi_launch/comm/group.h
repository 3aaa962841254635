/* A group, and collectives that all end by its deadline. `purpose` completes "waiting for the
 * other ranks to ...". */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "comm/placement.h"
#include "comm/steps.h"

enum {
    SHL_MAX_WORDS = 32
};

/* Of messages between two ranks. */
enum {
    SHL_TAG_CALL = 1,
    SHL_TAG_HERE,
    SHL_TAG_RESULT,
    SHL_TAG_PASS
};

/* A spread, with what it points to. */
typedef struct shl_summary {
    shl_spread spread;
    shl_statistics least, mean, most, slowest;
} shl_summary;

/* For each rank in turn, from 0. */
void shl_summary_add(shl_summary *summary, const shl_statistics *own, int rank, int world);

struct shl_group {
    MPI_Comm comm;
    shl_group_options options;
    shl_group_info info;
    uint64_t node;   /* the same for the ranks of one node */
    shl_bytes seats; /* each rank's; empty until the group is open */
    int *leaders;    /* each node's first rank */
    int memory_sharers;
    struct shl_nccl *nccl;
    char barrier_reason[256];
    double barrier_seconds; /* since statistics were last taken */
    shl_summary summary;

    /* A request that timed out cannot be cancelled, and may still touch its buffers. So requests
     * use the ones here, and a broken group is never freed. */
    shl_error broken;
    uint64_t words[2 * SHL_MAX_WORDS];
    shl_error shared_error;
    shl_bytes abandoned, counts;
    shl_steps steps;

    /* Of roll calls that this rank has answered: when the last was, and whether a lower rank made
     * one. */
    double called_at;
    bool is_outranked;
};

bool shl_mpi_is_running(void);

static inline const shl_seat *shl_group_seat(const shl_group *group, int rank) {
    return (const shl_seat *)group->seats.data + rank;
}

/* The loader's, with the barriers. It involves no other rank. */
shl_statistics shl_group_take_own_statistics(shl_group *group, shl_loader *loader);

/* Completes the request that a call with this result `code` started. */
shl_status shl_group_await(shl_group *group, int code, MPI_Request *request, const char *purpose,
                           shl_error *error);

/* In place, modulo 2^64, for up to SHL_MAX_WORDS values. */
shl_status shl_group_sum(shl_group *group, uint64_t *values, size_t count, const char *purpose,
                         shl_error *error);

/* Replaces every rank's `bytes` with those of `root`. */
shl_status shl_group_broadcast(shl_group *group, int root, shl_bytes *bytes, const char *purpose,
                               shl_error *error);

/* Replaces `all` with every rank's `size` bytes, in rank order. */
shl_status shl_group_gather(shl_group *group, const void *mine, size_t size, shl_bytes *all,
                            const char *purpose, shl_error *error);

/* The same where each rank has any number of bytes. */
shl_status shl_group_join(shl_group *group, shl_value mine, shl_bytes *all, const char *purpose,
                          shl_error *error);

/* Replaces every rank's `bytes`, which are equally many and under 2 GiB, with their bitwise or. */
shl_status shl_group_unite(shl_group *group, shl_bytes *bytes, const char *purpose,
                           shl_error *error);

/* Sends to one rank while receiving from another, less than 2 GiB each. With no bytes there is no
 * message. If this fails, MPI may still use both buffers. */
shl_status shl_group_pass(shl_group *group, int to, shl_value out, int from, void *in, size_t size,
                          const char *purpose, shl_error *error);

/* Succeeds if every rank's `status` is SHL_OK. Otherwise all get the status and message of the
 * first rank that failed. `error` holds this rank's message, and is not NULL. */
shl_status shl_group_agree(shl_group *group, shl_status status, const char *purpose,
                           shl_error *error);

typedef struct shl_setting {
    const char *name;
    uint64_t value;
} shl_setting;

/* Fails, naming the first that differs, unless up to SHL_MAX_WORDS settings match on all ranks. */
shl_status shl_group_compare(shl_group *group, const shl_setting *settings, size_t count,
                             const char *purpose, shl_error *error);

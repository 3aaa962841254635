/* Shardline over MPI ranks. Link libshardline_mpi; the conventions of shardline.h apply.
 *
 * Calls marked collective are made by every rank of the group, in the same order. If one fails on
 * one rank it fails on all, with that rank's message. The exceptions are SHL_ERR_TIMEOUT and
 * SHL_ERR_COMM, after which the group is of no further use: end the job with shl_abort. MPI and
 * NCCL are called on the calling thread only, so a plain MPI_Init is enough.
 */
#ifndef SHARDLINE_MPI_H
#define SHARDLINE_MPI_H

#include <mpi.h>

#include "shardline.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum shl_barrier {
    SHL_BARRIER_AUTO = 0, /* MPI, then NCCL if every rank has a GPU of its own */
    SHL_BARRIER_MPI = 1   /* never load NCCL */
} shl_barrier;

typedef struct shl_group_options {
    size_t struct_size;
    double timeout;  /* seconds that a wait across ranks may last; default 600 */
    void *nccl_comm; /* your ncclComm_t over the same ranks, for the epoch barrier; it is borrowed,
                        and never aborted. Default NULL: the group makes its own if it needs one */
    shl_barrier barrier;
    int32_t stop_lag; /* steps that shl_group_end_step gives the ranks to agree, up to 64; default
                         0: two, and one more for each doubling of the ranks */
} shl_group_options;

typedef struct shl_group_info {
    int32_t rank, world;
    int32_t local_rank, local_world; /* among the group's ranks on this node */
    int32_t cpus;                    /* this rank's share of the CPUs it may run on, at least 1 */
    const char *barrier;             /* "nccl" or "mpi"; settled by opening a loader on a GPU */
    const char *barrier_reason;      /* why it is not NCCL, or "" */
    int32_t stop_lag;
    int32_t node, nodes; /* numbered in the order of their first ranks */
} shl_group_info;

/* The same on every rank, at the same step. */
typedef struct shl_step_verdict {
    int32_t stop;   /* 1 if a rank asked for that, or caught a signal: save, and leave the loop */
    int32_t signal; /* which, or 0 */
    const shl_state *confirmed; /* of an earlier step that all ranks have ended; NULL at first */
    uint64_t confirmed_steps;   /* that it counts */
} shl_step_verdict;

/* Statistics over all ranks, member by member. */
typedef struct shl_spread {
    const shl_statistics *least, *mean, *most;
    const shl_statistics *slowest; /* all of the rank that has spent the least time in barriers, */
    int32_t slowest_rank;          /* since the others waited for it */
} shl_spread;

typedef struct shl_group shl_group;

SHL_API void shl_group_options_init(shl_group_options *options, size_t size);

/* Collective over `comm`, which is duplicated. `options` may be NULL. A launch in which each
 * of several processes has a world of its own is refused, unless `comm` is MPI_COMM_SELF. */
SHL_API shl_status shl_group_open(MPI_Comm comm, const shl_group_options *options,
                                  shl_group **group, shl_error *error);

/* The same for a Fortran handle, as mpi4py's py2f() also gives. */
SHL_API shl_status shl_group_open_fortran(MPI_Fint comm, const shl_group_options *options,
                                          shl_group **group, shl_error *error);

/* Valid until the group is closed. */
SHL_API const shl_group_info *shl_group_get_info(const shl_group *group);

/* Collective. Rank 0 reads the manifest and broadcasts it. A rank that names another path, such
 * as a local copy, reads its own, which must describe the same data. */
SHL_API shl_status shl_group_open_dataset(shl_group *group, const char *path, shl_dataset **dataset,
                                          shl_error *error);

/* Collective. shl_dataset_open_files, with the ranks sharing the work. Each reads the slab with its
 * own number, unless SHL_SLAB_WHOLE is asked for. */
SHL_API shl_status shl_group_open_files(shl_group *group, const shl_files_options *options,
                                        shl_dataset **dataset, shl_error *error);

/* Collective. shl_dataset_read_scalars for all samples, with the ranks sharing the work. */
SHL_API shl_status shl_group_read_scalars(shl_group *group, shl_dataset *dataset, const char *field,
                                          shl_dtype dtype, void *values, shl_error *error);

/* Collective. shl_loader_open with the group's rank, world, local rank and memory sharers, and by
 * default a worker per CPU of this rank's share. Fails unless all ranks agree on the dataset and on
 * every option that decides what a batch holds. On a stream, shl_loader_next is then collective
 * too, and needs the group to be open. */
SHL_API shl_status shl_group_open_loader(shl_group *group, shl_dataset *dataset,
                                         const shl_loader_options *options, shl_loader **loader,
                                         shl_error *error);

/* Collective, and optional. Ends the loader's epoch, finished or not. Ranks meet through MPI and
 * check that together they received each position of their steps once. If the group's barrier is
 * "nccl", an all-reduce follows on `stream`, and only then has every rank's stream finished on
 * return. */
SHL_API shl_status shl_group_end_epoch(shl_group *group, shl_loader *loader, void *stream,
                                       shl_error *error);

/* Collective. shl_loader_save, which also checks that all ranks are at the same step. */
SHL_API shl_status shl_group_save(shl_group *group, shl_loader *loader, shl_state *state,
                                  shl_error *error);

/* Collective. shl_loader_restore with rank 0's bytes; the other ranks may pass NULL. */
SHL_API shl_status shl_group_restore(shl_group *group, shl_loader *loader, const void *state,
                                     size_t size, shl_error *error);

/* Collective. shl_loader_take_statistics on all ranks, with the group's barriers since the last
 * such call. The spread is valid until the next. */
SHL_API shl_status shl_group_take_statistics(shl_group *group, shl_loader *loader,
                                             const shl_spread **spread, shl_error *error);

/* Has these signals, or for NULL SIGUSR1 and SIGTERM, ask for a stop until the group is closed.
 * Earlier handlers are still called. Only one group of a process can watch. */
SHL_API shl_status shl_group_watch_signals(shl_group *group, const int *signals, size_t count,
                                           shl_error *error);

/* Asks for a stop, from now on. Any thread, or a signal handler of your own. */
SHL_API void shl_group_request_stop(shl_group *group);

/* Optional: every rank calls it after each of the same steps. It starts a reduction, and completes
 * the one from `stop_lag` calls ago, so it waits only for a rank that is so far behind. The verdict
 * is valid until the next call. */
SHL_API shl_status shl_group_end_step(shl_group *group, shl_loader *loader,
                                      const shl_step_verdict **verdict, shl_error *error);

/* Collective. Opens a writer per rank for one dataset, on a file system that all ranks share. Each
 * appends its own samples, or none. Ids count through rank 0's, then rank 1's, and so on. */
SHL_API shl_status shl_group_open_writer(shl_group *group, const char *path,
                                         const shl_writer_options *options, shl_writer **writer,
                                         shl_error *error);

/* Collective. Makes a dataset of what all ranks appended. Each then closes its writer. */
SHL_API shl_status shl_group_commit(shl_group *group, shl_writer *writer, shl_error *error);

/* Collective; before MPI_Finalize. Datasets and loaders may be closed before or after it. */
SHL_API void shl_group_close(shl_group *group);

/* Prints the error to standard error and aborts the job with status 1. For any rank, alone: its
 * peers may be inside collectives of your own, where nothing else reaches them. It first waits,
 * for some seconds at most, until the launcher has taken this rank's output. */
SHL_API __attribute__((noreturn)) void shl_abort(MPI_Comm comm, const shl_error *error);
SHL_API __attribute__((noreturn)) void shl_abort_fortran(MPI_Fint comm, const shl_error *error);

#ifdef __cplusplus
}
#endif

#endif

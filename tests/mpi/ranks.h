/* What the MPI tests share. All ranks work in rank 0's scratch folder. */
#pragma once

#include "shardline_mpi.h"
#include "support.h"

extern int rank, world;

/* Collective over all ranks, whatever `comm` is. */
shl_group *open_group(MPI_Comm comm, double timeout, void *nccl_comm);

/* Collective. The numbers dataset, written by all ranks of the group. */
shl_dataset *share_numbers(shl_group *group, const char *path, uint64_t samples);

/* Takes up to `steps` batches, and counts their samples in `seen` unless NULL. */
void take_steps(shl_loader *loader, void *stream, int steps, int *seen);

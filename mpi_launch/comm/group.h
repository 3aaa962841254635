/* A group of MPI ranks as the command sees it: with its internals, and messages between two. */
#pragma once

#include "ranks/group.h"
#include "shardline_mpi.h"

/* Sends to one rank while receiving from another, less than 2 GiB each. With no bytes there is no
 * message. If this fails, MPI may still use both buffers. The group is shl_group_open's. */
shl_status shl_group_pass(shl_group *group, int to, shl_value out, int from, void *in, size_t size,
                          const char *purpose, shl_error *error);

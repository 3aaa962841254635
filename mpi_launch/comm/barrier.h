/* The epoch barrier. */
#pragma once

#include "comm/group.h"

/* Collective. Sets NCCL up for this loader's GPU if all ranks can use it and the group has none
 * yet; otherwise notes why MPI alone serves. `error` is not NULL. */
shl_status shl_barrier_prepare(shl_group *group, const shl_loader_info *loader, shl_error *error);

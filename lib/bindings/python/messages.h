/* The table of messages, filled with the MPI that mpi4py has loaded. */
#pragma once

#include "shardline_group.h"

/* `mpi` is the _Mpi of _messages.py. */
shl_messages messages_over(void *mpi);

/* The table of messages, filled with the MPI that mpi4py has loaded. */
#pragma once

#include "shardline_group.h"

/* `mpi` is the _Mpi of _messages.py. It and the group must last until MPI ends. */
shl_messages messages_over(void *mpi, shl_group *group);

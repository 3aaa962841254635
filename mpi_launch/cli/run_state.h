/* The state file of `shardline run`, and stopping for a signal. Without a path, all do nothing. */
#pragma once

#include "comm/group.h"

typedef struct run_state {
    const char *path;
    uint64_t save_every; /* steps; 0 for never */
    int signal;          /* that all ranks have stopped for, or 0 */
    bool is_locked;      /* on rank 0, */
    int lock;            /* through PATH.lock */
} run_state;

/* Before MPI starts: keeps the signals waiting until they can be caught. */
void run_state_hold_signals(const run_state *state);

/* Collective. Refuses a file that another job is using. Restores the loader if the file is there,
 * and proves that it can be written. */
shl_status run_state_open(run_state *state, shl_group *group, shl_loader *loader, shl_error *error);

/* After each step, on every rank. It may fail on one alone. */
shl_status run_state_end_step(run_state *state, shl_group *group, shl_loader *loader,
                              shl_error *error);

/* Collective, for a state that all ranks have confirmed. */
shl_status run_state_write(const run_state *state, shl_group *group, const shl_state *bytes,
                           shl_error *error);

/* Before the group closes: a late signal must not spoil the exit. */
void run_state_close(run_state *state);

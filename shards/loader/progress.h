/* Where the caller stands, and moving elsewhere. All calls here are made with the lock. */
#pragma once

#include "sampler/schedule.h"

/* Decides which epochs may be prepared. */
typedef struct shl_lookahead {
    uint64_t epochs;  /* that the caller means to run, or 0 */
    bool is_placed;   /* the caller has said where to start, or need not */
    bool fills_cache; /* this is the first epoch through one */
    bool has_asked;
    uint64_t placed_epoch, asked_epoch;
} shl_lookahead;

typedef struct shl_loader_progress {
    shl_epoch_position at; /* the step that the caller gets next */
    bool end_reported;
    bool is_restored; /* and has not moved since */
    uint64_t steps;
    shl_tally tally;
    double skipped;       /* samples, in this epoch */
    uint64_t warnings[8]; /* hashes of those that batches have given */
    double bad_share;     /* that may be */
    shl_lookahead lookahead;
    shl_error failure;
    bool is_waiting;
} shl_loader_progress;

shl_epoch_set shl_lookahead_epochs(const shl_lookahead *lookahead);

/* Fails if the loader has failed, or was cancelled. */
shl_status shl_loader_check_running(const shl_loader *loader, shl_error *error);

/* The same, and for a stream that runs once. `what` completes "a stream cannot ...". */
shl_status shl_loader_check_movable(const shl_loader *loader, const char *what, shl_error *error);

/* Notes that the caller wants a batch of its present epoch. */
void shl_loader_ask(shl_loader *loader);

/* The rest may drop the lock. This keeps what was prepared, if that comes next anyway. */
void shl_loader_go_to(shl_loader *loader, shl_epoch_position there);

/* Discards what was prepared. Until the resume, no thread uses the schedule or the plan. */
void shl_loader_pause(shl_loader *loader);
void shl_loader_resume(shl_loader *loader, shl_epoch_position at);

/* Tells the shared cache, whose deadlines run meanwhile, whether the caller waits for a batch. */
void shl_loader_set_waiting(shl_loader *loader, bool is_waiting);

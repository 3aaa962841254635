/* Reading ahead of the workers, on threads that do nothing else. All of it is under the loader's
 * lock, and so are the calls, but for the open and the close.
 *
 *     TO_LIST -> (busy) -> NOTING -> (busy) -> READING -> READY -> passed by the workers
 *
 * The legs in hand are consecutive, and only the last may be short of READING. A worker claims rows
 * once their leg is ready, and reads for itself whatever the leg lacks. So a failure here needs no
 * report: the worker meets it again, and names the sample.
 *
 * From the page cache, reading ahead only costs a copy. Unless told otherwise, it is therefore on
 * only while some reads have to wait. */
#pragma once

#include <pthread.h>

#include "loader/legs.h"

typedef enum shl_stage {
    SHL_STAGE_TO_LIST,
    SHL_STAGE_BUSY, /* one thread lists or merges */
    SHL_STAGE_NOTING,
    SHL_STAGE_READING,
    SHL_STAGE_READY
} shl_stage;

typedef struct shl_leg_in_hand {
    shl_leg leg;
    shl_stage stage;
    size_t ids, claimed; /* while noting */
    int tasks;           /* under way */
    int users;           /* workers */
    shl_traffic traffic; /* that no batch has counted yet */
} shl_leg_in_hand;

typedef struct shl_fetcher {
    shl_loader *loader;
    pthread_t thread;
    shl_reader *reader;
    shl_bytes reads;
    const char *task; /* at hand, */
    double start;     /* and since when */
} shl_fetcher;

/* All zero is none. */
typedef struct shl_ahead {
    int64_t budget; /* as it was asked for */
    shl_pace pace;
    uint8_t *memory;
    shl_fetcher *fetchers;
    int fetcher_count, thread_count;
    pthread_cond_t work; /* fetchers wait here */

    bool is_forced, is_on;
    int64_t slowness;
    shl_leg_in_hand legs[SHL_MOST_LEGS]; /* a ring */
    int first, count;
    shl_spot cursor; /* behind the last leg */
} shl_ahead;

/* Before the workers start. Close it also if this fails. */
shl_status shl_ahead_open(shl_loader *loader, const shl_loader_options *options, shl_error *error);

/* Once the loader is cancelled. */
void shl_ahead_close(shl_loader *loader);

/* Forgets all legs. No thread may be busy. */
void shl_ahead_reset(shl_ahead *ahead);

/* After a reset, fits the memory to the schedule as it now is. If this fails, nothing changes. */
shl_status shl_ahead_resize(shl_loader *loader, shl_error *error);

/* Has the fetchers look for work, after anything that may have made some. */
void shl_ahead_wake(shl_loader *loader);

/* Whether the row that is next to be claimed may be, and its leg or NULL. */
bool shl_ahead_admits(shl_loader *loader, shl_epoch_position row, shl_leg_in_hand **leg);

/* Empties a thread's meter into `traffic`, and learns from it how slow storage is. */
void shl_ahead_account(shl_ahead *ahead, shl_io_statistics *meter, shl_traffic *traffic);

/* The extents that this rank owns. Each is read whole, on a thread of the keeper's, once somebody
 * asks for a part of it, and stays for good. So a job keeps only what it uses, and where room is
 * short, what it has used first: under a shuffle that gets as many hits as any other part. */
#pragma once

#include "shared/extents.h"

typedef struct shl_keeper shl_keeper;

typedef struct shl_keeper_options {
    shl_extents extents;
    int rank;
    shl_placed_source *sources; /* in order; they must outlast its stop */
    size_t source_count;
    bool is_on_disk; /* the sources' own layers keep what is read */
} shl_keeper_options;

/* Close it also if this fails. */
shl_status shl_keeper_open(const shl_keeper_options *options, shl_keeper **keeper,
                           shl_error *error);

/* Frees the extents, and leaves the sources alone from now on. Others may be reading. */
void shl_keeper_stop(shl_keeper *keeper);
void shl_keeper_close(shl_keeper *keeper);

/* The most that it will take. */
uint64_t shl_keeper_memory(const shl_keeper *keeper);

/* These numbers are sent. */
typedef enum shl_holding {
    SHL_HELD,
    SHL_BEING_READ,
    SHL_NO_ROOM,   /* and never will be */
    SHL_UNREADABLE /* for now; whoever needs these bytes will learn why from the source */
} shl_holding;

/* Of bytes within one source and one of its own extents. It never waits for the source. */
shl_holding shl_keeper_read(shl_keeper *keeper, uint64_t address, uint64_t size, uint8_t *to);

/* Adds what it has asked of the sources since the last call. */
void shl_keeper_take_traffic(shl_keeper *keeper, shl_traffic *sum);

typedef struct shl_keeper_work {
    bool is_reading;
    double seconds; /* for which it has been */
} shl_keeper_work;

shl_keeper_work shl_keeper_get_work(shl_keeper *keeper);

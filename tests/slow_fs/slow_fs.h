/* A pretended shared file system. Preloaded or linked, it stands between a program and the files
 * whose paths hold some text: it delays, fails and counts their opens, reads and writes.
 *
 * A preloaded one takes each setting from the variable named beside it. As the process ends, it
 * appends its counts to the file SLOW_FS_LOG, as a line of JSON. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
    SHORT_READ = -1, /* a fault, beside those of errno */
    AT_OPEN = 1,
    AT_READ = 2
};

/* Change them only while no other thread uses files. Each 0 leaves things as they are. */
typedef struct slow_fs_settings {
    const char *path;   /* SLOW_FS_PATH */
    double read_ms;     /* SLOW_FS_READ_MS: added to each read */
    double open_ms;     /* SLOW_FS_OPEN_MS */
    double megabytes;   /* SLOW_FS_MEGABYTES: a second, for the whole process */
    int fault;          /* SLOW_FS_FAULT; after ESTALE, a descriptor fails until it is closed */
    int every_read;     /* SLOW_FS_EVERY_READ: of so many, one has that fault */
    int every_open;     /* SLOW_FS_EVERY_OPEN */
    int refuses_direct; /* SLOW_FS_REFUSES_DIRECT: AT_OPEN or AT_READ */
    uint64_t room;      /* SLOW_FS_ROOM: bytes that may be written before the disk is full */
} slow_fs_settings;

typedef struct slow_fs_counts {
    _Atomic uint64_t opens, reads, bytes, direct_reads; /* that succeeded */
    _Atomic uint64_t faults, most_in_flight, written;
} slow_fs_counts;

extern slow_fs_counts slow_fs_count;

/* Also sets the counts to 0. A new path holds for files that are opened from now on. */
void slow_fs_set(slow_fs_settings settings);

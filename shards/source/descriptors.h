/* The budget of open descriptors that a dataset's sources share, whoever reads through them.
 *
 * Reading an open file takes no lock, and writes to no cache line of another thread's: the reader
 * names the descriptor in a hazard pointer of its own, and then looks at its state. Who closes it
 * changes the state, and then looks at the hazards. So at least one of them sees the other. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

/* One file's, and the budget's to change. All zero is closed. */
typedef struct shl_descriptor {
    _Atomic enum shl_descriptor_state {
        SHL_DESCRIPTOR_CLOSED,
        SHL_DESCRIPTOR_OPENING, /* others wait, since each open loads a server that ranks share */
        SHL_DESCRIPTOR_OPEN,
        SHL_DESCRIPTOR_FAILED /* its last user closes it */
    } state;
    int fd, users; /* those without a hazard pointer */
    bool is_direct;
    struct shl_descriptor *earlier, *later; /* in the ring of open ones */
} shl_descriptor;

enum {
    SHL_HAZARDS = 64
};

typedef struct shl_hazard {
    shl_descriptor *_Atomic descriptor;
    char rest_of_line[56];
} shl_hazard;

typedef struct shl_descriptors {
    size_t capacity;
    int highest;                /* the number beyond which the whole process is short of them */
    atomic_bool refuses_direct; /* a file system has refused O_DIRECT */
    struct timespec made;       /* by the clock of files' times: before any of them was looked at */
    atomic_bool has_evicted;
    atomic_uint readers; /* that have been given a hazard pointer, in turn */
    char apart[64];
    shl_hazard hazards[SHL_HAZARDS];

    pthread_mutex_t lock; /* guards all below and each descriptor; never held over a system call */
    pthread_cond_t opened;
    shl_descriptor *oldest;
    size_t count;
} shl_descriptors;

/* A descriptor that stays open until it is given back. */
typedef struct shl_lease {
    shl_descriptor *descriptor;
    shl_hazard *hazard; /* or NULL */
    int fd;
    bool is_direct;
    bool is_kept;    /* by the budget, beyond this lease */
    bool will_stay;  /* most likely, since the budget has had room for all files so far */
    bool is_awaited; /* others wait for the outcome of its open */
} shl_lease;

/* It needs no freeing, but must stay where it is once it is used. */
shl_descriptors shl_descriptors_make(void);

/* How many a budget keeps. */
size_t shl_descriptors_allowed(void);

/* False if the file is not open. The caller then sets the lease's `fd`, to -1 if opening fails, and
 * calls shl_descriptors_offer. `reader` is the thread's own, and 0 at first. */
bool shl_descriptors_lease(shl_descriptors *descriptors, shl_descriptor *descriptor,
                           unsigned *reader, shl_lease *lease);
void shl_descriptors_offer(shl_descriptors *descriptors, shl_lease *lease);

/* A descriptor that `has_failed` is lent no more. */
void shl_descriptors_give_back(shl_descriptors *descriptors, const shl_lease *lease,
                               bool has_failed);

/* For a process that has run out: closes half of those that it keeps, as far as they are idle. */
void shl_descriptors_shed(shl_descriptors *descriptors);

/* Closes one that nobody has a lease on. */
void shl_descriptors_drop(shl_descriptors *descriptors, shl_descriptor *descriptor);

/* A loader's slots, and the lock under which its threads meet.
 *
 *     free list -> WAITING -> FILLING -> READY -> LENT -> RETURNING -> free list
 *                 '--------- the steps ---------'
 *
 * The steps are consecutive, beginning with the one that the caller gets next. Workers claim rows
 * of the last, and add a slot when that has none left, so that none of them idles at the end of a
 * batch or an epoch. */
#pragma once

#include <pthread.h>

#include "batch/data.h"
#include "sampler/schedule.h"

typedef enum shl_slot_state {
    SHL_SLOT_FREE,
    SHL_SLOT_WAITING, /* for the device to finish with its last contents */
    SHL_SLOT_FILLING,
    SHL_SLOT_AWAITS_CALLER, /* filled but for what only the caller's thread may load */
    SHL_SLOT_READY,         /* filled and on its way to the device, or failed */
    SHL_SLOT_LENT,
    SHL_SLOT_RETURNING
} shl_slot_state;

typedef struct shl_slot {
    shl_batch_data data; /* first, so that a batch leads back to its slot */
    shl_loader *loader;
    shl_slot_state state;
    struct shl_slot *next;
    uint64_t positions, checksum; /* that its step takes, and of its samples' own, over all ranks */
    uint64_t parts, claimed, filled; /* of rows */
    uint64_t number;                 /* of a planned step, */
    shl_bytes pieces;                /* and what it holds */
    uint64_t *ids;                   /* of a stream's samples */
    bool is_counted;                 /* the ranks have added up those */
} shl_slot;

typedef struct shl_slot_list {
    shl_slot *first, *last;
} shl_slot_list;

typedef struct shl_queue {
    shl_slot *slots;
    int slot_count;

    /* Guards all below and the slots' state. Taking it after writing rows publishes them. */
    pthread_mutex_t lock;
    pthread_cond_t work;    /* workers wait here for rows to claim */
    pthread_cond_t changed; /* callers wait here for a ready slot, or for threads to leave */
    shl_slot_list steps, free;
    shl_epoch_position upcoming; /* the step after the last */
    shl_epoch_set epochs;        /* whose steps may be started */
    int busy;                    /* threads working on a slot, outside the lock */
    int callers;                 /* threads inside a call that may drop the lock */
    int lent;
    int references; /* the open loader, and each lent batch */
    bool cancelled, closed;
    /* Set while cancelled or moving. Workers also read it outside the lock, to stop early; what
     * they leave unfinished is then never delivered. */
    atomic_bool halted;
} shl_queue;

/* With one reference, and no slots yet. */
void shl_queue_init(shl_queue *queue);
shl_status shl_queue_add_slots(shl_queue *queue, shl_loader *loader, const shl_plan *plan,
                               shl_device *device, int count, shl_error *error);
void shl_queue_free(shl_queue *queue);

void shl_slots_push(shl_slot_list *list, shl_slot *slot);
void shl_slots_push_front(shl_slot_list *list, shl_slot *slot);
shl_slot *shl_slots_pop(shl_slot_list *list);

/* These bracket a call that may drop the lock, so that a close on another thread waits for it. */
void shl_queue_enter(shl_queue *queue);
void shl_queue_leave(shl_queue *queue);

/* These drop and retake the lock around work on a slot. */
void shl_queue_begin_work(shl_queue *queue);
void shl_queue_end_work(shl_queue *queue);

/* With the lock, which it drops meanwhile. Halts, waits until no thread works on a slot, and then
 * frees those of all steps. */
void shl_queue_discard(shl_queue *queue);

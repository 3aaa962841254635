/* The loader's shared state. open.c builds it and takes it down, ahead.c reads ahead, workers.c
 * fills slots, send.c sends them to the device, deliver.c hands them to the caller, progress.c
 * moves between epochs and states, and streams.c has what differs for a stream.
 *
 *     free list -> WAITING -> FILLING -> READY -> LENT -> RETURNING -> free list
 *                 '--------- the queue ---------'
 *
 * The queue holds consecutive steps, beginning with the one that the caller gets next. Workers
 * claim rows of its last slot, and add a slot when that has none left, so that none of them idles
 * at the end of a batch or an epoch. */
#pragma once

#include <pthread.h>

#include "dataset/feeds/stream.h"
#include "device/device.h"
#include "device/numa.h"
#include "loader/ahead.h"
#include "loader/filler.h"
#include "loader/timing.h"
#include "sampler/schedule.h"

typedef enum shl_slot_state {
    SHL_SLOT_FREE,
    SHL_SLOT_WAITING, /* for the device to finish with its last contents */
    SHL_SLOT_FILLING,
    SHL_SLOT_LATE,  /* filled but for what only the caller's thread may load */
    SHL_SLOT_READY, /* filled and on its way to the device, or failed */
    SHL_SLOT_LENT,
    SHL_SLOT_RETURNING
} shl_slot_state;

typedef struct shl_slot {
    shl_batch batch; /* first, so that a batch leads back to its slot */
    shl_loader *loader;
    shl_buffer buffer;
    shl_parcel parcel;
    shl_tensor *tensors;
    const shl_tensor **tensor_list;

    shl_slot_state state;
    struct shl_slot *next;
    shl_order order;
    uint64_t positions;       /* that its step takes, over all ranks */
    uint64_t *ids;            /* of a stream's samples */
    bool is_counted;          /* the ranks have added up those */
    uint64_t claimed, filled; /* parts of rows */
    atomic_uint *progress;    /* per row, if it has several parts */
    shl_outcome outcome;
    shl_traffic traffic;
} shl_slot;

typedef struct shl_slot_list {
    shl_slot *first, *last;
} shl_slot_list;

typedef struct shl_worker {
    shl_loader *loader;
    pthread_t thread;
    shl_filler filler;
    shl_shift shift;
    bool is_callers; /* it has no thread */
    bool is_starved; /* its last step found rows whose reads were still on their way */
} shl_worker;

struct shl_loader {
    /* Fixed once open, but for the size of pictures, which changes only while no worker is busy. */
    shl_loader_info info;
    shl_dataset *dataset;
    shl_schedule schedule;
    shl_plan plan;
    shl_device device;
    shl_numa_binding numa;
    shl_handover handover;
    shl_stream *stream; /* or NULL */
    shl_sum sum;
    void *sum_context;
    uint64_t rows_per_claim, epochs;
    double bad_share;
    shl_error warning;
    shl_slot *slots;
    shl_worker *workers; /* at least one: without threads, the caller acts as it. With late
 outputs the last is the caller's */
    int slot_count, worker_count, thread_count;

    /* Guards all below and the slots' state. Taking it after writing rows publishes them. */
    pthread_mutex_t lock;
    pthread_cond_t work;    /* workers wait here for rows to claim */
    pthread_cond_t changed; /* callers wait here for a ready slot, or for threads to leave */
    shl_slot_list queue, free;
    shl_epoch_position upcoming; /* the step after the queue's last */
    shl_ahead ahead;
    shl_timing timing;
    int busy;    /* threads working on a slot or a leg, outside the lock */
    int callers; /* threads inside a call that may wait */
    int lent;
    int references; /* the open loader, and each lent batch */
    bool cancelled, closed;
    /* Set while cancelled or discarding the queue. Workers also read it outside the lock, to stop
     * early; what they leave unfinished is then never delivered. */
    atomic_bool halted;

    /* Which epochs may be prepared: see shl_loader_may_prepare. */
    bool is_placed, has_asked, fills_cache;
    uint64_t placed_epoch, asked_epoch;

    /* What the caller has received. */
    shl_epoch_position place;
    uint64_t first_position; /* of this epoch's first step here: 0, or where a restore went on */
    bool end_reported, stream_has_ended;
    bool is_restored; /* and has not moved since */
    uint64_t steps;
    shl_tally tally;
    uint64_t skipped; /* rows, in this epoch */
    shl_error failure;
};

static inline void shl_slots_push(shl_slot_list *list, shl_slot *slot) {
    slot->next = NULL;
    *(list->last ? &list->last->next : &list->first) = slot;
    list->last = slot;
}

static inline void shl_slots_push_front(shl_slot_list *list, shl_slot *slot) {
    slot->next = list->first;
    list->first = slot;
    list->last = list->last ? list->last : slot;
}

static inline shl_slot *shl_slots_pop(shl_slot_list *list) {
    shl_slot *slot = list->first;
    if (slot)
        list->first = slot->next;
    if (!list->first)
        list->last = NULL;
    return slot;
}

static inline shl_row shl_slot_row(shl_slot *slot, uint64_t index, unsigned part) {
    uint64_t position = slot->batch.position + index;
    return (shl_row){
        .buffer = slot->buffer.host,
        .parcel = &slot->parcel,
        .index = index,
        .id = index < slot->batch.count ? shl_order_at(&slot->order, position) : SHL_NO_SAMPLE,
        .epoch = slot->batch.epoch,
        .position = position,
        .order = &slot->order,
        .part = slot->progress ? part : SHL_ALL_PARTS,
        .progress = slot->progress ? slot->progress + index : NULL,
    };
}

/* These bracket work on a slot or a leg. */
static inline void shl_loader_leave_lock(shl_loader *loader) {
    loader->busy++;
    pthread_mutex_unlock(&loader->lock);
}

static inline void shl_loader_retake_lock(shl_loader *loader) {
    pthread_mutex_lock(&loader->lock);
    if (--loader->busy == 0 && loader->halted)
        pthread_cond_broadcast(&loader->changed);
}

/* A worker thread's whole life. */
void *shl_worker_run(void *worker);

/* With the lock, which it drops meanwhile. Does one piece of work; false if there is none. */
bool shl_worker_step(shl_worker *worker);

/* With the lock. After a step that found nothing, and a wait that began at `start`. */
void shl_worker_note_rest(shl_worker *worker, double start);

/* With the lock, which it drops meanwhile. The caller's part of a slot that is late. */
void shl_slot_finish_late(shl_loader *loader, shl_slot *slot);

/* Without the lock, for the one thread that filled the last row. A failure goes into the slot. */
void shl_slot_send(shl_worker *worker, shl_slot *slot);

/* With the lock. Waits until no thread works on a slot, then empties the queue. */
void shl_loader_discard_queue(shl_loader *loader);

/* These bracket a call that may drop the lock, so that a close on another thread waits for it. */
void shl_loader_enter(shl_loader *loader);
void shl_loader_leave(shl_loader *loader);

/* With the lock. Fails if the loader has failed, or was cancelled. */
shl_status shl_loader_check_running(const shl_loader *loader, shl_error *error);

/* With the lock. Keeps the queue if that comes next anyway. */
void shl_loader_go_to(shl_loader *loader, shl_epoch_position place);

/* With the lock, as is the next. */
bool shl_loader_may_prepare(const shl_loader *loader, uint64_t epoch);

/* Notes that the caller wants a batch of its present epoch. */
void shl_loader_ask(shl_loader *loader);

/* Writes the loader's info, from settled options; and again the part that a restore can change. */
void shl_loader_describe(shl_loader *loader, const shl_loader_options *options);
void shl_loader_describe_order(shl_loader *loader);

/* Makes the schedule of a stream, which has an epoch without an end. */
shl_status shl_loader_schedule_stream(shl_loader *loader, const shl_loader_options *options,
                                      shl_error *error);

/* Once the slots are made. */
shl_status shl_loader_start_stream(shl_loader *loader, int workers, shl_error *error);

/* Without the lock, for the one thread that starts the slot. */
shl_status shl_slot_take_from_stream(shl_slot *slot, shl_error *error);

/* With the lock, which it drops meanwhile. Gives the slot that comes next its global count, or
 * returns SHL_END. */
shl_status shl_slot_count_stream(shl_slot *slot, shl_error *error);

/* Frees a slot's buffer and parcel. */
void shl_slot_retire(shl_slot *slot);

/* Drops a reference; the last frees the loader. */
void shl_loader_drop(shl_loader *loader);

/* Refuses a settled plan that the job's cgroup has no room for. It may lower `read_ahead`. */
shl_status shl_loader_fit_memory(const shl_loader *loader, shl_loader_options *options,
                                 shl_error *error);

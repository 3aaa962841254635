/* The producing side: starting slots, and claiming their rows. */
#include "base/clock.h"
#include "device/nvtx.h"
#include "loader/loader.h"

enum {
    GROUP = 16 /* rows that are announced together: about as many misses as a core overlaps */
};

static uint64_t parts_of(const shl_slot *slot) {
    return slot->batch.rows * slot->loader->plan.parts;
}

static const char *kind_of(const shl_worker *worker) {
    return worker->is_callers ? "caller" : "worker";
}

static int number_of(const shl_worker *worker) {
    return worker->is_callers ? 0 : worker->filler.worker;
}

static void note(const shl_worker *worker, double *sum, const char *name, double start) {
    shl_timing_add(&worker->loader->timing, sum, name, start, kind_of(worker), number_of(worker));
}

static void begin_shift(shl_worker *worker) {
    shl_loader_leave_lock(worker->loader);
    shl_nvtx_push("shardline: fill rows");
    shl_shift_begin(&worker->shift, &worker->filler.reader->io->watch);
}

static void end_shift(shl_worker *worker) {
    shl_io *io = worker->filler.reader->io;
    shl_shift_end(&worker->shift, &io->watch, io->statistics.waits > 0);
    shl_nvtx_pop();
    shl_loader_retake_lock(worker->loader);
    shl_timing_add_shift(&worker->loader->timing, &worker->shift, io->statistics.waits > 0,
                         kind_of(worker), number_of(worker));
}

static void account(shl_worker *worker, shl_slot *slot) {
    shl_ahead *ahead = &worker->loader->ahead;
    bool was_on = ahead->is_on;
    shl_ahead_account(ahead, &worker->filler.reader->io->statistics, &slot->traffic);
    if (was_on && !ahead->is_on) /* others may wait for a leg that will not come */
        pthread_cond_broadcast(&worker->loader->work);
}

/* For the one thread that filled the last row. */
static void complete(shl_worker *worker, shl_slot *slot) {
    shl_loader *loader = worker->loader;
    bool is_late = loader->plan.has_late && slot->state != SHL_SLOT_LATE;
    if (!is_late && !shl_outcome_failed(&slot->outcome) && !loader->halted) {
        shl_loader_leave_lock(loader);
        bool is_timed = loader->device.kind == SHL_DEVICE_CUDA;
        double start = is_timed ? shl_now() : 0;
        shl_slot_send(worker, slot);
        shl_loader_retake_lock(loader);
        if (is_timed)
            note(worker, &loader->timing.sums.copy, "send", start);
    }
    account(worker, slot);
    if (loader->stream && slot->order.ids)
        shl_stream_give_back(loader->stream, slot->ids, slot->order.count);
    slot->state = is_late ? SHL_SLOT_LATE : SHL_SLOT_READY;
    pthread_cond_broadcast(&loader->changed);
}

/* Polls, because a blocking wait on a stuck stream could not be cancelled. */
static shl_status await_writable(shl_loader *loader, shl_slot *slot, shl_error *error) {
    for (double start = shl_now();; shl_pause_since(start)) {
        bool writable;
        SHL_TRY(loader->device.ops->is_writable(&loader->device, &slot->buffer, &writable, error));
        if (writable)
            return SHL_OK;
        if (loader->halted)
            return SHL_FAIL(error, SHL_ERR_CANCELLED, "cancelled");
    }
}

static shl_epoch_position next_step(const shl_loader *loader) {
    return shl_schedule_is_over(&loader->schedule, loader->upcoming)
               ? (shl_epoch_position){.epoch = loader->upcoming.epoch + 1}
               : loader->upcoming;
}

static void assign_next_step(shl_loader *loader, shl_slot *slot) {
    loader->upcoming = next_step(loader);
    shl_step step = shl_schedule_step(&loader->schedule, loader->upcoming);
    loader->upcoming.position += step.global_count;
    slot->order = shl_order_make(&loader->schedule.ordering, step.epoch);
    slot->batch.epoch = step.epoch;
    slot->batch.position = step.position;
    slot->batch.count = step.count;
    slot->batch.global_count = slot->positions = step.global_count;
    slot->traffic = (shl_traffic){0};
    slot->claimed = slot->filled = 0;
    shl_outcome_clear(&slot->outcome);
    shl_plan_describe(&loader->plan, &slot->buffer, &slot->batch, slot->tensors);
}

static void start_slot(shl_worker *worker) {
    shl_loader *loader = worker->loader;
    shl_slot *slot = shl_slots_pop(&loader->free);
    assign_next_step(loader, slot);
    slot->state = SHL_SLOT_WAITING;
    shl_slots_push(&loader->queue, slot);

    shl_loader_leave_lock(loader);
    bool is_timed =
        loader->device.pinned || loader->device.kind == SHL_DEVICE_CUDA || loader->stream;
    double start = is_timed ? shl_now() : 0;
    shl_status status = await_writable(loader, slot, &slot->outcome.failure.error);
    double writable = is_timed ? shl_now() : 0;
    if (status == SHL_OK && loader->stream)
        status = shl_slot_take_from_stream(slot, &slot->outcome.failure.error);
    if (status == SHL_OK)
        shl_parcel_clear(&slot->parcel, &loader->plan, slot->buffer.host);
    for (uint64_t row = 0; slot->progress && row < slot->batch.rows; row++)
        slot->progress[row] = 0;
    shl_loader_retake_lock(loader);

    loader->timing.sums.copy += writable - start;
    if (loader->stream)
        note(worker, &loader->timing.sums.read, "take from the stream", writable);
    slot->state = SHL_SLOT_FILLING;
    if (status != SHL_OK)
        slot->claimed = parts_of(slot);
    pthread_cond_broadcast(&loader->work);
    if (slot->claimed == parts_of(slot)) /* it failed, or this rank's slice is empty */
        complete(worker, slot);
}

/* A claim stays within a leg, which has the partner of its last row too. */
static uint64_t end_of_claim(const shl_slot *slot, const shl_leg_in_hand *leg) {
    const shl_plan *plan = &slot->loader->plan;
    uint64_t end = slot->claimed + slot->loader->rows_per_claim;
    if (leg && plan->parts == 1)
        end = SHL_MIN(end, leg->leg.end.position - slot->batch.position);
    if (shl_mixes(&plan->image)) /* partners go to one worker, which decodes each once */
        end += (slot->batch.position + end) % 2;
    return SHL_MIN(end, parts_of(slot));
}

static bool goes_on(const shl_loader *loader, const shl_outcome *outcome) {
    return !shl_outcome_failed(outcome) && !loader->halted;
}

static void fill_group(shl_worker *worker, shl_slot *slot, uint64_t first, size_t count,
                       shl_outcome *outcome) {
    uint64_t parts = worker->loader->plan.parts;
    shl_row rows[GROUP];
    for (size_t i = 0; i < count; i++)
        rows[i] = shl_slot_row(slot, (first + i) / parts, (unsigned)((first + i) % parts));
    shl_filler_expect(&worker->filler, rows, count);
    for (size_t i = 0; i < count && goes_on(worker->loader, outcome); i++) {
        shl_filler_fill(&worker->filler, &rows[i], outcome);
        if (rows[i].id != SHL_NO_SAMPLE && (first + i) % parts == 0) {
            outcome->count++;
            outcome->checksum += shl_positions_checksum(rows[i].position, rows[i].position + 1);
        }
    }
}

static void fill_rows(shl_worker *worker, shl_slot *slot, shl_leg_in_hand *leg) {
    shl_loader *loader = worker->loader;
    shl_io *io = worker->filler.reader->io;
    uint64_t begin = slot->claimed;
    uint64_t end = slot->claimed = end_of_claim(slot, leg);
    if (leg) {
        leg->users++;
        io->mode.prefetched = &leg->leg.haul;
        shl_traffic_add(&slot->traffic, &leg->traffic);
        leg->traffic = (shl_traffic){0};
    }

    begin_shift(worker);
    shl_outcome outcome;
    shl_outcome_clear(&outcome);
    for (uint64_t i = begin; i < end && goes_on(loader, &outcome); i += GROUP)
        fill_group(worker, slot, i, SHL_MIN(end - i, GROUP), &outcome);
    end_shift(worker);

    io->mode.prefetched = NULL;
    if (leg)
        leg->users--;
    account(worker, slot);
    shl_ahead_wake(loader);
    shl_outcome_add(&slot->outcome, &outcome);
    slot->filled += end - begin;
    if (slot->filled == parts_of(slot))
        complete(worker, slot);
}

void shl_slot_finish_late(shl_loader *loader, shl_slot *slot) {
    shl_worker *caller = &loader->workers[loader->worker_count - 1];
    begin_shift(caller);
    for (uint64_t i = 0; i < slot->batch.rows && goes_on(loader, &slot->outcome); i++) {
        shl_row row = shl_slot_row(slot, i, loader->plan.parts);
        shl_filler_fill(&caller->filler, &row, &slot->outcome);
    }
    end_shift(caller);
    complete(caller, slot);
}

bool shl_worker_step(shl_worker *worker) {
    shl_loader *loader = worker->loader;
    shl_slot *last = loader->queue.last;
    worker->is_starved = false;
    if (loader->halted || (last && last->state == SHL_SLOT_WAITING))
        return false;
    if (last && last->claimed < parts_of(last)) {
        uint64_t row = last->claimed / loader->plan.parts;
        shl_epoch_position place = {last->batch.epoch, last->batch.position + row};
        shl_leg_in_hand *leg = NULL;
        worker->is_starved = row < last->batch.count && !shl_ahead_admits(loader, place, &leg);
        if (worker->is_starved)
            return false;
        fill_rows(worker, last, leg);
        return true;
    }
    if (!loader->free.first || !shl_loader_may_prepare(loader, next_step(loader).epoch))
        return false;
    start_slot(worker);
    return true;
}

void shl_worker_note_rest(shl_worker *worker, double start) {
    if (worker->is_starved)
        note(worker, &worker->loader->timing.sums.storage, "wait for reads", start);
}

void *shl_worker_run(void *argument) {
    shl_worker *worker = argument;
    shl_loader *loader = worker->loader;
    pthread_mutex_lock(&loader->lock);
    while (!loader->cancelled)
        if (!shl_worker_step(worker)) {
            double start = worker->is_starved ? shl_now() : 0;
            pthread_cond_wait(&loader->work, &loader->lock);
            shl_worker_note_rest(worker, start);
        }
    pthread_mutex_unlock(&loader->lock);
    return NULL;
}

void shl_loader_discard_queue(shl_loader *loader) {
    loader->halted = true;
    while (loader->busy > 0)
        pthread_cond_wait(&loader->changed, &loader->lock);
    for (shl_slot *slot; (slot = shl_slots_pop(&loader->queue));) {
        slot->state = SHL_SLOT_FREE;
        shl_slots_push(&loader->free, slot);
    }
    shl_ahead_reset(&loader->ahead);
    loader->halted = loader->cancelled;
    pthread_cond_broadcast(&loader->work);
}

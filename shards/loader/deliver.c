/* The consuming side: lending batches in order. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "device/nvtx.h"
#include "loader/loader.h"

/* It drops the lock meanwhile. Returns by when the shared cache needs this again. */
static double move_messages(shl_loader *loader) {
    if (!loader->shared || !shl_messenger_needs_polling(loader->shared->messenger))
        return INFINITY;
    pthread_mutex_unlock(&loader->queue.lock);
    double next = shl_messenger_poll(loader->shared->messenger);
    pthread_mutex_lock(&loader->queue.lock);
    return next;
}

static shl_status await_first(shl_loader *loader, double deadline, shl_error *error) {
    const shl_queue *queue = &loader->queue;
    for (bool has_tried = false;; has_tried = true) {
        double next_poll = move_messages(loader);
        SHL_TRY(shl_loader_check_running(loader, error));
        if (queue->steps.first && queue->steps.first->state == SHL_SLOT_READY)
            return SHL_OK;
        if (queue->lent == queue->slot_count)
            return SHL_FAIL(error, SHL_ERR_ALL_LENT,
                            "all %d batches are lent; release one, or raise prefetch", queue->lent);
        if (has_tried && !isinf(deadline) && shl_now() >= deadline)
            return SHL_FAIL(error, SHL_NOT_YET, "the next batch is not ready yet");
        shl_loader_set_waiting(loader, true);
        shl_workers_help(loader, fmin(deadline, next_poll));
    }
}

static int count_ready(const shl_queue *queue) {
    int count = 0;
    for (const shl_slot *s = queue->steps.first; s && s->state == SHL_SLOT_READY; s = s->next)
        count++;
    return count;
}

/* NULL if it has been given before. */
static const char *take_warning(shl_loader_progress *p, const shl_error *warning) {
    uint64_t hash =
        warning->status == SHL_OK ? 0 : shl_hash(warning->message, strlen(warning->message));
    for (size_t i = 0; hash && i < SHL_COUNT(p->warnings) && p->warnings[i] != hash; i++)
        if (!p->warnings[i]) {
            p->warnings[i] = hash;
            return warning->message;
        }
    return NULL;
}

/* A piece of a sample that was split counts as its share of that. */
static double count_skipped(const shl_batch_data *data) {
    double samples = 0;
    for (uint64_t row = 0; data->batch.skipped && row < data->batch.count; row++) {
        const shl_piece *piece = data->pieces ? &data->pieces[row] : NULL;
        if (!data->batch.valid[row])
            samples += piece && piece->whole ? (double)piece->length / (double)piece->whole : 1;
    }
    return samples;
}

static void count_as_received(shl_loader_progress *p, shl_slot *slot) {
    slot->data.batch.warning = take_warning(p, &slot->data.outcome.warning);
    slot->data.batch.step = p->steps++;
    p->at.position += slot->positions;
    p->tally.steps++;
    p->tally.count += slot->data.outcome.count;
    p->tally.checksum += slot->data.outcome.checksum;
    p->tally.owed_count += slot->data.batch.global_count;
    p->tally.owed_checksum += slot->checksum;
    p->skipped += count_skipped(&slot->data);
}

/* A stream has no epoch to take a share of, so it takes one of the rows so far, or of these. */
static uint64_t most_to_skip(const shl_loader *loader) {
    const double fewest_rows = 10000;
    bool is_stream = loader->stream.stream != NULL;
    uint64_t steps = is_stream ? loader->progress.tally.steps + 1 : loader->report.info.steps;
    const shl_sampler_options *o = &loader->schedule.options;
    double rows = loader->planner
                      ? (double)loader->schedule.ordering.length * o->replicas / o->world
                      : (double)steps * (double)loader->schedule.rows;
    return (uint64_t)fmin(
        ceil(loader->progress.bad_share * (is_stream ? fmax(rows, fewest_rows) : rows)), 0x1p63);
}

static shl_status report_end(shl_loader *loader, shl_error *error) {
    if (shl_stream_steps_run_once(&loader->stream))
        return SHL_FAIL(error, SHL_END, "the stream is over");
    loader->progress.end_reported = true;
    return SHL_FAIL(error, SHL_END, "the epoch is over");
}

/* A batch that cannot be delivered fails the loader. */
static shl_status check_deliverable(shl_loader *loader, const shl_batch_data *data,
                                    shl_error *error) {
    shl_error *failure = &loader->progress.failure;
    if (shl_outcome_failed(&data->outcome)) {
        *failure = data->outcome.failure.error;
    } else if (loader->progress.skipped + count_skipped(data) >
               (double)most_to_skip(loader) + 1e-6) {
        *failure = data->outcome.skip.error;
        shl_error_prepend(failure,
                          "more bad samples in one epoch than the %" PRIu64
                          " that --bad-share allows a rank; one is ",
                          most_to_skip(loader));
    } else if (loader->stream.stream) {
        shl_error theirs;
        shl_status status =
            shl_stream_steps_count(&loader->stream, &loader->schedule, &loader->queue, &theirs);
        if (status != SHL_OK)
            *failure = theirs;
        else if (loader->stream.has_ended)
            return report_end(loader, error);
    }
    return failure->status == SHL_OK ? SHL_OK : shl_error_copy(error, failure);
}

static void report_sharing(const shl_shared_cache *shared, shl_batch_data *data) {
    const shl_messenger_info *ranks = shl_messenger_get_info(shared->messenger);
    shl_keeper_take_traffic(shared->keeper, &data->traffic);
    if (ranks->world > 1 && !ranks->has_thread && !shl_messenger_needs_polling(shared->messenger))
        shl_error_set(&data->outcome.warning, SHL_ERR_COMM,
                      "the shared cache is idle: without MPI_THREAD_MULTIPLE it works only while "
                      "batches are taken on the thread that has opened it");
}

static shl_status lend_next(shl_loader *loader, double deadline, void *stream,
                            const shl_batch **batch, shl_error *error) {
    shl_loader_progress *progress = &loader->progress;
    shl_queue *queue = &loader->queue;
    SHL_TRY(shl_loader_check_running(loader, error));
    progress->is_restored = false;
    if (progress->end_reported)
        shl_loader_go_to(loader, (shl_epoch_position){.epoch = progress->at.epoch + 1});
    if (loader->stream.has_ended || shl_schedule_is_over(&loader->schedule, progress->at))
        return report_end(loader, error);
    shl_loader_ask(loader);
    SHL_TRY(await_first(loader, deadline, error));
    shl_slot *slot = queue->steps.first;
    SHL_TRY(check_deliverable(loader, &slot->data, error));

    /* A ready slot is the caller's alone, and a slow device call should not stall the workers. */
    pthread_mutex_unlock(&queue->lock);
    shl_status status =
        loader->device.ops->lend(&loader->device, &slot->data.buffer, stream, error);
    pthread_mutex_lock(&queue->lock);
    SHL_TRY(status);

    shl_slots_pop(&queue->steps);
    slot->state = SHL_SLOT_LENT;
    slot->data.batch.lent = ++queue->lent;
    queue->references++;
    if (loader->shared)
        report_sharing(loader->shared, &slot->data);
    count_as_received(progress, slot);
    shl_traffic_add(&loader->timing.traffic, &slot->data.traffic);
    *batch = &slot->data.batch;
    return SHL_OK;
}

shl_status shl_loader_next_within(shl_loader *loader, double seconds, void *stream,
                                  const shl_batch **batch, shl_error *error) {
    if (batch)
        *batch = NULL;
    if (!loader || !batch)
        return SHL_FAIL_NULL(error);
    if (!(seconds >= 0))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the seconds to wait must be 0 or more");
    shl_nvtx_push("shardline: next");
    double start = shl_now();
    shl_queue_enter(&loader->queue);
    shl_timing *timing = &loader->timing;
    int ready = timing->waited == 0 ? count_ready(&loader->queue) : 0;
    double before = timing->sums.waiting;
    shl_status status = lend_next(loader, start + seconds, stream, batch, error);
    if (status != SHL_NOT_YET) /* or else the caller still waits, if not in here */
        shl_loader_set_waiting(loader, false);
    shl_timing_add(timing, &timing->sums.waiting, (shl_event){"next", "caller", 0, start});
    timing->waited += status == SHL_END ? 0 : timing->sums.waiting - before;
    if (status == SHL_OK) {
        timing->sums.queue_depth += ready;
        shl_timing_add_step(timing);
    }
    shl_queue_leave(&loader->queue);
    shl_nvtx_pop();
    return status;
}

shl_status shl_loader_next(shl_loader *loader, void *stream, const shl_batch **batch,
                           shl_error *error) {
    return shl_loader_next_within(loader, INFINITY, stream, batch, error);
}

const shl_statistics *shl_loader_take_statistics(shl_loader *loader) {
    if (!loader)
        return NULL;
    pthread_mutex_lock(&loader->queue.lock);
    const shl_statistics *statistics = shl_timing_take(&loader->timing);
    pthread_mutex_unlock(&loader->queue.lock);
    return statistics;
}

const shl_traffic *shl_loader_get_traffic(const shl_loader *loader) {
    return loader ? &loader->timing.traffic : NULL;
}

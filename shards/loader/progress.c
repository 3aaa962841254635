/* Moving between epochs, and saving and restoring the place. */
#include <string.h>

#include "image/options.h"
#include "loader/loader.h"
#include "loader/memo.h"
#include "sampler/state.h"

/* The epoch that the caller has asked for always may. Of the others, none may before the caller has
 * said where a block shuffle starts, since its first reads are large. And while the first epoch
 * fills a cache, the next would read again what the node's other ranks are about to put there. */
bool shl_loader_may_prepare(const shl_loader *loader, uint64_t epoch) {
    if (loader->has_asked && epoch == loader->asked_epoch)
        return true;
    return loader->is_placed && (!loader->epochs || epoch < loader->epochs) &&
           (!loader->fills_cache || epoch == loader->placed_epoch);
}

static void wake_all(shl_loader *loader) {
    loader->is_placed = true;
    pthread_cond_broadcast(&loader->work);
    shl_ahead_wake(loader);
}

void shl_loader_ask(shl_loader *loader) {
    if (loader->has_asked && loader->asked_epoch == loader->place.epoch)
        return;
    loader->fills_cache &= !loader->has_asked;
    loader->has_asked = true;
    loader->asked_epoch = loader->place.epoch;
    wake_all(loader);
}

static void place_at(shl_loader *loader, shl_epoch_position there) {
    shl_loader_go_to(loader, there);
    loader->placed_epoch = there.epoch;
    wake_all(loader);
}

/* What was prefetched of a stream could not be had again. */
static shl_status check_movable(const shl_loader *loader, const char *what, shl_error *error) {
    SHL_TRY(shl_loader_check_running(loader, error));
    return loader->stream ? SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "a stream cannot %s", what)
                          : SHL_OK;
}

void shl_loader_go_to(shl_loader *loader, shl_epoch_position there) {
    shl_epoch_position next = loader->place;
    if (shl_schedule_is_over(&loader->schedule, next))
        next = (shl_epoch_position){.epoch = next.epoch + 1};
    if (there.epoch != next.epoch || there.position != next.position) {
        shl_loader_discard_queue(loader);
        loader->upcoming = there;
    }
    loader->place = there;
    loader->first_position = there.position;
    loader->end_reported = loader->is_restored = false;
    loader->tally = (shl_tally){.epoch = there.epoch};
    loader->skipped = 0;
}

shl_status shl_loader_set_epoch(shl_loader *loader, uint64_t epoch, shl_error *error) {
    if (!loader)
        return SHL_FAIL_NULL(error);
    shl_loader_enter(loader);
    shl_status status = check_movable(loader, "go to an epoch", error);
    if (status == SHL_OK && !(loader->is_restored && epoch == loader->place.epoch))
        place_at(loader, (shl_epoch_position){.epoch = epoch});
    shl_loader_leave(loader);
    return status;
}

static shl_status change_size(shl_loader *loader, shl_dimensions size, shl_error *error) {
    SHL_TRY(check_movable(loader, "change the size of its pictures", error));
    shl_dimensions largest = shl_largest_output(&loader->plan.opened_with);
    if (size.width < 1 || size.height < 1 || size.width > largest.width ||
        size.height > largest.height)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "cannot make pictures of %d x %d: this loader was opened for up to %d x %d",
                        size.width, size.height, largest.width, largest.height);
    if (size.width == loader->info.width && size.height == loader->info.height)
        return SHL_OK;
    if (loader->tally.steps > 0 && !shl_schedule_is_over(&loader->schedule, loader->place))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "the size of pictures can change only between epochs");
    shl_loader_discard_queue(loader); /* the workers that it wakes wait for the lock */
    loader->upcoming = loader->place;
    shl_memo_clear(loader->plan.memo);
    shl_plan_lay_out(&loader->plan, size);
    loader->info.width = size.width;
    loader->info.height = size.height;
    return SHL_OK;
}

shl_status shl_loader_set_size(shl_loader *loader, int32_t width, int32_t height,
                               shl_error *error) {
    if (!loader)
        return SHL_FAIL_NULL(error);
    shl_loader_enter(loader);
    shl_status status = change_size(loader, (shl_dimensions){width, height}, error);
    shl_loader_leave(loader);
    return status;
}

shl_status shl_loader_end_epoch(shl_loader *loader, shl_tally *tally, shl_error *error) {
    if (!loader)
        return SHL_FAIL_NULL(error);
    shl_loader_enter(loader);
    shl_status status = shl_loader_check_running(loader, error);
    if (status == SHL_OK && loader->stream && tally) /* it owes nothing, and goes on */
        *tally = (shl_tally){.steps = loader->steps};
    if (status == SHL_OK && !loader->stream) {
        loader->tally.owed_count = loader->place.position - loader->first_position;
        loader->tally.owed_checksum =
            shl_positions_checksum(loader->first_position, loader->place.position);
        if (tally)
            *tally = loader->tally;
        shl_loader_go_to(loader, (shl_epoch_position){.epoch = loader->place.epoch + 1});
    }
    shl_loader_leave(loader);
    return status;
}

shl_progress shl_loader_get_progress(shl_loader *loader) {
    if (!loader)
        return (shl_progress){0};
    pthread_mutex_lock(&loader->lock);
    shl_epoch_position place = loader->end_reported
                                   ? (shl_epoch_position){.epoch = loader->place.epoch + 1}
                                   : loader->place;
    shl_progress progress = {
        place.epoch, place.position, loader->steps,
        loader->stream ? SHL_UNKNOWN_COUNT : shl_schedule_steps(&loader->schedule, place.position)};
    pthread_mutex_unlock(&loader->lock);
    return progress;
}

shl_status shl_loader_save(shl_loader *loader, shl_state *state, shl_error *error) {
    if (!loader || !state)
        return SHL_FAIL_NULL(error);
    shl_progress now = shl_loader_get_progress(loader);
    shl_state_write(state, &loader->schedule, loader->info.fingerprint,
                    (shl_epoch_position){now.epoch, now.position}, now.steps);
    return SHL_OK;
}

static shl_status adopt_lanes(shl_loader *loader, shl_lanes lanes, shl_error *error) {
    shl_lanes *ours = &loader->schedule.ordering.lanes, before = *ours;
    if (memcmp(ours, &lanes, sizeof lanes) == 0)
        return SHL_OK;
    shl_loader_discard_queue(loader);
    loader->upcoming = loader->place;
    *ours = lanes;
    shl_status status = shl_ahead_resize(loader, error);
    *ours = status == SHL_OK ? lanes : before;
    shl_loader_describe_order(loader);
    return status;
}

static shl_status restore(shl_loader *loader, shl_value state, shl_error *error) {
    shl_resumption from;
    SHL_TRY(check_movable(loader, "be restored", error));
    SHL_TRY(shl_state_read(state, &loader->schedule, loader->info.fingerprint, &from, error));
    SHL_TRY(adopt_lanes(loader, from.lanes, error));
    place_at(loader, from.at);
    loader->steps = from.steps;
    loader->is_restored = true;
    return SHL_OK;
}

shl_status shl_loader_restore(shl_loader *loader, const void *state, size_t size,
                              shl_error *error) {
    if (!loader)
        return SHL_FAIL_NULL(error);
    shl_loader_enter(loader);
    shl_status status = restore(loader, (shl_value){state, size}, error);
    shl_loader_leave(loader);
    return status;
}

/* The public sampler: a schedule, and a position in it. */
#include <stdlib.h>

#include "base/error.h"
#include "sampler/state.h"

struct shl_sampler {
    shl_schedule schedule;
    shl_epoch_position at;
    uint64_t steps;
    bool is_restored; /* and has not moved since */
    shl_order order;  /* of at.epoch */
    shl_step step;
    uint64_t *ids;
};

static void go_to(shl_sampler *sampler, shl_epoch_position at) {
    sampler->at = at;
    sampler->order = shl_order_make(&sampler->schedule.ordering, at.epoch);
}

static shl_status start(shl_sampler *sampler, uint64_t samples, const shl_sampler_options *options,
                        shl_error *error) {
    if (!sampler)
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_schedule_init(&sampler->schedule, &(shl_dataset_info){samples, .slabs = 1}, options,
                              error));
    go_to(sampler, (shl_epoch_position){0});
    sampler->ids = malloc((sampler->schedule.rows + 1) * sizeof *sampler->ids);
    return sampler->ids ? SHL_OK : SHL_FAIL_MEMORY(error);
}

shl_status shl_sampler_open(uint64_t samples, const shl_sampler_options *options,
                            shl_sampler **sampler, shl_error *error) {
    if (!sampler)
        return SHL_FAIL_NULL(error);
    *sampler = calloc(1, sizeof **sampler);
    shl_status status = start(*sampler, samples, options, error);
    if (status != SHL_OK) {
        shl_sampler_close(*sampler);
        *sampler = NULL;
    }
    return status;
}

shl_status shl_sampler_next(shl_sampler *sampler, const shl_step **step, shl_error *error) {
    if (!sampler || !step)
        return SHL_FAIL_NULL(error);
    *step = NULL;
    sampler->is_restored = false;
    if (shl_schedule_is_over(&sampler->schedule, sampler->at)) {
        shl_sampler_set_epoch(sampler, sampler->at.epoch + 1);
        return SHL_END;
    }
    shl_step next = shl_schedule_step(&sampler->schedule, sampler->at);
    for (uint64_t row = 0; row < next.rows; row++)
        sampler->ids[row] =
            row < next.count ? shl_order_at(&sampler->order, next.position + row) : SHL_NO_SAMPLE;
    next.ids = sampler->ids;
    sampler->at.position += next.global_count;
    sampler->steps++;
    sampler->step = next;
    sampler->step.rows = sampler->schedule.options.tail == SHL_TAIL_SHORT ? next.count : next.rows;
    *step = &sampler->step;
    return SHL_OK;
}

void shl_sampler_set_epoch(shl_sampler *sampler, uint64_t epoch) {
    if (!sampler || (sampler->is_restored && epoch == sampler->at.epoch))
        return;
    sampler->is_restored = false;
    go_to(sampler, (shl_epoch_position){.epoch = epoch});
}

shl_progress shl_sampler_get_progress(const shl_sampler *s) {
    return s ? (shl_progress){s->at.epoch, s->at.position, s->steps,
                              shl_schedule_steps(&s->schedule, s->at.position)}
             : (shl_progress){0};
}

shl_status shl_sampler_save(const shl_sampler *sampler, shl_state *state, shl_error *error) {
    if (!sampler || !state)
        return SHL_FAIL_NULL(error);
    shl_state_write(state, &sampler->schedule, 0, sampler->at, sampler->steps);
    return SHL_OK;
}

shl_status shl_sampler_restore(shl_sampler *sampler, const void *state, size_t size,
                               shl_error *error) {
    if (!sampler)
        return SHL_FAIL_NULL(error);
    shl_resumption from;
    SHL_TRY(shl_state_read((shl_value){state, size}, &sampler->schedule, 0, &from, error));
    sampler->schedule.ordering.lanes = from.lanes;
    sampler->steps = from.steps;
    go_to(sampler, from.at);
    sampler->is_restored = true;
    return SHL_OK;
}

uint64_t shl_sampler_steps(const shl_sampler *sampler) {
    return sampler ? shl_schedule_steps(&sampler->schedule, 0) : 0;
}

uint64_t shl_sampler_at(const shl_sampler *sampler, uint64_t epoch, uint64_t position) {
    if (!sampler)
        return SHL_NO_SAMPLE;
    shl_order order = shl_order_make(&sampler->schedule.ordering, epoch);
    return shl_order_at(&order, position);
}

void shl_sampler_close(shl_sampler *sampler) {
    if (!sampler)
        return;
    shl_schedule_free(&sampler->schedule);
    free(sampler->ids);
    free(sampler);
}

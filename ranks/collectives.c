/* Starts the table's operations, and polls them until they finish or the deadline passes. */
#include "ranks/collectives.h"

#include <string.h>

#include "base/clock.h"
#include "base/size.h"

enum {
    LARGEST_MESSAGE = 1 << 30 /* MPI's counts are ints */
};

/* Shorter waits, as most are, pay nothing for the roll call. */
static const double long_wait = 0.02;

shl_status shl_group_check_intact(const shl_group *group, shl_error *error) {
    return group->broken.status == SHL_OK ? SHL_OK : shl_error_copy(error, &group->broken);
}

shl_status shl_group_break(shl_group *group, const shl_error *cause, const char *purpose,
                           shl_error *error) {
    shl_error_set(&group->broken, SHL_ERR_COMM, "the ranks could not meet to %s: %s", purpose,
                  cause->message);
    return shl_error_copy(error, &group->broken);
}

/* Breaks the group if the wait is to be given up. */
static void check_deadline(shl_group *group, double waited, const char *purpose) {
    const shl_collectives *t = &group->table;
    double timeout = group->options.timeout;
    bool calls_roll = t->roll_call && group->ranks; /* it needs their host names */
    if (waited <= timeout && !(calls_roll && waited > long_wait))
        return;
    shl_error overdue;
    shl_error_set(&overdue, SHL_ERR_TIMEOUT, "waited %g s for the other ranks to %s", timeout,
                  purpose);
    if (!calls_roll)
        shl_error_append(&overdue, "; one has stalled or died, or the timeout is too short");
    else if (t->roll_call(t->context, group, waited, timeout, &overdue) == SHL_OK)
        return;
    shl_error_set(&group->broken, SHL_ERR_TIMEOUT, "%s", overdue.message);
}

shl_status shl_group_await(shl_group *group, uint64_t request, const char *purpose,
                           shl_error *error) {
    for (double start = shl_now();; shl_pause_since(start)) {
        SHL_TRY(shl_group_check_intact(group, error));
        shl_messenger_poll(group->messenger);
        shl_error cause;
        shl_status status = group->table.test(group->table.context, request, &cause);
        if (status != SHL_NOT_YET)
            return status == SHL_OK ? SHL_OK : shl_group_break(group, &cause, purpose, error);
        check_deadline(group, shl_now() - start, purpose);
    }
}

typedef struct operation {
    shl_status started;
    uint64_t request;
    shl_error cause;
} operation;

static shl_status complete(shl_group *group, const operation *o, const char *purpose,
                           shl_error *error) {
    return o->started == SHL_OK ? shl_group_await(group, o->request, purpose, error)
                                : shl_group_break(group, &o->cause, purpose, error);
}

shl_status shl_collective_connect(shl_group *group, shl_channel channel, const char *purpose,
                                  shl_error *error) {
    if (!group->table.connect)
        return SHL_OK;
    operation o = {0};
    o.started = group->table.connect(group->table.context, channel, &o.request, &o.cause);
    return complete(group, &o, purpose, error);
}

static shl_status reduce(shl_group *group, shl_reduction reduction, void *data, size_t size,
                         const char *purpose, shl_error *error) {
    operation o = {0};
    o.started = group->table.reduce(group->table.context, SHL_CHANNEL_CALLS, reduction, data, size,
                                    &o.request, &o.cause);
    return complete(group, &o, purpose, error);
}

shl_status shl_collective_reduce_words(shl_group *group, shl_reduction reduction, void *words,
                                       size_t size, const char *purpose, shl_error *error) {
    SHL_TRY(shl_group_check_intact(group, error));
    memcpy(group->words, words, size);
    SHL_TRY(reduce(group, reduction, group->words, size, purpose, error));
    memcpy(words, group->words, size);
    return SHL_OK;
}

shl_status shl_collective_or(shl_group *group, uint8_t *data, size_t size, const char *purpose,
                             shl_error *error) {
    for (size_t done = 0; done < size; done += LARGEST_MESSAGE)
        SHL_TRY(reduce(group, SHL_REDUCE_OR, data + done, SHL_MIN(size - done, LARGEST_MESSAGE),
                       purpose, error));
    return SHL_OK;
}

shl_status shl_collective_broadcast(shl_group *group, int root, uint8_t *data, size_t size,
                                    const char *purpose, shl_error *error) {
    const shl_collectives *t = &group->table;
    if (!t->broadcast) {
        if (t->rank != root)
            memset(data, 0, size);
        return shl_collective_or(group, data, size, purpose, error);
    }
    for (size_t done = 0; done < size; done += LARGEST_MESSAGE) {
        operation o = {0};
        o.started = t->broadcast(t->context, root, data + done,
                                 SHL_MIN(size - done, LARGEST_MESSAGE), &o.request, &o.cause);
        SHL_TRY(complete(group, &o, purpose, error));
    }
    return SHL_OK;
}

static uint64_t size_of(shl_parts parts, int rank) {
    return parts.sizes ? parts.sizes[rank] : parts.size;
}

uint64_t shl_parts_offset(shl_parts parts, int rank) {
    uint64_t offset = 0;
    for (int before = 0; before < rank; before++)
        offset += size_of(parts, before);
    return offset;
}

/* Gathers as many parts from `*rank` on as fit one message, or else that one alone, and moves on
 * behind them. */
static shl_status gather_some(shl_group *group, shl_parts parts, int *rank, uint8_t **at,
                              const char *purpose, shl_error *error) {
    const shl_collectives *t = &group->table;
    uint8_t *data = *at;
    if (size_of(parts, *rank) > LARGEST_MESSAGE) {
        int root = (*rank)++;
        *at += size_of(parts, root);
        return shl_collective_broadcast(group, root, data, size_of(parts, root), purpose, error);
    }
    int32_t total = 0;
    for (int r = 0; r < t->world; r++) {
        bool is_taken = r == *rank && size_of(parts, r) <= (uint64_t)(LARGEST_MESSAGE - total);
        group->offsets[r] = total;
        total += group->sizes[r] = is_taken ? (int32_t)size_of(parts, r) : 0;
        *rank += is_taken;
    }
    *at += total;
    operation o = {0};
    o.started = t->gather(t->context, data, group->sizes, group->offsets, &o.request, &o.cause);
    return complete(group, &o, purpose, error);
}

shl_status shl_collective_gather(shl_group *group, const void *mine, shl_parts parts, uint8_t *data,
                                 const char *purpose, shl_error *error) {
    const shl_collectives *t = &group->table;
    uint64_t total = shl_parts_offset(parts, t->world);
    if (!t->gather)
        memset(data, 0, total);
    if (size_of(parts, t->rank))
        memcpy(data + shl_parts_offset(parts, t->rank), mine, size_of(parts, t->rank));
    if (!t->gather)
        return shl_collective_or(group, data, total, purpose, error);
    for (int rank = 0; rank < t->world;)
        SHL_TRY(gather_some(group, parts, &rank, &data, purpose, error));
    return SHL_OK;
}

/* Waiting for answers, and giving them up. Unless it says otherwise, each function here has the
 * lock.
 */
#include <math.h>

#include "base/clock.h"
#include "base/size.h"
#include "base/thread.h"
#include "shared/messenger_state.h"

enum {
    LONG_SILENCE = 4, /* deadlines */
    MOST_HALVINGS = 4
};

static const double look_seconds = 0.02; /* between two looks at the deadlines */
static const double poll_seconds = 2e-4;

/* A long gap means that this rank has itself been stopped, which is no fault of the others. */
static void count_time(shl_messenger *x) {
    double now = shl_now();
    x->waited += x->waiters ? fmin(now - x->counted_at, 10 * look_seconds) : 0;
    x->counted_at = now;
}

static int recent_misses(const shl_messenger *x, const shl_peer *peer) {
    const double memory_seconds = 30;
    return x->counted_at - peer->missed_at < memory_seconds ? peer->misses : 0;
}

/* A rank that keeps answering is only busy, and gets longer. */
static void find_overdue(shl_messenger *x) {
    count_time(x);
    for (shl_transfer *t = x->transfers; x->waiters && t < x->transfers + x->used[0]; t++) {
        shl_peer *peer = &x->peers[t->rank];
        int misses = recent_misses(x, peer);
        double deadline = ldexp(t->deadline, -misses), age = x->waited - t->sent_at;
        if (t->is_overdue || age <= deadline ||
            (x->waited - peer->heard_at <= deadline && age <= LONG_SILENCE * deadline))
            continue;
        t->is_overdue = true;
        x->overdue++;
        if (peer->overdue++ == 0) {
            peer->misses = SHL_MIN(misses + 1, MOST_HALVINGS);
            peer->missed_at = x->counted_at;
        }
    }
}

/* One miss is no reason to read from the source all that was asked for ahead. */
static bool is_too_late(const shl_messenger *x, const shl_query *query) {
    const double long_seconds = 2 * query->queries->deadline;
    const shl_peer *peer = &x->peers[query->rank];
    const atomic_bool *is_needed = query->queries->is_needed;
    return peer->overdue && (!is_needed || *is_needed || peer->misses == MOST_HALVINGS ||
                             x->counted_at - peer->missed_at > long_seconds);
}

/* These two take it. */
void shl_messenger_count_waiter(shl_messenger *x, int change) {
    pthread_mutex_lock(&x->lock);
    count_time(x);
    x->waiters += change;
    pthread_mutex_unlock(&x->lock);
}

double shl_messenger_waited(shl_messenger *x) {
    pthread_mutex_lock(&x->lock);
    count_time(x);
    double waited = x->waited;
    pthread_mutex_unlock(&x->lock);
    return waited;
}

/* The last two: nobody moves the messages, or silent ranks hold nearly all transfers. */
static bool are_all_hopeless(const shl_messenger *x, const shl_queries *queries) {
    return x->info.is_stopped || (queries->halted && *queries->halted) ||
           shl_now() > queries->until || x->waited - x->moved_at > queries->deadline ||
           x->overdue > SHL_MOST_TRANSFERS / 8 * 7;
}

static void give_up(shl_messenger *x, shl_query *query) {
    if (query->transfer)
        query->transfer->query = NULL;
    else
        TAILQ_REMOVE(&x->queue, query, link);
}

/* It drops the lock meanwhile. */
static void take_answer(shl_messenger *x, const shl_queries *queries, shl_query *query) {
    shl_transfer *t = query->transfer;
    pthread_mutex_unlock(&x->lock);
    if (t->answer.size <= SHL_LARGEST_ANSWER && t->answer.checksum == shl_transfer_checksum(t))
        queries->take(queries->context, query, (shl_value){t->answer.text, t->answer.size});
    pthread_mutex_lock(&x->lock);
    shl_messenger_free_asked(x, t);
}

/* Returns how many have ended. */
static size_t end_some(shl_messenger *x, const shl_queries *queries) {
    size_t ended = 0;
    find_overdue(x);
    bool is_hopeless = are_all_hopeless(x, queries);
    for (shl_query *query = queries->list; query < queries->list + queries->count; query++) {
        if (query->has_ended)
            continue;
        if (query->transfer && query->transfer->requests == 0)
            take_answer(x, queries, query);
        else if (is_hopeless || is_too_late(x, query))
            give_up(x, query);
        else
            continue;
        query->has_ended = true;
        ended++;
    }
    return ended;
}

/* These two take it. */
void shl_messenger_ask(shl_messenger *x, const shl_queries *queries) {
    pthread_mutex_lock(&x->lock);
    for (shl_query *query = queries->list; query < queries->list + queries->count; query++) {
        *query = (shl_query){query->rank, query->question, queries};
        TAILQ_INSERT_TAIL(&x->queue, query, link);
    }
    shl_messenger_wake_mover(x);
    for (size_t left = queries->count, ended; left > 0; left -= ended) {
        if (shl_messenger_needs_polling(x)) {
            pthread_mutex_unlock(&x->lock);
            shl_messenger_poll(x);
            pthread_mutex_lock(&x->lock);
        }
        if ((ended = end_some(x, queries)) == 0)
            shl_condition_wait(&x->changed, &x->lock,
                               shl_now() +
                                   (shl_messenger_needs_polling(x) ? poll_seconds : look_seconds));
    }
    pthread_mutex_unlock(&x->lock);
}

void shl_messenger_pause(shl_messenger *x, double seconds) {
    for (double end = shl_now() + seconds; shl_now() < end;) {
        shl_messenger_poll(x);
        shl_sleep(fmin(seconds, shl_messenger_needs_polling(x) ? poll_seconds : look_seconds));
    }
}

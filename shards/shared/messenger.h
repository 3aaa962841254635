/* Questions and answers between ranks, over a table of messages. Any thread may ask. One thread
 * alone moves the messages: the messenger's own, or where the table forbids that, the one that has
 * opened it, inside shl_messenger_poll.
 *
 * A question is asked long before its answer is needed, and a rank that trains answers nothing
 * meanwhile. So deadlines do not run by the clock, but by how long this rank's callers have waited.
 * A rank that misses one is asked no more until it has answered, and has half as long the next
 * time. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <unistd.h>

#include "shardline_group.h"

enum {
    SHL_LARGEST_QUESTION = 2048,
    SHL_LARGEST_ANSWER = 128 << 10,
    SHL_MOST_TRANSFERS = 512, /* that a rank asks for at once, and as many that it answers */
    SHL_MOST_REQUESTS = 3 * SHL_MOST_TRANSFERS + 1, /* of the table, at once */
    SHL_MESSENGER_BYTES = 2 * SHL_MOST_TRANSFERS * (SHL_LARGEST_ANSWER + 2 * SHL_LARGEST_QUESTION)
};

typedef struct shl_messenger shl_messenger;

typedef struct shl_messenger_options {
    shl_messages messages; /* none, for a rank that is alone */
    int rank, world;
    const bool *is_on_node; /* of each rank, or NULL */
} shl_messenger_options;

/* With one reference. Stop it before dropping that, if it has messages. */
shl_status shl_messenger_open(const shl_messenger_options *options, shl_messenger **messenger,
                              shl_error *error);
shl_messenger *shl_messenger_retain(shl_messenger *messenger);
void shl_messenger_drop(shl_messenger *messenger);

typedef struct shl_messenger_info {
    int rank, world;
    const bool *is_on_node;
    pid_t process; /* a fork has neither its threads nor its messages */
    bool has_thread;
    atomic_bool is_stopped; /* or its messages have failed */
} shl_messenger_info;

const shl_messenger_info *shl_messenger_get_info(const shl_messenger *messenger);

/* Whether moving the messages is this thread's to do; and if so, moves what it can without waiting,
 * and returns by when it should do so again, or else INFINITY. Both accept NULL. */
bool shl_messenger_needs_polling(const shl_messenger *messenger);
double shl_messenger_poll(shl_messenger *messenger);

/* Asks no more, and answers until all ranks have come here, or for so many seconds. After the
 * latter its buffers are never freed, since messages may still use them. Accepts NULL, and a second
 * query. */
void shl_messenger_stop(shl_messenger *messenger, double seconds);

/* ---- Asking ---- */

/* Adds 1 or -1 to the callers that wait for what is being asked for. */
void shl_messenger_count_waiter(shl_messenger *messenger, int change);

/* The seconds for which there has been one. */
double shl_messenger_waited(shl_messenger *messenger);

typedef struct shl_query {
    int rank;
    shl_value question;

    /* The messenger's. */
    const struct shl_queries *queries;
    struct shl_transfer *transfer; /* once it is sent */
    bool has_ended;
    TAILQ_ENTRY(shl_query) link; /* until then */
} shl_query;

typedef struct shl_queries {
    shl_query *list;
    size_t count;
    uint32_t service;
    double deadline;           /* in waited seconds, from when a question is sent */
    double until;              /* by shl_now, or INFINITY */
    const atomic_bool *halted; /* or NULL */
    /* Unless NULL, they are kept for a rank that is late while this is not set: it may yet answer.
     */
    const atomic_bool *is_needed;
    /* Lends an answer that has passed its checksum. It is empty if there is no such service. */
    void (*take)(void *context, const shl_query *query, shl_value answer);
    void *context;
} shl_queries;

/* Returns once each has been answered, or given up. */
void shl_messenger_ask(shl_messenger *messenger, const shl_queries *queries);

/* Sleeps, and polls meanwhile. */
void shl_messenger_pause(shl_messenger *messenger, double seconds);

/* ---- Answering ---- */

typedef struct shl_service {
    /* Writes up to SHL_LARGEST_ANSWER bytes, and returns their number. Any threads at once. */
    size_t (*answer)(void *context, shl_value question, uint8_t *to);
    void *context;
    uint32_t number; /* the same on all ranks, and never used again */
    bool may_block;

    /* The messenger's. */
    int users;
    LIST_ENTRY(shl_service) link;
} shl_service;

/* Withdraw it also if this fails. */
shl_status shl_messenger_offer(shl_messenger *messenger, shl_service *service, shl_error *error);

/* Waits for the answers that are being written. */
void shl_messenger_withdraw(shl_messenger *messenger, shl_service *service);

/* A stream, as its one loader uses it. Samples that have been taken can be loaded by their ids,
 * like those of any dataset, until they are given back. */
#pragma once

#include "dataset/dataset.h"

typedef struct shl_stream shl_stream;

typedef struct shl_stream_setup {
    uint64_t rank, world; /* sample n of this rank has the id n * world + rank */
    bool is_shuffled;
    uint64_t in_use; /* samples that may be taken or waiting at a time, beside the buffer's */
    bool has_thread; /* or else the feed runs inside shl_stream_take */
} shl_stream_setup;

/* `dataset` is a stream. Unless it gives NULL, stop it also if this fails. Reset it next. */
shl_status shl_stream_start(shl_dataset *dataset, shl_stream_setup setup, shl_stream **stream,
                            shl_error *error);

/* While it is stopped, or new. Empties it; with the next take, the feed is rewound to that epoch,
 * if it can be. `key` is the shuffle's. */
void shl_stream_reset(shl_stream *stream, uint64_t epoch, uint64_t key);

/* Without a thread: runs the feed until taking so many samples would not wait. False if the
 * deadline comes first. */
bool shl_stream_feed_for(shl_stream *stream, uint64_t count, double deadline);

/* Takes `*count` samples, or at the end fewer; with NULL, only to pass over them. One thread at a
 * time. */
shl_status shl_stream_take(shl_stream *stream, uint64_t *ids, uint64_t *count, shl_error *error);
void shl_stream_give_back(shl_stream *stream, const uint64_t *ids, uint64_t count);

/* Fails a take that waits, and all later ones. Any thread. */
void shl_stream_cancel(shl_stream *stream);

/* Cancels, and waits for the feed to return. */
void shl_stream_stop(shl_stream *stream);

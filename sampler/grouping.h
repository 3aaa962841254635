/* Puts the samples of one window of an epoch into groups by their lengths: packed rows, or batches
 * within a budget. Arithmetic only. Stored states imply all of it, so it may never change. */
#pragma once

#include "base/bytes.h"
#include "shardline.h"

typedef enum shl_grouping_method {
    SHL_GROUP_NONE,
    SHL_GROUP_BY_BUDGET, /* samples of like length, whose number times their longest fits */
    SHL_GROUP_BEST_FIT,
    SHL_GROUP_SEQUENTIAL
} shl_grouping_method;

/* A state has its hash, so it holds no padding. */
typedef struct shl_grouping {
    uint64_t method;
    uint64_t capacity, most_pieces; /* of a group */
    uint64_t multiple;              /* that a budget rounds the longest up to */
    uint64_t max_length; /* that longer samples count as; 0 if they are split or refused */
    uint64_t splits;
    uint64_t window; /* positions */
    uint64_t source; /* a hash of where the lengths come from */
} shl_grouping;

/* A sample, or a part of one. */
typedef struct shl_piece {
    uint64_t position, id;
    uint64_t whole;         /* the sample's length */
    uint64_t start, length; /* the start is 0 unless it is split */
    uint64_t group;         /* in its window; in a step, its packed row */
} shl_piece;

/* All zero is empty. It keeps its memory from window to window. */
typedef struct shl_groups {
    shl_bytes pieces;
    shl_bytes starts; /* uint64_t: of each group among the pieces, and their end */
    uint64_t count;
    shl_bytes scratch[2];
} shl_groups;

/* Adds a sample to `pieces`, in the order of the positions. False if it is too long. */
bool shl_groups_add(shl_groups *groups, const shl_grouping *how, shl_piece sample);

/* Sorts those into groups, whose order the key shuffles unless it is 0. False if memory has run
 * out. */
bool shl_groups_form(shl_groups *groups, const shl_grouping *how, uint64_t key);

void shl_groups_free(shl_groups *groups);

/* A planned epoch's positions count its groups, and leave room for this many in each window. */
#define SHL_GROUPS_PER_WINDOW (UINT64_C(1) << 32)

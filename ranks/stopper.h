/* The votes on stopping that are under way: one reduction for each of the last steps. */
#pragma once

#include <stdbool.h>

#include "ranks/agreement.h"

enum {
    SHL_MAX_STOP_LAG = 64
};

typedef struct shl_vote {
    uint64_t request;
    shl_header header; /* with the wish to stop, and the signal */
    shl_state state;   /* these two are of the loader, if there is one */
    uint64_t steps;
    bool has_state;
} shl_vote;

struct shl_stopper {
    shl_group *group;
    uint64_t posted, completed;
    shl_vote votes[SHL_MAX_STOP_LAG + 1]; /* a ring */
};

/* The table's operations, each waited for until the deadline. All ranks must be known to have come
 * to the same one. After a failure the group is broken, and `data` may still be in use. */
#pragma once

#include "ranks/group.h"

/* Fails again as a broken group did. */
shl_status shl_group_check_intact(const shl_group *group, shl_error *error);

/* Breaks the group, for what a function of the table has reported. */
shl_status shl_group_break(shl_group *group, const shl_error *cause, const char *purpose,
                           shl_error *error);

shl_status shl_group_await(shl_group *group, uint64_t request, const char *purpose,
                           shl_error *error);

shl_status shl_collective_connect(shl_group *group, shl_channel channel, const char *purpose,
                                  shl_error *error);

/* Of up to SHL_MAX_WORDS words. They are copied, and so may lie on the stack. */
shl_status shl_collective_reduce_words(shl_group *group, shl_reduction reduction, void *words,
                                       size_t size, const char *purpose, shl_error *error);

shl_status shl_collective_or(shl_group *group, uint8_t *data, size_t size, const char *purpose,
                             shl_error *error);

shl_status shl_collective_broadcast(shl_group *group, int root, uint8_t *data, size_t size,
                                    const char *purpose, shl_error *error);

/* The ranks' parts of a gather, which follow one another. */
typedef struct shl_parts {
    const uint64_t *sizes; /* of each; or NULL, */
    uint64_t size;         /* and that of all */
} shl_parts;

/* Where a rank's part starts; for the number of ranks, where the last ends. */
uint64_t shl_parts_offset(shl_parts parts, int rank);

shl_status shl_collective_gather(shl_group *group, const void *mine, shl_parts parts, uint8_t *data,
                                 const char *purpose, shl_error *error);

/* How a collective call starts: with a reduction of a header, which is of one size and kind for all
 * calls. So ranks that have come to different calls match each other, and can tell. */
#pragma once

#include "shardline_group.h"

/* The ranks take the maximum of each word. That of a complement gives the minimum. */
typedef struct shl_header {
    int64_t tag, complement;
    int64_t values[2];
} shl_header;

typedef enum shl_call {
    SHL_CALL_AGREE,
    SHL_CALL_ALLOCATE,
    SHL_CALL_BROADCAST,
    SHL_CALL_COMPARE,
    SHL_CALL_VOTE
} shl_call;

/* The tag is a hash of the first three. `detail` is whatever else all ranks must have in common for
 * the rest of the call to match. */
shl_header shl_header_make(shl_call call, uint64_t detail, const char *purpose, int64_t first,
                           int64_t second);

/* After the reduction. Fails unless all ranks had the same tag. */
shl_status shl_header_check(const shl_header *header, int rank, const char *purpose,
                            shl_error *error);

/* Reduces the header, and checks it. */
shl_status shl_group_meet(shl_group *group, shl_header *header, const char *purpose,
                          shl_error *error);

/* shl_group_agree, as the start of another call. */
shl_status shl_group_agree_in(shl_group *group, shl_call call, uint64_t detail, shl_status status,
                              const char *purpose, shl_error *error);

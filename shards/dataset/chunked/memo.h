/* What a reader has read or inflated for the sample at hand, so that its other fields need not. */
#pragma once

#include "source/source.h"

enum {
    SHL_MEMO_BYTES = 64 << 20
};

/* All zero is empty. */
typedef struct shl_memo {
    shl_bytes bytes, entries;
    size_t next; /* the entry to try first: fields ask in the same order */
} shl_memo;

void shl_memo_clear(shl_memo *memo);
void shl_memo_free(shl_memo *memo);

/* These two give memory that lasts until the next addition, or NULL. */
const uint8_t *shl_memo_find(shl_memo *memo, const shl_source *source, uint64_t address,
                             size_t size);
/* Clear the memo if it cannot be filled. */
uint8_t *shl_memo_add(shl_memo *memo, const shl_source *source, uint64_t address, size_t size);

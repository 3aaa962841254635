/* The memory cache: finished values, kept by sample and output until it is full. Nothing is
 * evicted, since each epoch asks for all again. Any thread. */
#pragma once

#include "loader/plan.h"

/* Gives a settled plan one, for up to `samples`. Refuses a plan whose results would differ from
 * epoch to epoch. */
shl_status shl_memo_open(shl_plan *plan, const shl_dataset *dataset, uint64_t samples,
                         uint64_t budget, shl_error *error);
void shl_memo_close(shl_memo *memo);

/* What was kept, until the next clear; or no data. `memo` may be NULL, as it may below. */
shl_value shl_memo_find(shl_memo *memo, uint64_t id, size_t output);

/* Keeps the two pieces, one after the other, if there is room. */
void shl_memo_keep(shl_memo *memo, uint64_t id, size_t output, shl_value head, shl_value body);

/* While no worker is at work. */
void shl_memo_clear(shl_memo *memo);

/* The bytes that it would come to hold. */
uint64_t shl_memo_size(const shl_plan *plan, const shl_dataset *dataset, uint64_t samples,
                       uint64_t budget);

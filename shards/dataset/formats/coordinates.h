/* What formats share in making an shl_meaning, whose numbers grow behind the room for it in `to`.
 */
#pragma once

#include "dataset/formats/format.h"

enum {
    SHL_MOST_COORDINATES = 1 << 20, /* of a longer axis, */
    SHL_SPREAD_COORDINATES = 64     /* so many stand for all */
};

void shl_meaning_put_number(shl_bytes *to, double number);
void shl_meaning_put_name(shl_bytes *to, const char *text, size_t length);

void shl_meaning_read_units(shl_meaning *meaning, const json_t *attributes);

/* CF's names of values. */
void shl_meaning_put_flags(shl_bytes *to, const json_t *attributes);

/* Which places of an axis of that length have their coordinates kept. */
shl_hyperslab shl_meaning_kept_places(uint64_t length);

void shl_meaning_unpack(double *numbers, size_t count, const json_t *attributes);

/* Empties `to` if the meaning says nothing. */
void shl_meaning_finish(shl_meaning *meaning, shl_bytes *to);

/* Which files of a folder are staged copies, and of what. Only those may be replaced or removed,
 * and only for as long as nobody has changed them. */
#pragma once

#include "stage/plan.h"

#define SHL_MARKS SHL_STAGED_NAME "/marks"

typedef enum shl_provenance {
    SHL_ABSENT,
    SHL_FOREIGN,
    SHL_STAGED
} shl_provenance;

/* For a staged file, `*key` becomes its item's. */
shl_provenance shl_mark_read(const char *folder, const char *name, uint64_t *key);

/* Marks the finished file at `path` as the item's copy, and moves it to its name. */
shl_status shl_mark_and_move(const char *folder, const shl_stage_item *item, const char *path,
                             shl_error *error);

/* Removes the mark, and the file unless it is foreign. */
void shl_mark_remove(const char *folder, const char *name);

/* Every array of a store, without reading any. */
#pragma once

#include "base/bytes.h"
#include "dataset/chunked/array.h"

typedef struct shl_inventory_item {
    const char *path;
    const char *layout;
    char member[128]; /* of a compound, whose own item has a problem and comes first */
    shl_form form;
    bool is_dimension;                 /* or its coordinate */
    uint64_t dimensions[SHL_MAX_RANK]; /* hashes of their names, or 0 */
    shl_error problem;                 /* why it cannot be read as it is, unless SHL_OK */
} shl_inventory_item;

/* All zero is empty. */
typedef struct shl_inventory {
    shl_bytes items, paths;
    shl_bytes groups; /* their terminated paths */
    bool is_matlab;
} shl_inventory;

/* Free it also if this fails. */
shl_status shl_inventory_take(shl_inventory *inventory, const char *path, shl_error *error);
void shl_inventory_free(shl_inventory *inventory);

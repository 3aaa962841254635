/* Opens stores one after the other, each by the format that it has. */
#pragma once

#include "dataset/formats/store.h"

enum {
    SHL_FORMATS = 6
};

/* All zero but the scan is empty. HDF5's error printer is to be off for all that is done with it.
 */
typedef struct shl_stores {
    shl_scan scan;
    shl_store *of_format[SHL_FORMATS];
    size_t last; /* format, which is tried first */
} shl_stores;

typedef shl_status shl_store_visitor(void *context, shl_store *store, shl_error *error);

/* Keeps it open while `visit` runs. Its own messages start with the path. */
shl_status shl_stores_visit(shl_stores *stores, const char *path, shl_store_visitor *visit,
                            void *context, shl_error *error);
void shl_stores_free(shl_stores *stores);

/* Both for a single store. It switches HDF5's error printer off itself. */
shl_status shl_store_visit(const char *path, shl_store_visitor *visit, void *context,
                           shl_error *error);

/* The list of formats. */
#include "dataset/described/stores.h"

#include <stdlib.h>

#include "dataset/hdf5/errors.h"

/* The first has no signature in one place, and says what is wrong with a file that none takes. */
static const shl_format *const formats[] = {&shl_hdf5_format,   &shl_npy_format,
                                            &shl_netcdf_format, &shl_megatron_format,
                                            &shl_zarr_format,   &shl_shards_format};
_Static_assert(SHL_COUNT(formats) == SHL_FORMATS, "the header counts them");

static void close_store(shl_store *store) {
    if (store->format->close)
        store->format->close(store);
    shl_source_close(store->input.source);
    *store = (shl_store){store->format, store->scan, .io = store->io};
}

static shl_status open_as(shl_stores *stores, size_t format, const char *path, shl_error *error) {
    shl_store **store = &stores->of_format[format];
    if (!*store && !(*store = calloc(1, formats[format]->size)))
        return SHL_FAIL_MEMORY(error);
    (*store)->format = formats[format];
    (*store)->scan = &stores->scan;
    (*store)->path = path;
    shl_status status = formats[format]->open(*store, error);
    if (status == SHL_OK)
        stores->last = format;
    else
        close_store(*store);
    return status;
}

static shl_status open_store(shl_stores *stores, const char *path, shl_error *error) {
    shl_status status = stores->last ? open_as(stores, stores->last, path, error) : SHL_END;
    if (status != SHL_END)
        return status;
    shl_error first;
    status = open_as(stores, 0, path, &first);
    if (status == SHL_OK || status == SHL_ERR_MEMORY)
        return status == SHL_OK ? status : shl_error_copy(error, &first);
    for (size_t format = 1; format < SHL_FORMATS; format++)
        if ((status = open_as(stores, format, path, error)) != SHL_END)
            return status;
    return shl_error_copy(error, &first);
}

shl_status shl_stores_visit(shl_stores *stores, const char *path, shl_store_visitor *visit,
                            void *context, shl_error *error) {
    SHL_TRY(SHL_WITHIN(open_store(stores, path, error), error, "%s: ", path));
    shl_status status = visit(context, stores->of_format[stores->last], error);
    close_store(stores->of_format[stores->last]);
    return status;
}

void shl_stores_free(shl_stores *stores) {
    for (size_t format = 0; format < SHL_FORMATS; format++) {
        shl_store *store = stores->of_format[format];
        if (store && formats[format]->free)
            formats[format]->free(store);
        if (store)
            shl_io_free(&store->io);
        free(store);
    }
}

shl_status shl_store_visit(const char *path, shl_store_visitor *visit, void *context,
                           shl_error *error) {
    shl_descriptors descriptors = shl_descriptors_make();
    shl_stores stores = {{&descriptors}};
    shl_status status;
    SHL_H5_QUIETLY(status = shl_stores_visit(&stores, path, visit, context, error);
                   shl_stores_free(&stores));
    return status;
}

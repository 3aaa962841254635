/* The layer of a staged copy: it reads the next source only where the copy fails. */
#include <unistd.h>

#include "source/layers.h"

typedef struct staged_copy {
    shl_source source; /* first */
    shl_source *copy;
} staged_copy;

static void open_layer(shl_source *source) {
    source->limits.alignment = 1;
}

static void close_layer(shl_source *source) {
    shl_source_close(((staged_copy *)source)->copy);
}

static shl_status read_copy(const shl_read *read, shl_io *io, shl_error *error) {
    shl_read inner = *read;
    inner.source = ((staged_copy *)read->source)->copy;
    /* In a context of its own, since this is no traffic at the source. */
    if (!io->mode.bypasses_caches && shl_source_read(&inner, &(shl_io){0}, NULL) == SHL_OK) {
        io->statistics.traffic.cache_bytes += read->size;
        return SHL_OK;
    }
    inner.source = read->source->next;
    return shl_source_read(&inner, io, error);
}

shl_status shl_staged_copy_wrap(shl_source **source, const char *path, shl_error *error) {
    static const shl_source_kind kind = {
        .size = sizeof(staged_copy), .open = open_layer, .read = read_copy, .close = close_layer};
    if (access(path, R_OK) != 0)
        return SHL_OK;
    shl_source *copy;
    SHL_TRY(shl_source_open(path, &(shl_identity){(*source)->identity.size}, (*source)->descriptors,
                            &copy, error));
    copy->retries = 0;
    shl_status status = shl_source_wrap(source, &kind, error);
    if (status == SHL_OK)
        ((staged_copy *)*source)->copy = copy;
    else
        shl_source_close(copy);
    return status;
}

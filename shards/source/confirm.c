/* Asks each source that a batch was read from, once, whether it is still the same. */
#include "base/clock.h"
#include "source/source.h"

shl_status shl_sources_confirm(shl_bytes *unconfirmed, shl_io *io, shl_error *error) {
    shl_source **sources = (shl_source **)unconfirmed->data;
    size_t count = unconfirmed->size / sizeof(shl_source *);
    double start = count ? shl_now() : 0;
    unconfirmed->size = 0;
    if (unconfirmed->failed)
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        shl_source *source = sources[i];
        if (source->confirmed_at >= start)
            continue;
        shl_identity now;
        if (shl_source_identify(source, io, &now, error) != SHL_OK ||
            shl_source_check_identity(source, &now, error) != SHL_OK)
            return SHL_WITHIN(error->status, error, "%s: ", source->address);
        source->confirmed_at = start;
    }
    return SHL_OK;
}

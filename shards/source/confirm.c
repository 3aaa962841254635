/* Notices a source that changes while it is read. Users' files have no checksums, so each is asked
 * for its size and time after the reads, and before their bytes are used. */
#include "base/clock.h"
#include "source/source.h"

static int compare_times(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? (a.tv_sec < b.tv_sec ? -1 : 1) : (int)(a.tv_nsec - b.tv_nsec);
}

/* This node's own copy of a file that another node has scanned has another time, but an old one. */
shl_status shl_source_check_identity(const shl_source *source, const shl_identity *now,
                                     shl_error *error) {
    const shl_identity *known = &source->identity;
    if (now->size == known->size && (compare_times(now->modified, known->modified) == 0 ||
                                     compare_times(now->changed, source->descriptors->made) < 0))
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_IO,
                    "the file has been %s since it was opened; let it rest, and start again",
                    now->object != known->object ? "replaced" : "written to or touched");
}

bool shl_source_confirm_later(shl_source *source, shl_io *io) {
    shl_bytes *list = io->mode.unconfirmed;
    if (!list)
        return false;
    if (list->size == 0 || ((shl_source **)(list->data + list->size))[-1] != source)
        shl_bytes_put(list, (void *)&source, sizeof(shl_source *));
    return !list->failed;
}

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

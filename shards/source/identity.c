/* Notices a source that changes while it is read. Users' files have no checksums, so each is asked
 * for its size and time after the reads, and before their bytes are used. */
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

/* Serving reads from what was prefetched, and watching whether the others have to wait. */
#include "source/input.h"

#include <string.h>
#include <sys/resource.h>

#include "base/size.h"

enum {
    UNWATCHED_BYTES = 1 << 18 /* between two probes, each of which costs two calls to the kernel */
};

/* Unlike a clock, this does not take a thread that lost its CPU for one that waited. */
static long count_sleeps(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static shl_status watch(shl_status (*make)(const shl_read *, shl_io *, shl_error *),
                        const shl_read *read, shl_io *io, shl_error *error) {
    uint64_t weight = SHL_MAX(read->size, SHL_PAGE);
    if (weight < io->unwatched) {
        io->unwatched -= (unsigned)weight;
        return make(read, io, error);
    }
    long sleeps = count_sleeps();
    shl_status status = make(read, io, error);
    bool has_waited = count_sleeps() != sleeps;
    io->statistics.probes++;
    io->statistics.waits += has_waited;
    io->unwatched = has_waited ? 0 : UNWATCHED_BYTES;
    return status;
}

shl_status shl_input_read(const shl_input *input, void *to, size_t size, uint64_t offset,
                          shl_error *error) {
    const shl_io_mode *mode = &input->io->mode;
    shl_read read = {input->source, offset, size, to};
    if (mode->wanted)
        shl_reads_note(mode->wanted, read);
    if (mode->is_dry || size == 0)
        return SHL_OK;
    const uint8_t *held = mode->prefetched && !mode->bypasses_caches
                              ? shl_read_set_find(mode->prefetched, &read)
                              : NULL;
    if (!held)
        return watch(shl_source_read, &read, input->io, error);
    memcpy(to, held, size);
    return SHL_OK;
}

shl_status shl_input_read_piece(const shl_read *piece, shl_io *io, shl_error *error) {
    return watch(shl_source_read_aligned, piece, io, error);
}

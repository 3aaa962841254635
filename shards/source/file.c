/* The source of a path: a file that is open while the descriptor budget has room for it. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/size.h"
#include "source/source.h"

typedef struct file {
    shl_source source; /* first */
    shl_descriptor descriptor;
} file;

/* Each read in flight may have a file open beyond those that the budget keeps. */
static void open_file(shl_source *source) {
    int most = (int)shl_divide_up(source->descriptors->capacity, 2);
    source->limits = (shl_read_limits){1, .merge_gap = 1 << 20, .depth = {32, most}};
}

static void close_file(shl_source *source) {
    shl_descriptors_drop(source->descriptors, &((file *)source)->descriptor);
}

static void configure(shl_source *source, const shl_storage_options *options) {
    source->limits.alignment = options->direct ? SHL_PAGE : 1;
}

/* Right after the call that gave the status. */
static shl_status judge(shl_status status) {
    return status == SHL_ERR_IO && shl_fault_may_pass(errno) ? SHL_NOT_YET : status;
}

static shl_status read_identity(int fd, shl_identity *identity, shl_error *error) {
    struct stat about;
    if (fstat(fd, &about) != 0)
        return judge(SHL_FAIL_ERRNO(error, "cannot open"));
    *identity = shl_identity_of_file(&about);
    return SHL_OK;
}

/* Of a shard only the size is known, and its checksums tell the rest. */
static bool is_watched(const shl_source *source) {
    return source->identity.object != 0;
}

static shl_status confirm(const shl_source *source, int fd, shl_error *error) {
    shl_identity now = {0};
    SHL_TRY(read_identity(fd, &now, error));
    return shl_source_check_identity(source, &now, error);
}

static shl_status open_anew(file *f, shl_lease *lease, shl_error *error) {
    shl_source *source = &f->source;
    uint64_t size;
    lease->is_direct = source->limits.alignment > 1 && !source->descriptors->refuses_direct;
    shl_status status = shl_file_try_open(source->address, lease->is_direct ? O_DIRECT : 0,
                                          &lease->fd, &size, error);
    if (status != SHL_OK && lease->is_direct && errno == EINVAL) {
        source->descriptors->refuses_direct = true;
        lease->is_direct = false;
        status = shl_file_try_open(source->address, 0, &lease->fd, &size, error);
    }
    if (status == SHL_ERR_IO && (errno == EMFILE || errno == ENFILE)) {
        shl_descriptors_shed(source->descriptors);
        shl_error_set(error, SHL_ERR_MEMORY,
                      "too many open files, which is no fault of this one; raise `ulimit -n`");
        return SHL_NOT_YET;
    }
    SHL_TRY(judge(status));
    if (!source->has_identity || is_watched(source) || size == source->identity.size)
        return SHL_OK;
    close(lease->fd);
    lease->fd = -1;
    return SHL_FAIL(error, SHL_ERR_DATA, "the file has %" PRIu64 " bytes, but should have %" PRIu64,
                    size, source->identity.size);
}

static shl_status take_lease(shl_source *source, shl_io *io, shl_lease *lease, shl_error *error) {
    if (shl_descriptors_lease(source->descriptors, &((file *)source)->descriptor, &io->reader,
                              lease))
        return SHL_OK;
    io->statistics.traffic.opens++;
    shl_status status = open_anew((file *)source, lease, error);
    shl_descriptors_offer(source->descriptors, lease);
    return status;
}

static shl_status identify(shl_source *source, shl_io *io, shl_identity *identity,
                           shl_error *error) {
    shl_lease lease;
    SHL_TRY(take_lease(source, io, &lease, error));
    shl_status status = read_identity(lease.fd, identity, error);
    shl_descriptors_give_back(source->descriptors, &lease, status != SHL_OK);
    return status;
}

static shl_status read_file(const shl_read *read, shl_io *io, shl_error *error) {
    shl_source *source = read->source;
    uint64_t least = SHL_MIN(read->size, source->identity.size - read->offset);
    for (;;) {
        shl_lease lease;
        SHL_TRY(take_lease(source, io, &lease, error));
        shl_status status =
            judge(shl_try_read_at(lease.fd, read->memory, least,
                                  lease.is_direct ? read->size : least, read->offset, error));
        bool refuses_direct = status == SHL_ERR_IO && errno == EINVAL && lease.is_direct;
        if (refuses_direct) /* some file systems do so only now */
            source->descriptors->refuses_direct = true;
        bool has_failed = status == SHL_ERR_IO || status == SHL_NOT_YET;
        if (!has_failed && is_watched(source) &&
            !(status == SHL_OK && lease.will_stay && shl_source_confirm_later(source, io))) {
            shl_status confirmed = confirm(source, lease.fd, error);
            status = confirmed == SHL_OK ? status : confirmed;
            has_failed = confirmed == SHL_NOT_YET;
        }
        shl_descriptors_give_back(source->descriptors, &lease, has_failed);
        if (!refuses_direct)
            return status;
    }
}

const shl_source_kind shl_file_source = {
    .prefix = "",
    .size = sizeof(file),
    .open = open_file,
    .identify = identify,
    .read = read_file,
    .configure = configure,
    .close = close_file,
};

/* The descriptor cache. Under a shuffle no file is likelier than another, so eviction just goes
 * round in a circle. */
#include "source/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/size.h"

typedef enum file_state {
    CLOSED,
    OPENING, /* others wait for that, since each open loads a server that all ranks share */
    OPEN,
    FAILED /* its last user closes it */
} file_state;

typedef struct shl_open_file {
    file_state state;
    int fd, users;
    bool is_direct;
    size_t place; /* in `cached` */
} open_file;

/* A third of the limit leaves room for a second dataset, and for the host. */
size_t shl_descriptors_allowed(void) {
    struct rlimit limit = {.rlim_cur = 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    return SHL_MAX(limit.rlim_cur / 3, 1);
}

shl_status shl_descriptors_init(shl_descriptors *d, size_t files, shl_locator locate, void *context,
                                shl_error *error) {
    size_t allowed = shl_descriptors_allowed();
    *d = (shl_descriptors){locate, context, .lock = PTHREAD_MUTEX_INITIALIZER,
                           .opened = PTHREAD_COND_INITIALIZER, .capacity = SHL_MIN(allowed, files)};
    d->sizes = calloc(files, sizeof *d->sizes);
    d->files = calloc(files, sizeof *d->files);
    d->cached = calloc(d->capacity, sizeof *d->cached);
    return d->sizes && d->files && d->cached ? SHL_OK : SHL_FAIL_MEMORY(error);
}

void shl_descriptors_free(shl_descriptors *d) {
    for (size_t i = 0; i < d->count; i++)
        close(d->files[d->cached[i]].fd);
    free(d->sizes);
    free(d->identities);
    free(d->files);
    free(d->cached);
}

static shl_status check_size(int fd, uint64_t size, uint64_t expected, shl_error *error) {
    if (size == expected)
        return SHL_OK;
    close(fd);
    return SHL_FAIL(error, SHL_ERR_DATA, "the file has %" PRIu64 " bytes, but should have %" PRIu64,
                    size, expected);
}

shl_status shl_descriptors_open(const shl_descriptors *d, size_t file, int *fd, shl_error *error) {
    shl_path path;
    uint64_t size;
    SHL_TRY(d->locate(d->context, file, &path, error));
    SHL_TRY(shl_file_open(path.text, fd, &size, error));
    return check_size(*fd, size, d->sizes[file], error);
}

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

shl_identity shl_identity_of(const struct stat *about) {
    return (shl_identity){about->st_ino, nanoseconds(about->st_mtim)};
}

shl_status shl_descriptors_refuse_others(shl_descriptors *d, size_t files, shl_error *error) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now); /* the clock of files' times */
    d->known_since = nanoseconds(now);
    d->identities = calloc(files, sizeof *d->identities);
    return d->identities ? SHL_OK : SHL_FAIL_MEMORY(error);
}

/* Sites touch files to keep them, and some file systems renumber them, so both must differ. They
 * also do for this node's own copy of a file that another node has scanned, but that is older. */
static shl_status check_identity(const shl_descriptors *d, const shl_lease *lease,
                                 shl_error *error) {
    struct stat about;
    if (!d->identities || fstat(lease->fd, &about) != 0)
        return SHL_OK;
    shl_identity now = shl_identity_of(&about), known = d->identities[lease->file];
    if (now.inode == known.inode || now.modified == known.modified ||
        nanoseconds(about.st_ctim) < d->known_since)
        return SHL_OK;
    close(lease->fd);
    return SHL_FAIL(error, SHL_ERR_DATA, "the file has been replaced since it was opened");
}

static shl_status open_anew(shl_descriptors *d, shl_lease *lease, shl_error *error) {
    shl_path path;
    uint64_t size;
    errno = ENAMETOOLONG;
    SHL_TRY(d->locate(d->context, lease->file, &path, error));
    lease->is_new = true;
    lease->is_direct = d->is_direct;
    shl_status status =
        shl_file_try_open(path.text, lease->is_direct ? O_DIRECT : 0, &lease->fd, &size, error);
    if (status != SHL_OK && lease->is_direct && errno == EINVAL) {
        d->is_direct = lease->is_direct = false;
        status = shl_file_try_open(path.text, 0, &lease->fd, &size, error);
    }
    SHL_TRY(status);
    SHL_TRY(check_size(lease->fd, size, d->sizes[lease->file], error));
    return check_identity(d, lease, error);
}

/* With the lock. Returns the descriptor, which is to be closed. */
static int evict(shl_descriptors *d, open_file *entry) {
    size_t last = d->cached[entry->place] = d->cached[--d->count];
    d->files[last].place = entry->place;
    entry->state = CLOSED;
    return entry->fd;
}

/* With the lock. Keeps the lease's descriptor if there is or can be made room; returns one that
 * is to be closed, or -1. */
static int try_to_cache(shl_descriptors *d, shl_lease *lease) {
    int evicted = -1;
    for (size_t tries = 0; d->count == d->capacity && tries < d->capacity; tries++) {
        d->hand = (d->hand + 1) % d->capacity;
        if (d->files[d->cached[d->hand]].users == 0)
            evicted = evict(d, &d->files[d->cached[d->hand]]);
    }
    if (d->count == d->capacity)
        return -1;
    open_file *entry = &d->files[lease->file];
    *entry = (open_file){OPEN, lease->fd, 1, lease->is_direct, d->count};
    d->cached[d->count++] = lease->file;
    lease->is_cached = true;
    return evicted;
}

static void close_quietly(int fd) {
    int code = errno;
    if (fd >= 0)
        close(fd);
    errno = code;
}

shl_status shl_descriptors_lease(shl_descriptors *d, size_t file, shl_lease *lease,
                                 shl_error *error) {
    open_file *entry = &d->files[file];
    pthread_mutex_lock(&d->lock);
    while (entry->state == OPENING)
        pthread_cond_wait(&d->opened, &d->lock);
    open_file found = *entry;
    entry->users += found.state == OPEN;
    entry->state = found.state == CLOSED ? OPENING : found.state;
    pthread_mutex_unlock(&d->lock);
    *lease = (shl_lease){found.fd, file, found.state == OPEN, found.is_direct};
    if (lease->is_cached)
        return SHL_OK;

    shl_status status = open_anew(d, lease, error);
    if (found.state == FAILED) /* the old descriptor still has the entry */
        return status;
    pthread_mutex_lock(&d->lock);
    entry->state = CLOSED;
    int evicted = status == SHL_OK ? try_to_cache(d, lease) : -1;
    pthread_cond_broadcast(&d->opened);
    pthread_mutex_unlock(&d->lock);
    close_quietly(evicted);
    return status;
}

void shl_descriptors_give_back(shl_descriptors *d, shl_lease lease, bool has_failed) {
    if (!lease.is_cached) {
        close_quietly(lease.fd);
        return;
    }
    open_file *entry = &d->files[lease.file];
    pthread_mutex_lock(&d->lock);
    entry->state = has_failed ? FAILED : entry->state;
    int evicted = --entry->users == 0 && entry->state == FAILED ? evict(d, entry) : -1;
    pthread_mutex_unlock(&d->lock);
    close_quietly(evicted);
}

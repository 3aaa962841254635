/* Under a shuffle no file is likelier than another, so the oldest descriptor makes room. */
#include "source/descriptors.h"

#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/size.h"

static uint64_t process_limit(void) {
    struct rlimit limit = {.rlim_cur = 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    return SHL_MIN(limit.rlim_cur, INT_MAX);
}

/* A third of the limit leaves room for a second dataset, and for the host. */
size_t shl_descriptors_allowed(void) {
    return SHL_MAX(process_limit() / 3, 1);
}

shl_descriptors shl_descriptors_make(void) {
    shl_descriptors d = {shl_descriptors_allowed(), (int)(process_limit() / 4 * 3),
                         .lock = PTHREAD_MUTEX_INITIALIZER, .opened = PTHREAD_COND_INITIALIZER};
    clock_gettime(CLOCK_REALTIME_COARSE, &d.made);
    return d;
}

static void close_unless_none(int fd) {
    if (fd >= 0)
        close(fd);
}

/* With the lock, as are the next three. Its state must turn new readers away. */
static bool is_in_use(const shl_descriptors *d, const shl_descriptor *entry) {
    for (size_t i = 0; i < SHL_HAZARDS; i++)
        if (d->hazards[i].descriptor == entry)
            return true;
    return entry->users > 0;
}

/* It returns the number, which is to be closed. */
static int evict(shl_descriptors *d, shl_descriptor *entry) {
    entry->earlier->later = entry->later;
    entry->later->earlier = entry->earlier;
    if (d->oldest == entry)
        d->oldest = entry->later == entry ? NULL : entry->later;
    d->count--;
    entry->state = SHL_DESCRIPTOR_CLOSED;
    return entry->fd;
}

/* -1 if all are in use. */
static int evict_oldest(shl_descriptors *d) {
    d->has_evicted = true;
    for (size_t tries = 0; tries < d->count; tries++, d->oldest = d->oldest->later) {
        enum shl_descriptor_state state = atomic_exchange(&d->oldest->state, SHL_DESCRIPTOR_CLOSED);
        if (!is_in_use(d, d->oldest))
            return evict(d, d->oldest);
        d->oldest->state = state;
    }
    return -1;
}

static void keep(shl_descriptors *d, shl_lease *lease) {
    shl_descriptor *entry = lease->descriptor;
    entry->fd = lease->fd;
    entry->is_direct = lease->is_direct;
    entry->users = 1;
    entry->earlier = d->oldest ? d->oldest->earlier : entry;
    entry->later = d->oldest = d->oldest ? d->oldest : entry;
    entry->earlier->later = entry->later->earlier = entry;
    entry->state = SHL_DESCRIPTOR_OPEN;
    d->count++;
    lease->is_kept = true;
}

/* Ends a use, of which `users` were counted. The last one closes a failed descriptor. */
static void leave(shl_descriptors *d, shl_descriptor *entry, int users, bool has_failed) {
    pthread_mutex_lock(&d->lock);
    entry->users -= users;
    entry->state = has_failed ? SHL_DESCRIPTOR_FAILED : entry->state;
    bool goes = entry->state == SHL_DESCRIPTOR_FAILED && !is_in_use(d, entry);
    int evicted = goes ? evict(d, entry) : -1;
    pthread_mutex_unlock(&d->lock);
    close_unless_none(evicted);
}

static void clear_hazard(shl_descriptors *d, shl_hazard *hazard, shl_descriptor *entry) {
    hazard->descriptor = NULL;
    if (entry->state != SHL_DESCRIPTOR_OPEN)
        leave(d, entry, 0, false);
}

static bool lease_unlocked(shl_descriptors *d, shl_descriptor *entry, shl_hazard *hazard,
                           shl_lease *lease) {
    if (entry->state != SHL_DESCRIPTOR_OPEN ||
        !atomic_compare_exchange_strong(&hazard->descriptor, &(shl_descriptor *){NULL}, entry))
        return false;
    if (entry->state != SHL_DESCRIPTOR_OPEN) {
        clear_hazard(d, hazard, entry);
        return false;
    }
    *lease = (shl_lease){entry, hazard, entry->fd, entry->is_direct, true, !d->has_evicted};
    return true;
}

bool shl_descriptors_lease(shl_descriptors *d, shl_descriptor *entry, unsigned *reader,
                           shl_lease *lease) {
    if (!*reader)
        *reader = ++d->readers;
    if (lease_unlocked(d, entry, &d->hazards[*reader % SHL_HAZARDS], lease))
        return true;
    pthread_mutex_lock(&d->lock);
    while (entry->state == SHL_DESCRIPTOR_OPENING)
        pthread_cond_wait(&d->opened, &d->lock);
    bool is_open = entry->state == SHL_DESCRIPTOR_OPEN;
    *lease = (shl_lease){entry,
                         NULL,
                         entry->fd,
                         entry->is_direct,
                         is_open,
                         is_open && !d->has_evicted,
                         entry->state == SHL_DESCRIPTOR_CLOSED};
    entry->users += lease->is_kept;
    if (lease->is_awaited)
        entry->state = SHL_DESCRIPTOR_OPENING;
    pthread_mutex_unlock(&d->lock);
    return lease->is_kept;
}

/* An open gets the lowest free number, so a high one shows what other datasets and the host have
 * taken. But for a few, it is not kept, and an older one goes too, whose number the next open gets.
 */
void shl_descriptors_offer(shl_descriptors *d, shl_lease *lease) {
    if (!lease->is_awaited) /* a failed descriptor still has the entry */
        return;
    pthread_mutex_lock(&d->lock);
    bool is_open = lease->fd >= 0;
    bool is_scarce = lease->fd > d->highest && d->count > d->capacity / 16;
    lease->descriptor->state = SHL_DESCRIPTOR_CLOSED;
    int evicted = is_open && (is_scarce || d->count == d->capacity) ? evict_oldest(d) : -1;
    if (is_open && !is_scarce && d->count < d->capacity)
        keep(d, lease);
    pthread_cond_broadcast(&d->opened);
    pthread_mutex_unlock(&d->lock);
    close_unless_none(evicted);
}

void shl_descriptors_give_back(shl_descriptors *d, const shl_lease *lease, bool has_failed) {
    if (!lease->is_kept) {
        close(lease->fd);
        return;
    }
    if (has_failed || !lease->hazard)
        leave(d, lease->descriptor, !lease->hazard, has_failed);
    if (lease->hazard)
        clear_hazard(d, lease->hazard, lease->descriptor);
}

void shl_descriptors_shed(shl_descriptors *d) {
    for (size_t closed = 0;; closed++) {
        pthread_mutex_lock(&d->lock);
        int evicted = closed < d->count ? evict_oldest(d) : -1;
        pthread_mutex_unlock(&d->lock);
        if (evicted < 0)
            return;
        close(evicted);
    }
}

void shl_descriptors_drop(shl_descriptors *d, shl_descriptor *entry) {
    pthread_mutex_lock(&d->lock);
    int evicted = entry->state == SHL_DESCRIPTOR_OPEN ? evict(d, entry) : -1;
    pthread_mutex_unlock(&d->lock);
    close_unless_none(evicted);
}

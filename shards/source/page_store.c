/* Pages are appended to one file as they come. A table has an entry for each page of the dataset,
 * written after the page. Nothing is evicted from a dataset in use: under a shuffle, a fixed part
 * gets as many hits as any, and costs no more writes. */
#include "source/page_store.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/size.h"
#include "source/cache_quota.h"

enum {
    LAYOUT = 1,                   /* part of the key, so that another finds files of its own */
    LARGEST_RESERVATION = 4 << 20 /* of room that is not needed yet */
};

static const double rest_seconds = 10; /* after a failure to write */

typedef struct entry {
    uint32_t place; /* among the kept pages, from 1; 0 for none */
    uint32_t checksum;
} entry;

struct shl_page_store {
    shl_cache_quota quota;
    uint64_t key;
    pthread_mutex_t lock; /* guards all below, and reserving */
    uint64_t next, end;   /* of the room that this process has reserved, in pages */
    double rests_until;
};

shl_status shl_page_store_open(const char *folder, uint64_t limit, uint64_t key,
                               shl_page_store **store, shl_error *error) {
    shl_page_store *s = *store = malloc(sizeof *s);
    if (!s)
        return SHL_FAIL_MEMORY(error);
    const uint64_t owner[] = {LAYOUT, geteuid()}; /* only their owner can read the files */
    *s = (shl_page_store){.key = shl_hash_more(key, owner, sizeof owner),
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    shl_status status = shl_cache_quota_open(&s->quota, folder, limit, s->key, error);
    if (status != SHL_OK) {
        shl_page_store_close(s);
        *store = NULL;
    }
    return status == SHL_END ? SHL_OK : status;
}

void shl_page_store_close(shl_page_store *s) {
    if (s)
        shl_cache_quota_close(&s->quota);
    free(s);
}

static uint32_t checksum_of(const shl_page_store *s, shl_pages pages, size_t i) {
    return (uint32_t)shl_hash_more(s->key + pages.first + i, pages.memory + i * SHL_PAGE, SHL_PAGE);
}

/* What lies past the table's end, or cannot be read, stays 0. */
static void read_entries(const shl_page_store *s, shl_pages pages, entry *entries) {
    size_t size = pages.count * sizeof *entries;
    memset(entries, 0, size);
    shl_try_read_at(s->quota.table, entries, size, size, pages.first * sizeof *entries, NULL);
}

void shl_page_store_get(shl_page_store *s, shl_pages pages, bool *is_missing) {
    entry entries[SHL_MOST_PAGES];
    read_entries(s, pages, entries);
    for (size_t i = 0, end; i < pages.count;) {
        uint64_t place = entries[i].place;
        for (end = i + 1; place && end < pages.count && entries[end].place == place + end - i;)
            end++;
        size_t size = (end - i) * SHL_PAGE;
        bool is_read = place && shl_try_read_at(s->quota.pages, pages.memory + i * SHL_PAGE, size,
                                                size, (place - 1) * SHL_PAGE, NULL) == SHL_OK;
        for (; i < end; i++)
            is_missing[i] = !is_read || checksum_of(s, pages, i) != entries[i].checksum;
    }
}

void shl_page_store_compare(shl_page_store *s, shl_pages pages, bool *is_missing) {
    entry entries[SHL_MOST_PAGES];
    read_entries(s, pages, entries);
    for (size_t i = 0; i < pages.count; i++)
        is_missing[i] = !entries[i].place || checksum_of(s, pages, i) != entries[i].checksum;
}

/* With the lock. Reservations are small beside the limit, as a process that ends loses its own. */
static void reserve(shl_page_store *s) {
    uint64_t count = SHL_MAX(SHL_MIN(s->quota.limit / 256, LARGEST_RESERVATION) / SHL_PAGE, 1);
    uint64_t offset;
    if (shl_cache_quota_reserve(&s->quota, count * SHL_PAGE, &offset)) {
        s->next = offset / SHL_PAGE;
        s->end = s->next + count;
    } else {
        s->rests_until = shl_now() + rest_seconds;
    }
}

/* Returns how many of the wanted pages have room from `*place`. */
static size_t take_room(shl_page_store *s, size_t wanted, uint64_t *place) {
    pthread_mutex_lock(&s->lock);
    bool rests = shl_now() < s->rests_until;
    if (!rests && s->next == s->end)
        reserve(s);
    size_t count = rests ? 0 : SHL_MIN(wanted, s->end - s->next);
    *place = s->next;
    s->next += count;
    pthread_mutex_unlock(&s->lock);
    return count;
}

static bool write_run(shl_page_store *s, shl_pages run, uint64_t place) {
    entry entries[LARGEST_RESERVATION / SHL_PAGE];
    for (size_t i = 0; i < run.count; i++)
        entries[i] = (entry){(uint32_t)(place + i + 1), checksum_of(s, run, i)};
    if ((run.first + run.count) * sizeof(entry) <= s->quota.longest &&
        shl_write_at(s->quota.pages, run.memory, run.count * SHL_PAGE, place * SHL_PAGE, NULL) ==
            SHL_OK &&
        shl_write_at(s->quota.table, entries, run.count * sizeof(entry), run.first * sizeof(entry),
                     NULL) == SHL_OK)
        return true;
    pthread_mutex_lock(&s->lock);
    s->rests_until = shl_now() + rest_seconds;
    pthread_mutex_unlock(&s->lock);
    return false;
}

void shl_page_store_put(shl_page_store *s, shl_pages pages, const bool *is_missing) {
    for (size_t i = 0; i < pages.count;) {
        size_t wanted = 0;
        while (i + wanted < pages.count && is_missing[i + wanted])
            wanted++;
        if (wanted == 0) {
            i++;
            continue;
        }
        uint64_t place;
        shl_pages run = {pages.first + i, take_room(s, wanted, &place),
                         pages.memory + i * SHL_PAGE};
        if (run.count == 0 || !write_run(s, run, place))
            return;
        i += run.count;
    }
}

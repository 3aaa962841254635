/* A list, searched for a short way from where the last search ended. */
#include "dataset/chunked/memo.h"

enum {
    MOST_TRIES = 64
};

typedef struct entry {
    const shl_source *source;
    uint64_t address;
    size_t size, place;
} entry;

void shl_memo_clear(shl_memo *m) {
    m->bytes.size = m->entries.size = m->next = 0;
}

void shl_memo_free(shl_memo *m) {
    shl_bytes_free(&m->bytes);
    shl_bytes_free(&m->entries);
}

const uint8_t *shl_memo_find(shl_memo *m, const shl_source *source, uint64_t address, size_t size) {
    size_t count = m->entries.size / sizeof(entry);
    for (size_t i = 0; i < SHL_MIN(count, MOST_TRIES); i++) {
        size_t number = (m->next + i) % count;
        const entry *e = (const entry *)m->entries.data + number;
        if (e->source == source && e->address == address && e->size == size) {
            m->next = number + 1;
            return m->bytes.data + e->place;
        }
    }
    return NULL;
}

uint8_t *shl_memo_add(shl_memo *m, const shl_source *source, uint64_t address, size_t size) {
    entry e = {source, address, size, m->bytes.size};
    uint8_t *memory = e.place + size <= SHL_MEMO_BYTES ? shl_bytes_extend(&m->bytes, size) : NULL;
    shl_bytes_put(&m->entries, &e, memory ? sizeof e : 0);
    m->next = m->entries.size / sizeof e;
    return memory;
}

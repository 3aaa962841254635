/* Making a dataset's sources, and putting the page cache around them. */
#include "source/storage.h"

#include <stdlib.h>

#include "base/size.h"

shl_storage shl_storage_make(void) {
    return (shl_storage){shl_descriptors_make()};
}

void shl_storage_free(shl_storage *s) {
    for (size_t i = 0; i < s->count; i++)
        shl_source_close(s->sources[i]);
    free((void *)s->sources);
    shl_page_store_close(s->pages);
}

shl_status shl_storage_reserve(shl_storage *s, size_t count, shl_error *error) {
    s->sources = calloc(count + 1, sizeof(shl_source *));
    return s->sources ? SHL_OK : SHL_FAIL_MEMORY(error);
}

shl_status shl_storage_add(shl_storage *s, const char *address, const shl_identity *expected,
                           shl_error *error) {
    SHL_TRY(shl_source_open(address, expected, &s->descriptors, &s->sources[s->count], error));
    s->sources[s->count]->number = s->count;
    s->count++;
    return SHL_OK;
}

shl_status shl_storage_configure(shl_storage *s, const shl_storage_options *o, uint64_t key,
                                 shl_error *error) {
    s->key = key;
    if (o->cache)
        SHL_TRY(shl_page_store_open(o->cache, o->cache_size, key, &s->pages, error));
    for (uint64_t i = 0, page = 0; i < s->count; i++) {
        shl_source *source = s->sources[i];
        source->retries = o->retries;
        if (source->kind->configure)
            source->kind->configure(source, o);
        if (s->pages)
            SHL_TRY(shl_page_cache_wrap(&s->sources[i], s->pages, page, error));
        page += shl_divide_up(source->identity.size, SHL_PAGE);
    }
    return SHL_OK;
}

void shl_storage_unwrap(shl_storage *s) {
    for (size_t i = 0; i < s->count; i++)
        while (s->sources[i]->next)
            shl_source_unwrap(&s->sources[i]);
    shl_page_store_close(s->pages);
    s->pages = NULL;
}

/* Shares archives out to threads, and writes and reads their listings. */
#include "pack/archive.h"

#include <locale.h>
#include <stdlib.h>

#include "base/pipeline.h"

void shl_archive_entry_write(shl_bytes *listing, const shl_archive_entry *e) {
    shl_bytes_put_u64(listing, e ? 2 * (e->kind + UINT64_C(1)) + e->is_unpacked : 0);
    if (!e)
        return;
    shl_bytes_put_u64(listing, e->offset);
    shl_bytes_put_u64(listing, e->size);
    shl_bytes_put_text(listing, e->name);
    shl_bytes_put_text(listing, e->note);
}

bool shl_archive_entry_read(shl_cursor *listing, shl_archive_entry *e) {
    uint64_t code = shl_cursor_u64(listing);
    if (code == 0)
        return false;
    *e = (shl_archive_entry){(shl_member_kind)(code / 2 - 1), code % 2};
    e->offset = shl_cursor_u64(listing);
    e->size = shl_cursor_u64(listing);
    e->name = shl_cursor_text(listing);
    e->note = shl_cursor_text(listing);
    return true;
}

typedef struct cell {
    shl_bytes listing;
    shl_error failure;
} cell;

typedef struct job {
    const shl_archives *archives;
    shl_bytes *listing;
    cell *cells;
    size_t window;
    locale_t
        utf8; /* libarchive gives names in the thread's locale, and in "C" none with an accent */
} job;

static shl_status list_one(const shl_archives *a, size_t number, shl_bytes *listing,
                           shl_error *error) {
    const char *path = a->paths.items[number];
    shl_path scratch;
    SHL_TRY(shl_path_format(&scratch, error, "%s-%zu", a->scratch, number));
    listing->size = 0;
    shl_bytes_put_text(listing, path);
    shl_bytes_put_text(listing, scratch.text);
    SHL_TRY(
        SHL_WITHIN(shl_archive_unpack(path, scratch.text, listing, error), error, "%s: ", path));
    shl_archive_entry_write(listing, NULL);
    return listing->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static void prepare(void *context, uint64_t item, int thread) {
    job *j = context;
    cell *c = &j->cells[item % j->window];
    locale_t before = uselocale(j->utf8);
    c->failure.status = list_one(j->archives, j->archives->first + item, &c->listing, &c->failure);
    uselocale(before);
}

static shl_status consume(void *context, uint64_t item, shl_error *error) {
    job *j = context;
    const cell *c = &j->cells[item % j->window];
    if (c->failure.status != SHL_OK)
        return shl_error_copy(error, &c->failure);
    shl_bytes_put(j->listing, c->listing.data, c->listing.size);
    return j->listing->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

shl_status shl_archives_list(const shl_archives *a, shl_bytes *listing, shl_error *error) {
    size_t count = a->end - a->first, threads = SHL_MIN(count, (size_t)a->threads);
    job j = {a, listing, .window = 2 * threads + 1};
    if (!(j.cells = calloc(j.window, sizeof *j.cells)))
        return SHL_FAIL_MEMORY(error);
    j.utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    shl_status status = shl_pipeline_run(
        &(shl_pipeline){count, (int)threads, (int)j.window, &j, prepare, consume}, error);
    for (size_t i = 0; i < j.window; i++)
        shl_bytes_free(&j.cells[i].listing);
    free(j.cells);
    if (j.utf8)
        freelocale(j.utf8);
    return status;
}

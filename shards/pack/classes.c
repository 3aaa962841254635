/* A sorted index of names. */
#include "pack/classes.h"
#include "base/hash.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    const char *name;
    size_t length;
    uint64_t label;
} entry;

void shl_classes_add(shl_classes *c, const char *name, size_t length) {
    if (c->names.size == c->last + length + 1 && memcmp(c->names.data + c->last, name, length) == 0)
        return;
    c->last = c->names.size;
    shl_bytes_put(&c->names, name, length);
    shl_bytes_put_text(&c->names, "");
}

static int by_name(const void *a, const void *b) {
    const entry *x = a, *y = b;
    int order = memcmp(x->name, y->name, SHL_MIN(x->length, y->length));
    return order ? order : shl_compare_u64(&x->length, &y->length);
}

static void add_entry(shl_classes *c, const char *name) {
    entry e = {name, strlen(name), c->index.size / sizeof e};
    shl_bytes_put(&c->index, &e, sizeof e);
}

shl_status shl_classes_number(shl_classes *c, const shl_words *given, shl_sample_list *sample_list,
                              shl_error *error) {
    for (size_t i = 0; given && i < given->count; i++) {
        add_entry(c, given->items[i]);
        shl_bytes_put_text(&sample_list->classes, given->items[i]);
    }
    for (shl_cursor in = {c->names.data, c->names.size}; !given && !c->names.failed && in.left;)
        add_entry(c, shl_cursor_text(&in));
    if (c->names.failed || c->index.failed)
        return SHL_FAIL_MEMORY(error);
    entry *entries = (entry *)c->index.data;
    size_t count = c->index.size / sizeof *entries, kept = 0;
    if (count > 0)
        qsort(entries, count, sizeof *entries, by_name);
    if (given)
        return SHL_OK;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || by_name(&entries[kept - 1], &entries[i]) != 0) {
            entries[kept] = (entry){entries[i].name, entries[i].length, kept};
            shl_bytes_put_text(&sample_list->classes, entries[kept++].name);
        }
    c->index.size = kept * sizeof *entries;
    return SHL_OK;
}

size_t shl_classes_count(const shl_classes *c) {
    return c->index.size / sizeof(entry);
}

/* The hash of a name without its case and punctuation. A Latin letter with an accent counts as one
 * mark, whether the accent is a character of its own, as macOS writes it, or not. */
static uint64_t hash_outline(const char *name) {
    uint8_t outline[256];
    size_t length = 0;
    for (const uint8_t *c = (const uint8_t *)name; *c && length < sizeof outline; c++) {
        bool is_accent = (*c == 0xcc || *c == 0xcd) && c[1] && length > 0;
        if (is_accent || (*c >= 0xc3 && *c <= 0xc7 && c[1])) {
            length -= is_accent;
            outline[length++] = '*';
            c++;
        } else if (*c >= 0x80 || isalnum(*c)) {
            outline[length++] = (uint8_t)tolower(*c);
        }
    }
    return shl_hash(outline, length);
}

void shl_classes_note_twins(const shl_classes *c, shl_sample_list *sample_list) {
    size_t count = shl_classes_count(c);
    const entry *entries = (const entry *)c->index.data;
    uint64_t(*pairs)[2] = calloc(count + 1, sizeof *pairs); /* a hash, and whose it is */
    sample_list->notes.failed |= !pairs;
    if (!pairs)
        return;
    for (size_t i = 0; i < count; i++) {
        pairs[i][0] = hash_outline(entries[i].name);
        pairs[i][1] = i;
    }
    qsort(pairs, count, sizeof *pairs, shl_compare_u64);
    for (size_t i = 1; i < count; i++)
        if (pairs[i - 1][0] == pairs[i][0]) {
            shl_sample_list_note(
                sample_list,
                "'%.100s' and '%.100s' are two classes, though they differ only in case, "
                "punctuation or accents",
                entries[pairs[i - 1][1]].name, entries[pairs[i][1]].name);
            break;
        }
    free(pairs);
}

shl_status shl_classes_find(const shl_classes *c, const char *name, size_t length, uint64_t *label,
                            shl_error *error) {
    const entry *all = (const entry *)c->index.data;
    size_t count = shl_classes_count(c);
    const entry *found =
        count ? bsearch(&(entry){name, length}, all, count, sizeof(entry), by_name) : NULL;
    if (!found || (found > all && by_name(found - 1, found) == 0) ||
        (found + 1 < all + count && by_name(found + 1, found) == 0))
        return SHL_FAIL(error, SHL_ERR_DATA, "the dataset of --classes-from has %s class %.*s",
                        found ? "more than one" : "no", (int)SHL_MIN(length, 300), name);
    *label = found->label;
    return SHL_OK;
}

void shl_classes_free(shl_classes *c) {
    shl_bytes_free(&c->names);
    shl_bytes_free(&c->index);
}

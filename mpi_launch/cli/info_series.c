/* A level of groups counts samples if several of them hold the same dataset. A path with a star at
 * each such level names a series. */
#include "cli/info_series.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/size.h"

enum {
    MANY = 3 /* groups; two will do if they are numbered */
};

static bool names_a_split(const char *name) {
    static const char *const words[] = {"train", "training",   "test", "testing", "val",
                                        "valid", "validation", "dev",  "eval"};
    for (size_t i = 0; i < SHL_COUNT(words); i++)
        if (strcasecmp(name, words[i]) == 0)
            return true;
    return false;
}

/* `key` is what the groups that might be its siblings have in common. */
static bool has_siblings(info_survey *s, const char *key, const char *name) {
    json_t *names = json_object_get(s->siblings, key);
    if (names_a_split(name) || json_is_true(names))
        return !names_a_split(name);
    if (!names)
        json_object_set_new_nocheck(s->siblings, key, names = json_object());
    json_object_set_new_nocheck(names, name, json_null());
    if (json_object_size(names) < (strpbrk(name, "0123456789") ? MANY - 1 : MANY))
        return false;
    json_object_set_new_nocheck(s->siblings, key, json_true());
    return s->has_learnt = true;
}

/* Writes the pattern of the path's groups, and returns the length of the one that it stands for. */
static size_t find_groups(info_survey *s, const char *path, shl_path *pattern) {
    const char *leaf = strrchr(path, '/');
    size_t length = 0, kept = 0, group = 0;
    for (const char *at = path + 1, *end;
         (end = strchr(at, '/')) && length < sizeof pattern->text / 4; at = end + 1) {
        shl_path name, key;
        size_t depth = 0;
        for (const char *slash = end; slash; slash = strchr(slash + 1, '/'))
            depth++;
        snprintf(name.text, sizeof name.text / 4, "%.*s", (int)(end - at), at);
        snprintf(key.text, sizeof key.text, "%.*s %zu %s", (int)length, pattern->text, depth, leaf);
        bool varies = has_siblings(s, key.text, name.text);
        pattern->text[length++] = '/';
        for (const char *c = varies ? "*" : name.text; *c; pattern->text[length++] = *c++)
            if (!varies && strchr("*?[\\", *c))
                pattern->text[length++] = '\\';
        kept = varies ? length : kept;
        group = varies ? (size_t)(end - path) : group;
    }
    pattern->text[kept] = '\0';
    return group;
}

static void count_in(info_series *series, const shl_inventory_item *item) {
    const shl_form *form = &item->form;
    double bytes = (double)form->element_size;
    for (int axis = 0; axis < form->rank; axis++) {
        series->least[axis] =
            series->count ? SHL_MIN(series->least[axis], form->dims[axis]) : form->dims[axis];
        series->most[axis] = SHL_MAX(series->most[axis], form->dims[axis]);
        bytes *= axis < form->file_rank ? (double)form->dims[axis] : 1;
    }
    series->count++;
    series->rows += form->file_rank ? (uint64_t)form->dims[0] : 0;
    series->bytes += bytes;
    series->needs_unpacking |= form->is_packed || form->marks_missing || form->is_short;
    series->mixes_types |= form->dtype != series->first.form.dtype;
    if (series->first.problem.status == SHL_OK)
        series->first.problem = item->problem;
}

static shl_status add_item(info_survey *s, const shl_inventory_item *item, shl_error *error) {
    shl_path pattern, key;
    size_t group = find_groups(s, item->path, &pattern);
    const char *path = item->path + (group ? group + 1 : 0);
    SHL_TRY(shl_path_format(&key, error, "%s\n%s\n%s", pattern.text, path, item->member));
    if (!json_object_get(s->numbers, key.text)) {
        info_series *added = shl_bytes_extend(&s->storage, sizeof *added);
        if (!added)
            return SHL_FAIL_MEMORY(error);
        *added = (info_series){strdup(pattern.text), strdup(path), *item, json_object()};
        s->list = (info_series *)s->storage.data;
        if (json_object_set_new_nocheck(s->numbers, key.text,
                                        json_integer((json_int_t)s->count++)) ||
            !added->groups || !added->path)
            return SHL_FAIL_MEMORY(error);
    }
    info_series *series = &s->list[json_integer_value(json_object_get(s->numbers, key.text))];
    count_in(series, item);
    SHL_TRY(shl_path_format(&key, error, "%.*s", (int)group, item->path));
    json_object_set_new_nocheck(series->holders, key.text, json_null());
    return SHL_OK;
}

static shl_status add_file(info_survey *s, const char *path, shl_error *error) {
    shl_inventory inventory = {0};
    shl_status status = shl_inventory_take(&inventory, path, error);
    const shl_inventory_item *items = (const shl_inventory_item *)inventory.items.data;
    size_t count = inventory.items.size / sizeof *items;
    for (size_t i = 0; status == SHL_OK && i < count; i++) {
        bool has_members = i + 1 < count && items[i + 1].path == items[i].path &&
                           items[i].problem.status == SHL_ERR_ARGUMENT;
        status = has_members ? SHL_OK : add_item(s, &items[i], error);
    }
    for (shl_cursor in = {inventory.groups.data, inventory.groups.size}; in.left;)
        json_object_set_new_nocheck(s->groups, shl_cursor_text(&in), json_null());
    s->files++;
    shl_inventory_free(&inventory);
    return status;
}

static void forget_series(info_survey *s) {
    for (info_series *series = s->list; series < s->list + s->count; series++) {
        free((void *)series->groups);
        free((void *)series->path);
        json_decref(series->holders);
    }
    json_object_clear(s->numbers);
    s->count = s->storage.size = s->files = 0;
}

/* What came before a level was known to count samples is sorted anew. */
shl_status info_survey_take(info_survey *s, const shl_bytes *listing, shl_error *error) {
    *s =
        (info_survey){.groups = json_object(), .numbers = json_object(), .siblings = json_object()};
    for (shl_cursor in = {listing->data, listing->size}; in.left;) {
        shl_cursor_u64(&in);
        SHL_TRY(add_file(s, shl_cursor_text(&in), error));
        if (s->has_learnt) {
            forget_series(s);
            s->has_learnt = false;
            in = (shl_cursor){listing->data, listing->size};
        }
    }
    return SHL_OK;
}

void info_survey_free(info_survey *s) {
    forget_series(s);
    shl_bytes_free(&s->storage);
    json_decref(s->groups);
    json_decref(s->numbers);
    json_decref(s->siblings);
}

bool info_varies_in_shape(const info_series *s, int from) {
    for (int axis = from; axis < s->first.form.rank; axis++)
        if (s->least[axis] != s->most[axis])
            return true;
    return false;
}

bool info_has_rows_of(const info_series *s, const info_series *lead) {
    const uint64_t *names = s->first.dimensions, *leads = lead->first.dimensions;
    return s->first.form.file_rank > 0 && s->rows == lead->rows && s->count == lead->count &&
           s->least[0] == lead->least[0] && (!*names || !*leads || *names == *leads);
}

bool info_is_static(const info_series *s, const info_series *lead) {
    bool is_on_grid = false;
    for (int axis = 1; axis < lead->first.form.file_rank; axis++)
        is_on_grid |=
            s->first.dimensions[0] && s->first.dimensions[0] == lead->first.dimensions[axis];
    if (info_has_rows_of(s, lead) || (s->count != lead->count && s->count != 1))
        return false;
    return is_on_grid || (s->count > 1 && (s->first.form.file_rank == 0 || *s->groups));
}

/* Reads the records, and finds variables that are missing. */
#include "dataset/described/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

shl_dataset_name shl_name_dataset(const char *file, const char *group,
                                  const shl_variable_spec *variable) {
    const char *path = strcmp(variable->path, ".") ? variable->path : "";
    shl_dataset_name name;
    snprintf(name.text, sizeof name.text, "%.300s: %.100s%s%.100s%s%.80s", file,
             *path == '/' ? "" : group, *path == '/' ? "" : "/", path,
             variable->attribute ? ", attribute " : "",
             variable->attribute ? variable->attribute : "");
    return name;
}

shl_status shl_catalog_list(shl_catalog *c, shl_error *error) {
    for (shl_cursor in = {c->listing.data, c->listing.size}; in.left > 0; c->listed++) {
        shl_listed file = {.owner = shl_cursor_u64(&in)};
        file.path = shl_cursor_text(&in);
        shl_bytes_put(&c->files, &file, sizeof file);
    }
    return c->files.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static const void *take(const uint8_t **at, size_t size) {
    const void *taken = *at;
    *at += shl_round_up(size, 8);
    return taken;
}

static const char *take_text(const uint8_t **at) {
    return take(at, strlen((const char *)*at) + 1);
}

static bool read_record(shl_catalog *c, shl_variable *variable, size_t file, const char *group,
                        const uint8_t **at) {
    const shl_record *record = take(at, sizeof *record);
    size_t count = shl_found_count(variable);
    if (!record->is_present || variable->found.failed)
        return false;
    shl_found found = {.file = file, .holder = file, .group = group, .record = record};
    found.array.form = record->has_form ? take(at, sizeof(shl_form))
                                        : shl_found_in(variable, count - 1)->array.form;
    found.holder = record->holders ? c->files.size / sizeof(shl_listed) : file;
    for (uint64_t i = 0; i < record->holders; i++) {
        const shl_stamp *stamp = take(at, sizeof *stamp);
        shl_bytes_put(&c->files, &(shl_listed){take_text(at), 0, stamp}, sizeof(shl_listed));
    }
    found.array.memory = take(at, record->memory_size);
    found.array.chunks = take(at, record->chunks_size);
    found.offsets = record->offsets_size ? take(at, record->offsets_size) : NULL;
    if (record->meanings_size != SHL_NO_MEANINGS) {
        take(at, record->meanings_size);
        found.distances =
            take(at, (size_t)(SHL_OF_AXES + found.array.form->file_rank) * sizeof(uint64_t));
    }
    shl_bytes_put(&variable->found, &found, sizeof found);
    return true;
}

/* A unit of the opened files, and which variables it has. */
typedef struct unit {
    const char *path, *group;
    bool *has;
    size_t file;
} unit;

static shl_status refuse_missing(const shl_description *d, size_t variable, unit u,
                                 shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_DATA,
                    d->variables[variable].attribute
                        ? "%s: there is no such attribute"
                        : "%s: there is no such dataset; `shardline info` lists those of a file",
                    shl_name_dataset(u.path, u.group, &d->variables[variable]).text);
}

/* Variables may lie in separate files, such as x.h5 and y.h5. But two that are together once must
 * always be. `firsts` has the first unit of each variable. */
static shl_status check_company(const shl_description *d, unit *firsts, unit u, shl_error *error) {
    size_t count = d->variable_count;
    for (size_t s = 0; s < count; s++) {
        if (u.has[s] && !firsts[s].path)
            firsts[s] = u;
        for (size_t t = 0; u.has[s] && t < count; t++)
            if (u.has[t] != firsts[s].has[t])
                return refuse_missing(d, t, u.has[t] ? firsts[s] : u, error);
    }
    return SHL_OK;
}

/* Each unit, followed by what `has` will point to. */
static unit *unit_at(const shl_bytes *units, const shl_description *d, size_t number) {
    unit *u = (unit *)(units->data + number * (sizeof *u + shl_round_up(d->variable_count, 8)));
    u->has = (bool *)(u + 1);
    return u;
}

static shl_status read_unit(shl_catalog *c, const shl_description *d, size_t file, shl_bytes *units,
                            const uint8_t **at, shl_error *error) {
    shl_listed listed = *shl_catalog_file(c, file);
    unit *u = shl_bytes_extend(units, sizeof *u + shl_round_up(d->variable_count, 8));
    if (!u)
        return SHL_FAIL_MEMORY(error);
    *u = (unit){listed.path, take_text(at), (bool *)(u + 1), file};
    for (size_t s = 0; s < d->variable_count; s++) {
        u->has[s] =
            shl_may_hold(&listed, d, s) && read_record(c, &c->variables[s], file, u->group, at);
        if (c->variables[s].found.failed || c->files.failed)
            return SHL_FAIL_MEMORY(error);
    }
    return SHL_OK;
}

static bool is_coordinate(const shl_catalog *c, const shl_description *d, size_t s) {
    const shl_found *first = c->variables[s].found.size ? shl_found_in(&c->variables[s], 0) : NULL;
    const char *path = d->variables[s].path,
               *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    return first && first->array.form->file_rank == 1 &&
           strcmp(shl_meaning_name(shl_found_meaning(first, SHL_OF_AXES)), name) == 0;
}

/* With a file for each variable, all have the coordinates. Those beside the first variable count.
 */
static void keep_coordinate(shl_catalog *c, const shl_description *d, size_t s,
                            const shl_bytes *units, size_t count) {
    shl_variable *variable = &c->variables[s];
    size_t company = SIZE_MAX, seen = 0, kept = 0;
    for (size_t t = 0; t < d->variable_count; t++)
        for (size_t i = 0; company == SIZE_MAX && !is_coordinate(c, d, t) && i < count; i++)
            company = unit_at(units, d, i)->has[s] && unit_at(units, d, i)->has[t] ? t : company;
    shl_found *all = (shl_found *)variable->found.data;
    for (size_t i = 0; company != SIZE_MAX && i < count; i++) {
        bool *has = unit_at(units, d, i)->has;
        seen += has[s];
        if ((has[s] &= has[company]))
            all[kept++] = all[seen - 1];
    }
    variable->found.size -= (seen - kept) * sizeof *all;
}

static shl_status check_unit(shl_catalog *c, const shl_description *d, unit *firsts, unit u,
                             shl_error *error) {
    size_t wanted = 0;
    while (wanted < d->variable_count && !shl_may_hold(shl_catalog_file(c, u.file), d, wanted))
        wanted++;
    if (wanted == d->variable_count || memchr(u.has, true, d->variable_count))
        return check_company(d, firsts, u, error);
    if (d->groups)
        return refuse_missing(d, wanted, u, error);
    shl_bytes_put(&c->others, &u.file, sizeof u.file);
    return c->others.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static shl_status read_files(shl_catalog *c, const shl_description *d, shl_bytes *units,
                             unit *firsts, shl_error *error) {
    const uint8_t *at = c->records.data;
    size_t count = 0;
    for (size_t file = 0; file < c->listed; file++) {
        const shl_file_head *head = take(&at, sizeof *head);
        shl_catalog_file(c, file)->stamp = &head->stamp;
        take(&at, head->manifest_size);
        for (uint64_t i = 0; i < head->units; i++, count++)
            SHL_TRY(read_unit(c, d, file, units, &at, error));
    }
    for (size_t s = 0; !d->groups && s < d->variable_count; s++)
        if (is_coordinate(c, d, s))
            keep_coordinate(c, d, s, units, count);
    for (size_t i = 0; i < count; i++)
        SHL_TRY(check_unit(c, d, firsts, *unit_at(units, d, i), error));
    for (size_t s = 0; s < d->variable_count; s++)
        if (!firsts[s].path)
            return refuse_missing(d, s, count ? *unit_at(units, d, 0) : (unit){"the files", ""},
                                  error);
    return shl_catalog_check_others(c, d, error);
}

shl_status shl_catalog_read(shl_catalog *c, const shl_description *d, shl_error *error) {
    size_t count = d->variable_count;
    c->variables = calloc(count, sizeof *c->variables);
    unit *firsts = calloc(count, sizeof *firsts);
    shl_bytes units = {0};
    c->variable_count = c->variables ? count : 0;
    shl_status status =
        c->variables && firsts ? read_files(c, d, &units, firsts, error) : SHL_FAIL_MEMORY(error);
    shl_bytes_free(&units);
    free(firsts);
    return status;
}

void shl_catalog_free(shl_catalog *c) {
    for (size_t s = 0; s < c->variable_count; s++) {
        shl_bytes_free(&c->variables[s].found);
        shl_chunk_cache_free(c->variables[s].cache);
        free(c->variables[s].starts);
    }
    free(c->variables);
    for (size_t i = 0; i < c->owned.size / sizeof(void *); i++)
        free(((void **)c->owned.data)[i]);
    shl_bytes_free(&c->owned);
    shl_bytes_free(&c->others);
    shl_bytes_free(&c->listing);
    shl_bytes_free(&c->records);
    shl_bytes_free(&c->files);
}

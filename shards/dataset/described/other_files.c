/* Tells a file of other variables, such as msl_2000.nc beside t2m_2000.nc, from one of a series
 * that lacks its dataset. Only their names can. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "dataset/described/catalog.h"

static const char *last_name(const char *path) {
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool has_word(const char *name, const char *word) {
    for (const char *at = name; *word && (at = strcasestr(at, word)); at++)
        if ((at == name || !isalnum((unsigned char)at[-1])) &&
            !isalnum((unsigned char)at[strlen(word)]))
            return true;
    return false;
}

/* A hash of the name without its numbers and ending; 0 if it has no numbers. */
static uint64_t series_of(const char *name) {
    const char *end = strrchr(name, '.') ? strrchr(name, '.') : name + strlen(name);
    uint64_t hash = 1;
    bool is_numbered = false;
    for (; name < end; name++) {
        is_numbered |= isdigit((unsigned char)*name) != 0;
        hash = isdigit((unsigned char)*name) ? hash : shl_hash_more(hash, name, 1);
    }
    return is_numbered ? hash : 0;
}

static const char *name_of(const shl_catalog *c, size_t file) {
    return last_name(shl_catalog_file(c, file)->path);
}

/* Some variable is in the names of its files, and none of those is in this one's. */
static bool names_other_variable(const shl_catalog *c, const shl_description *d, size_t file) {
    bool any_is_named = false;
    for (size_t v = 0; v < d->variable_count; v++) {
        const char *word = last_name(d->variables[v].path);
        if (!has_word(name_of(c, shl_found_in(&c->variables[v], 0)->file), word))
            continue;
        if (has_word(name_of(c, file), word))
            return false;
        any_is_named = true;
    }
    return any_is_named;
}

shl_status shl_catalog_check_others(const shl_catalog *c, const shl_description *d,
                                    shl_error *error) {
    const size_t *others = (const size_t *)c->others.data, count = c->others.size / sizeof *others;
    if (count == 0)
        return SHL_OK;
    uint64_t *series = calloc(c->listed, sizeof *series);
    if (!series)
        return SHL_FAIL_MEMORY(error);
    size_t kept = 0, i = 0;
    for (size_t file = 0; file < c->listed; file++)
        if (i < count && others[i] == file)
            i++;
        else if (shl_catalog_file(c, file)->owner == SHL_ANY_VARIABLE)
            series[kept++] = series_of(name_of(c, file));
    qsort(series, kept, sizeof *series, shl_compare_u64);
    for (i = 0; i < count && kept > 0; i++) {
        uint64_t own = series_of(name_of(c, others[i]));
        bool is_apart = series[0] != 0 && !bsearch(&own, series, kept, sizeof own, shl_compare_u64);
        if (shl_catalog_file(c, others[i])->owner != SHL_ANY_VARIABLE ||
            !(is_apart || names_other_variable(c, d, others[i])))
            break;
    }
    free(series);
    if (i == count)
        return SHL_OK;
    const shl_listed *file = shl_catalog_file(c, others[i]);
    size_t wanted = 0;
    while (!shl_may_hold(file, d, wanted))
        wanted++;
    return SHL_FAIL(error, SHL_ERR_DATA,
                    "%s: there is no such dataset; `shardline info` lists those of a file, and a "
                    "pattern can leave it out",
                    shl_name_dataset(file->path, "", &d->variables[wanted]).text);
}

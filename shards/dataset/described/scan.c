/* Writes the records of files. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/size.h"
#include "dataset/described/catalog.h"
#include "dataset/hdf5/dimensions.h"
#include "dataset/hdf5/links.h"
#include "dataset/hdf5/locate.h"
#include "dataset/hdf5/meanings.h"

typedef struct last_array {
    uint64_t form, kind; /* hashes: of all its form, and of what decides how it is read */
} last_array;

/* A meaning that was written lately, by a hash of its scale or of its bytes. */
typedef struct recent {
    uint64_t key, place; /* in the records, or 0 for none */
} recent;

typedef struct scanner {
    const shl_description *description;
    shl_descriptors *descriptors;
    shl_bytes *records;
    shl_session session;
    shl_located located;
    last_array *lasts; /* per variable */
    shl_bytes groups, meaning;
    recent recents[512];

    const shl_listed *listed;
} scanner;

static void put(shl_bytes *records, const void *data, size_t size) {
    shl_bytes_put(records, data, size);
    shl_bytes_put(records, &(uint64_t){0}, -size % 8);
}

/* Where times are whole seconds, a file that has just changed may change again unseen. It then gets
 * a stamp that will not come again, as does one that tells nothing. */
static shl_stamp stamp_of(const shl_source *source) {
    const shl_identity *i = &source->identity;
    struct timespec now, changed = i->changed;
    clock_gettime(CLOCK_REALTIME, &now);
    if (changed.tv_nsec == 0 && (changed.tv_sec == 0 || changed.tv_sec >= now.tv_sec - 1))
        changed = now;
    const int64_t facts[] = {(int64_t)i->object,  (int64_t)i->size, i->modified.tv_sec,
                             i->modified.tv_nsec, changed.tv_sec,   changed.tv_nsec};
    return (shl_stamp){shl_hash(facts, sizeof facts), *i};
}

static uint64_t hash_of_kind(const shl_form *form) {
    shl_form kind;
    memcpy(&kind, form, sizeof kind);
    memset(kind.dims, 0, sizeof kind.dims);
    memset(&kind.packing, 0, sizeof kind.packing);
    if (!kind.is_chunked)
        memset(kind.chunk, 0, sizeof kind.chunk);
    return shl_hash(&kind, sizeof kind);
}

/* The check costs two chunks, which may be all of a file. So it is made where the kind changes. */
static shl_status locate(scanner *s, size_t variable, shl_opened *o, const shl_input *input,
                         shl_error *error) {
    SHL_TRY(shl_locate(&s->located, o, input, error));
    uint64_t kind = hash_of_kind(&o->form);
    if (kind == s->lasts[variable].kind)
        return SHL_OK;
    s->lasts[variable].kind = kind;
    return shl_located_check(&s->located, o, input, error);
}

/* Returns the place of the meaning that has just been read. */
static uint64_t keep_meaning(scanner *s) {
    if (s->meaning.size == 0 || s->meaning.failed)
        return 0;
    uint64_t key = shl_hash(s->meaning.data, s->meaning.size);
    recent *r = &s->recents[key % SHL_COUNT(s->recents)];
    if (r->key != key) {
        *r = (recent){key, s->records->size};
        put(s->records, s->meaning.data, s->meaning.size);
    }
    return r->place;
}

/* A file's variables share their scales, which are read once. */
static uint64_t keep_axis(scanner *s, shl_opened *o, int axis) {
    uint64_t key = o->scales[axis] ? shl_h5_scale_key(&s->session, o->dataset, o->scales[axis]) : 0;
    key += key ? (uint64_t)o->form.dims[axis] : 0;
    recent *r = &s->recents[key % SHL_COUNT(s->recents)];
    if (key && r->key == key)
        return r->place;
    shl_read_meaning_of_axis(o, axis, &s->meaning);
    uint64_t place = keep_meaning(s);
    if (key)
        *r = (recent){key, place};
    return place;
}

/* Behind the record at that place. */
static shl_status record_meanings(scanner *s, shl_opened *o, size_t record, shl_error *error) {
    uint64_t places[SHL_OF_AXES + SHL_MAX_RANK], start = s->records->size, any = 0;
    size_t count = SHL_OF_AXES + (size_t)o->form.file_rank;
    s->session.failure.status = SHL_OK;
    shl_read_meaning_of_values(o, &s->meaning);
    places[SHL_OF_VALUES] = keep_meaning(s);
    shl_read_meaning_of_time(o, &s->meaning);
    places[SHL_OF_TIME] = keep_meaning(s);
    for (int axis = 0; axis < o->form.file_rank; axis++)
        places[SHL_OF_AXES + axis] = keep_axis(s, o, axis);
    if (s->meaning.failed || s->session.texts.failed || s->records->failed)
        return SHL_FAIL_MEMORY(error);
    if (s->session.failure.status == SHL_ERR_IO)
        return shl_error_copy(error, &s->session.failure);
    for (size_t i = 0; i < count; i++)
        any |= places[i] = places[i] ? s->records->size - places[i] : 0;
    if (any) {
        ((shl_record *)(s->records->data + record))->meanings_size = s->records->size - start;
        put(s->records, places, count * sizeof *places);
    }
    return SHL_OK;
}

static shl_status record_array(scanner *s, size_t variable, shl_opened *o, shl_error *error) {
    shl_path holder;
    SHL_TRY(shl_h5_file_name(o->dataset, holder.text, sizeof holder.text, error));
    bool is_linked = strcmp(holder.text, s->listed->path) != 0;
    shl_input input;
    SHL_TRY(shl_session_input(&s->session, o->dataset, &input, error));
    SHL_TRY(locate(s, variable, o, &input, error));
    const shl_located *l = &s->located;
    uint64_t form = shl_hash(&o->form, sizeof o->form);
    shl_record record = {true,
                         form != s->lasts[variable].form,
                         is_linked ? stamp_of(input.source) : (shl_stamp){0},
                         l->memory.size,
                         l->chunks.size,
                         l->longest,
                         l->holds_picture,
                         l->hash,
                         SHL_NO_MEANINGS};
    s->lasts[variable].form = form;
    size_t place = s->records->size;
    put(s->records, &record, sizeof record);
    put(s->records, &o->form, record.has_form ? sizeof o->form : 0);
    put(s->records, holder.text, is_linked ? strlen(holder.text) + 1 : 0);
    put(s->records, l->memory.data, l->memory.size);
    put(s->records, l->chunks.data, l->chunks.size);
    return s->description->aligns ? record_meanings(s, o, place, error) : SHL_OK;
}

static shl_status scan_variable(scanner *s, size_t variable, hid_t place, const char *group,
                                shl_error *error) {
    const shl_variable_spec *spec = &s->description->variables[variable];
    shl_opened opened;
    shl_status status = shl_opened_init(
        &opened, &s->session, place,
        &(shl_wanted){spec->path, spec->member, spec->avoids_direct, !s->description->aligns},
        error);
    if (status == SHL_END)
        put(s->records, &(shl_record){0}, sizeof(shl_record));
    else if (status == SHL_OK)
        status = record_array(s, variable, &opened, error);
    shl_opened_close(&opened);
    if (status == SHL_OK || status == SHL_END)
        return SHL_OK;
    return SHL_WITHIN(status, error,
                      "%s: ", shl_name_dataset(s->listed->path, group, spec->path).text);
}

static shl_status scan_unit(scanner *s, hid_t file, const char *group, shl_error *error) {
    put(s->records, group, strlen(group) + 1);
    hid_t place = H5Gopen2(file, *group ? group : "/", H5P_DEFAULT);
    if (place < 0)
        return SHL_WITHIN(SHL_FAIL_H5(error, "open it"), error, "%s: %s: ", s->listed->path, group);
    shl_status status = SHL_OK;
    for (size_t variable = 0; status == SHL_OK && variable < s->description->variable_count;
         variable++)
        if (shl_may_hold(s->listed, s->description, variable))
            status = scan_variable(s, variable, place, group, error);
    H5Gclose(place);
    return status;
}

static bool is_excepted(const shl_description *d, const char *group) {
    for (size_t i = 0; *group && i < json_array_size(d->except_groups); i++) {
        const char *pattern = json_string_value(json_array_get(d->except_groups, i));
        if (fnmatch(pattern + strspn(pattern, "/"), group + 1, FNM_PATHNAME) == 0)
            return true;
    }
    return false;
}

/* A field's own files have groups only if its path lies within one. */
static shl_status scan_units(scanner *s, hid_t file, shl_error *error) {
    const shl_description *d = s->description;
    uint64_t owner = s->listed->owner, count = 0;
    bool has_groups = d->groups && (owner == SHL_ANY_VARIABLE || *d->variables[owner].path != '/');
    SHL_TRY(SHL_WITHIN(shl_h5_match_groups(file, has_groups ? d->groups : "", &s->groups, error),
                       error, "%s: ", s->listed->path));
    for (shl_cursor in = {s->groups.data, s->groups.size}; in.left;)
        count += !is_excepted(d, shl_cursor_text(&in));
    if (count == 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "%s: \"except_groups\" leaves no group",
                        s->listed->path);
    shl_input input;
    SHL_TRY(shl_session_input(&s->session, file, &input, error));
    put(s->records, &(shl_file_head){stamp_of(input.source), count}, sizeof(shl_file_head));
    for (shl_cursor in = {s->groups.data, s->groups.size}; in.left;) {
        const char *group = shl_cursor_text(&in);
        if (!is_excepted(d, group))
            SHL_TRY(scan_unit(s, file, group, error));
    }
    return s->records->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static shl_status scan_file(scanner *s, shl_error *error) {
    const char *path = s->listed->path;
    hid_t file;
    SHL_TRY(
        SHL_WITHIN(shl_session_open_file(&s->session, path, &file, error), error, "%s: ", path));
    shl_status status = scan_units(s, file, error);
    H5Fclose(file);
    return status;
}

static shl_status scan_all(scanner *s, const shl_catalog *catalog, shl_range files,
                           const shl_files_options *o, shl_error *error) {
    const double seconds_between_asking = 0.05; /* the answer may need a lock, such as Python's */
    double asked = shl_now();
    shl_status status = shl_session_open(&s->session, s->descriptors, error);
    for (size_t file = files.begin; file < files.end && status == SHL_OK; file++) {
        s->listed = shl_catalog_file(catalog, file);
        status = scan_file(s, error);
        if (status != SHL_OK || !o->should_stop || shl_now() - asked < seconds_between_asking)
            continue;
        if (o->should_stop(o->should_stop_context))
            status = SHL_FAIL(error, SHL_ERR_CANCELLED, "opening the files was cancelled");
        asked = shl_now();
    }
    shl_session_close(&s->session);
    return status;
}

shl_status shl_catalog_scan(const shl_catalog *catalog, const shl_description *description,
                            shl_descriptors *descriptors, shl_range files,
                            const shl_files_options *options, shl_bytes *records,
                            shl_error *error) {
    scanner s = {description, descriptors, records,
                 .lasts = calloc(description->variable_count, sizeof *s.lasts)};
    if (!s.lasts)
        return SHL_FAIL_MEMORY(error);
    shl_status status;
    SHL_H5_QUIETLY(status = scan_all(&s, catalog, files, options, error));
    shl_located_free(&s.located);
    shl_bytes_free(&s.groups);
    shl_bytes_free(&s.meaning);
    free(s.lasts);
    return status;
}

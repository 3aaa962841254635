/* WebDataset: the files of a sample share a key, which is their path up to the first dot of their
 * name. What follows that dot says which field each is. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/choice.h"
#include "base/limits.h"
#include "pack/members.h"

typedef struct part {
    char name[64]; /* an extension, in lower case */
    uint64_t samples;
    size_t field; /* plus 1, or 0 */
} part;

typedef struct reading {
    shl_members *members;
    const shl_choices *choices;
    bool merges_pictures; /* each sample has one, in whatever format */
    shl_bytes parts;
    uint64_t samples;
} reading;

static const char *extension_of(const shl_members *m, size_t index) {
    const shl_member *member = shl_members_begin(m) + index;
    const char *dot = strchr(shl_base_name(shl_member_name(m, member)), '.');
    return dot && member->kind != SHL_MEMBER_FOLDER ? dot + 1 : NULL;
}

/* The end of the run of members that share the key of `first`. */
static size_t end_of_key(const shl_members *m, size_t first) {
    const shl_member *all = shl_members_begin(m);
    const char *path = shl_member_name(m, &all[first]), *extension = extension_of(m, first);
    size_t end = first + 1;
    while (extension && end < shl_members_count(m) && all[end].archive == all[first].archive &&
           extension_of(m, end) == shl_member_name(m, &all[end]) + (extension - path) &&
           strncmp(shl_member_name(m, &all[end]), path, (size_t)(extension - path)) == 0)
        end++;
    return end;
}

static bool is_plain_picture(const char *extension) {
    return extension && !strchr(extension, '.') &&
           shl_ending_of(extension - 1, NULL) == SHL_ENDING_PICTURE;
}

shl_status shl_members_judge(const shl_members *m, shl_pack_format *format, shl_error *error) {
    size_t files = 0, paired = 0, labels = 0, folders = 0;
    const char *before = NULL;
    for (size_t first = 0, end; first < shl_members_count(m); first = end) {
        end = end_of_key(m, first);
        const char *path = shl_member_name(m, shl_members_begin(m) + first);
        size_t worded = 0; /* unlike those of cat.1.jpg and cat.2.jpg */
        for (size_t i = first; i < end && extension_of(m, i); i++, files++) {
            worded += isalpha((unsigned char)*extension_of(m, i)) != 0;
            labels += strcasecmp(extension_of(m, i), "cls") == 0;
        }
        paired += worded > 1 ? worded : 0;
        if (worded < 2 && shl_ending_of(path, NULL) != SHL_ENDING_PICTURE)
            continue;
        size_t length = (size_t)(shl_base_name(path) - path);
        folders += !before || shl_base_name(before) != before + length ||
                   strncmp(before, path, length) != 0;
        before = path;
    }
    *format = 2 * paired > files ? SHL_PACK_WEBDATASET : SHL_PACK_FOLDERS;
    if (*format == SHL_PACK_WEBDATASET && folders > m->archives && !labels)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "its files pair up by name, but also lie in several folders; give --format "
                        "webdataset, or --format folders if those are classes");
    return SHL_OK;
}

static size_t part_count(const reading *r) {
    return r->parts.size / sizeof(part);
}

static part *part_at(const reading *r, size_t index) {
    return (part *)r->parts.data + index;
}

/* Adds it if it is new. NULL for a member without an extension, and if memory runs out. */
static part *part_of(reading *r, size_t member) {
    const char *extension = extension_of(r->members, member);
    part wanted = {"image"};
    if (!extension || !*extension || strlen(extension) >= sizeof wanted.name)
        return NULL;
    for (size_t i = 0;
         !(r->merges_pictures && is_plain_picture(extension)) && i <= strlen(extension); i++)
        wanted.name[i] = (char)tolower((unsigned char)extension[i]);
    for (size_t i = 0; i < part_count(r); i++)
        if (strcmp(part_at(r, i)->name, wanted.name) == 0)
            return part_at(r, i);
    part *added = shl_bytes_extend(&r->parts, sizeof *added);
    return added ? memcpy(added, &wanted, sizeof wanted) : NULL;
}

static shl_status count_parts(reading *r, shl_error *error) {
    const shl_members *m = r->members;
    size_t single = 0, several = 0;
    for (size_t first = 0, end; first < shl_members_count(m); first = end) {
        int pictures = 0;
        end = end_of_key(m, first);
        for (size_t i = first; i < end; i++)
            pictures += is_plain_picture(extension_of(m, i));
        single += pictures == 1;
        several += pictures > 1;
        r->samples += extension_of(m, first) != NULL;
    }
    r->merges_pictures = single > several;
    for (size_t i = 0; i < shl_members_count(m); i++) {
        part *p = part_of(r, i);
        if (p)
            p->samples++;
        SHL_TRY(shl_limit_check(SHL_LIMIT_FIELDS, part_count(r), error));
    }
    return r->parts.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static shl_listed_field describe(const reading *r, const char *name) {
    char file[80];
    snprintf(file, sizeof file, ".%s", name);
    if (shl_find_choice("cls|cls2|class|count|index|inx|id", strrchr(file, '.') + 1) >= 0)
        return (shl_listed_field){.field.dtype = SHL_I64, .origin = SHL_FROM_DIGITS};
    return shl_field_for_files(r->merges_pictures && strcmp(name, "image") == 0
                                   ? SHL_ENDING_PICTURE
                                   : shl_ending_of(file, NULL));
}

/* The picture comes first, as it does from any source, then the label, and then the others. */
static int by_rank(const void *a, const void *b) {
    const char *x = ((const part *)a)->name, *y = ((const part *)b)->name;
    int order = shl_find_choice("cls|image", y) - shl_find_choice("cls|image", x);
    return order ? order : strcmp(x, y);
}

/* Unless told: those that most samples have. */
static shl_status add_fields(reading *r, shl_error *error) {
    shl_sample_list *sample_list = r->members->sample_list;
    shl_bytes names = {0};
    if (part_count(r) > 0)
        qsort(r->parts.data, part_count(r), sizeof(part), by_rank);
    for (size_t i = 0; i < part_count(r); i++)
        shl_bytes_put_text(&names, part_at(r, i)->name);
    shl_status status = shl_choices_check_kept(r->choices, &names, error);
    shl_bytes_free(&names);
    SHL_TRY(status);
    for (size_t i = 0; i < part_count(r); i++) {
        part *p = part_at(r, i);
        shl_kept kept = shl_choices_keep(r->choices, p->name);
        if (r->choices->keep.count ? !kept.is_kept : 2 * p->samples <= r->samples)
            continue;
        SHL_TRY(shl_sample_list_add_field(sample_list,
                                          strcmp(kept.name, "cls") == 0 ? "label" : kept.name,
                                          describe(r, p->name), error));
        p->field = shl_sample_list_field_count(sample_list);
    }
    if (shl_sample_list_field_count(sample_list) == 0)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "%s: no extension is common to most samples; name some in --keep",
                        *r->choices->paths.items);
    return SHL_OK;
}

static void take_member(reading *r, size_t index, const part *p, shl_listed_sample *sample) {
    shl_sample_list *sample_list = r->members->sample_list;
    const shl_member *member = shl_members_begin(r->members) + index;
    shl_location *location =
        shl_sample_list_location(sample, shl_sample_list_field_at(sample_list, p->field - 1));
    if (member->kind == SHL_MEMBER_BAD)
        sample->fault = shl_sample_list_add_fault(sample_list, "%s: %s", p->name,
                                                  shl_sample_list_text(sample_list, member->note));
    else if (location->file)
        sample->fault = shl_sample_list_add_fault(sample_list, "it has two files for %s", p->name);
    *location = member->location;
}

static shl_status add_sample(reading *r, size_t first, size_t end, shl_error *error) {
    shl_members *m = r->members;
    shl_listed_sample *sample = NULL;
    size_t taken = first;
    for (size_t i = first; i < end; i++) {
        const part *p = part_of(r, i);
        if (p && p->field && !sample && !(sample = shl_sample_list_add_sample(m->sample_list)))
            return SHL_FAIL_MEMORY(error);
        if (p && p->field)
            take_member(r, taken = i, p, sample);
        else if (shl_members_begin(m)[i].kind != SHL_MEMBER_FOLDER &&
                 !(p && r->choices->keep.count))
            shl_members_pass_over(m, shl_member_name(m, shl_members_begin(m) + i));
    }
    if (!sample)
        return SHL_OK;
    shl_path key;
    const char *path = shl_member_name(m, shl_members_begin(m) + taken);
    SHL_TRY(shl_path_format(&key, error, "%.*s", (int)(extension_of(m, taken) - 1 - path), path));
    sample->name = shl_sample_list_add_text(m->sample_list, key.text);
    for (size_t i = 0; i < part_count(r); i++) {
        const part *p = part_at(r, i);
        shl_location *location =
            p->field ? shl_sample_list_location(
                           sample, shl_sample_list_field_at(m->sample_list, p->field - 1))
                     : NULL;
        if (location && !location->file) {
            *location = shl_members_begin(m)[taken].location; /* which names the archive */
            sample->fault = shl_sample_list_add_fault(m->sample_list, "it has no %s", p->name);
        }
    }
    return SHL_OK;
}

shl_status shl_read_webdataset(shl_members *members, const shl_choices *choices, shl_error *error) {
    if (members->replaced)
        return SHL_FAIL(
            error, SHL_ERR_DATA,
            "%s: an archive has several members named %s; each sample needs a key of its own",
            *choices->paths.items,
            shl_sample_list_text(members->sample_list, members->first_replaced));
    reading r = {members, choices};
    shl_status status = count_parts(&r, error);
    if (status == SHL_OK)
        status = add_fields(&r, error);
    for (size_t first = 0, end; status == SHL_OK && first < shl_members_count(members); first = end)
        status = add_sample(&r, first, end = end_of_key(members, first), error);
    shl_bytes_free(&r.parts);
    return status;
}

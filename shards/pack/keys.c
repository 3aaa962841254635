/* Groups members by key. */
#include "pack/keys.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *shl_member_extension(const shl_members *m, size_t index) {
    const shl_member *member = shl_members_begin(m) + index;
    const char *name = shl_base_name(shl_member_name(m, member));
    const char *dot = m->keys_have_dots ? strrchr(name, '.') : strchr(name, '.');
    return dot && member->kind != SHL_MEMBER_FOLDER ? dot + 1 : NULL;
}

size_t shl_members_end_of_key(const shl_members *m, size_t first) {
    const shl_member *all = shl_members_begin(m);
    const char *path = shl_member_name(m, &all[first]), *extension = shl_member_extension(m, first);
    size_t end = first + 1;
    while (extension && end < shl_members_count(m) && all[end].archive == all[first].archive &&
           shl_member_extension(m, end) == shl_member_name(m, &all[end]) + (extension - path) &&
           strncmp(shl_member_name(m, &all[end]), path, (size_t)(extension - path)) == 0)
        end++;
    return end;
}

static size_t dotted_key_length(const char *path) {
    const char *dot = strrchr(shl_base_name(path), '.');
    return dot ? (size_t)(dot - path) : strlen(path);
}

/* By their names alone, a.b.jpg would come between a.a and a.jpg. */
static int by_dotted_key(const void *a, const void *b, void *members) {
    const shl_member *x = a, *y = b;
    const char *left = shl_member_name(members, x), *right = shl_member_name(members, y);
    size_t lengths[] = {dotted_key_length(left), dotted_key_length(right)};
    if (x->archive != y->archive)
        return x->archive < y->archive ? -1 : 1;
    int order = memcmp(left, right, SHL_MIN(lengths[0], lengths[1]));
    order = order ? order : shl_compare_u64(&lengths[0], &lengths[1]);
    return order ? order : strcmp(left, right);
}

void shl_members_use_dotted_keys(shl_members *m) {
    m->keys_have_dots = true;
    if (shl_members_count(m) > 0)
        qsort_r(m->list.data, shl_members_count(m), sizeof(shl_member), by_dotted_key, m);
}

bool shl_is_plain_picture(const char *extension) {
    return extension && !strchr(extension, '.') &&
           shl_ending_of(extension - 1, NULL) == SHL_ENDING_PICTURE;
}

shl_status shl_members_judge(const shl_members *m, shl_pack_format *format, shl_error *error) {
    size_t files = 0, paired = 0, labels = 0, folders = 0;
    const char *before = NULL;
    for (size_t first = 0, end; first < shl_members_count(m); first = end) {
        end = shl_members_end_of_key(m, first);
        const char *path = shl_member_name(m, shl_members_begin(m) + first);
        size_t worded = 0; /* unlike those of cat.1.jpg and cat.2.jpg */
        for (size_t i = first; i < end && shl_member_extension(m, i); i++, files++) {
            worded += isalpha((unsigned char)*shl_member_extension(m, i)) != 0;
            labels += strcasecmp(strrchr(shl_member_extension(m, i) - 1, '.'), ".cls") == 0;
        }
        paired += worded > 1 ? worded : 0;
        if (worded < 2 && shl_ending_of(path, NULL) != SHL_ENDING_PICTURE)
            continue;
        size_t length = (size_t)(shl_base_name(path) - path);
        folders += !before || shl_base_name(before) != before + length ||
                   strncmp(before, path, length) != 0;
        before = path;
    }
    *format = 2 * paired > files || 4 * labels > files ? SHL_PACK_WEBDATASET : SHL_PACK_FOLDERS;
    if (*format == SHL_PACK_WEBDATASET && folders > m->archives && !labels)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "its files pair up by name, but also lie in several folders; give --format "
                        "webdataset, or --format folders if those are classes");
    return SHL_OK;
}

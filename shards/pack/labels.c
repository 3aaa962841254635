/* Splits a sample's text into its labels, and numbers them. */
#include "pack/labels.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/limits.h"
#include "pack/list/text.h"

/* Folders named 1, 2 and 10 give classes of those names, whose labels are 0, 2 and 1. */
bool shl_labels_must_be_names(const shl_choices *c) {
    for (size_t i = 0; c->classes && i < c->classes->count; i++)
        if (isdigit((unsigned char)*c->classes->items[i]) &&
            shl_text_is_number(c->classes->items[i]))
            return true;
    return c->list.labels_are_names || c->list.labels_are_folders;
}

static bool are_several(const shl_labels *l) {
    return l->separator || l->choices->list.is_multi_hot;
}

/* What is left of a sample's text. */
typedef struct splitter {
    const char *at, *end;
    char separator;
} splitter;

static bool is_bracketed(const char *text) {
    const char *bracket = *text ? strchr("[({", *text) : NULL;
    return bracket && text[strlen(text) - 1] == (*text == '[' ? ']' : *text == '(' ? ')' : '}');
}

/* Python writes a list as ['a', 'b']. */
static splitter split(const char *text, char separator) {
    size_t margin = separator && is_bracketed(text);
    return (splitter){text + margin, text + strlen(text) - margin, separator};
}

/* The next label, until the next call; or NULL. An empty one has a place only between others. */
static const char *next_part(splitter *s, shl_bytes *part) {
    while (s->at < s->end && *s->at == ' ')
        s->at++;
    if (s->at >= s->end)
        return NULL;
    const char *start = s->at, *end = memchr(start, s->separator, (size_t)(s->end - start));
    end = end ? end : s->end;
    s->at = end + 1;
    while (end > start && end[-1] == ' ')
        end--;
    size_t quoted = s->separator && end - start > 1 && strchr("'\"", *start) && end[-1] == *start;
    part->size = 0;
    shl_bytes_put(part, start + quoted, (size_t)(end - start) - 2 * quoted);
    shl_bytes_put_text(part, "");
    return part->failed ? NULL : (const char *)part->data;
}

/* Among several labels, a comma groups no thousands. pandas writes indicators as True and False. */
static bool read_number(const shl_labels *l, const char *part, shl_cell_number *number) {
    part = !strcasecmp(part, "true") ? "1" : !strcasecmp(part, "false") ? "0" : part;
    bool has_decimal_comma = l->choices->list.decimal == ',';
    return !strpbrk(part, has_decimal_comma ? " ." : " ,") &&
           shl_text_number(part, has_decimal_comma ? ',' : '.', number);
}

void shl_labels_see(shl_labels *l, const char *text) {
    l->samples++;
    splitter s = split(text, l->separator);
    for (const char *part; (part = next_part(&s, &l->part));) {
        shl_cell_number number = {.is_whole = true};
        bool is_number = read_number(l, part, &number);
        l->numbers += is_number;
        l->words += !is_number && *part;
        l->has_fractions |= is_number && !number.is_whole;
        l->greatest = SHL_MAX(l->greatest, number.is_whole ? number.whole : 0);
        if (*part)
            shl_classes_add(&l->classes, part, strlen(part));
    }
}

/* No single name looks like "a|b", "a;b", "a,b" or "[a, b]"; but "tench, Tinca tinca" is one. */
static bool is_written_as_list(const char *name) {
    for (const char *mark = name; (mark = strpbrk(mark, "|;,")); mark++)
        if (mark > name && mark[1] && (*mark != ',' || !strchr(" _", mark[1])))
            return true;
    return *name == '[' && is_bracketed(name);
}

/* Whether it has several parts, and each is a class of its own or, unlike in 1/2, a number. */
static bool joins_labels(shl_labels *l, const char *name, char separator, shl_classes *words) {
    size_t parts = 0, known = 0, numbers = 0;
    splitter s = split(name, separator);
    for (const char *part; (part = next_part(&s, &l->part)); parts++) {
        known += shl_classes_find(&l->classes, part, strlen(part), &(uint64_t){0}, NULL) == SHL_OK;
        numbers += !strchr("+/", separator) && shl_text_is_number(part);
        shl_classes_add(words, part, strlen(part));
    }
    return parts > 1 && (known == parts || numbers == parts);
}

/* Names that are made of far fewer words than there are names are combinations of those. */
static shl_status check_separator(shl_labels *l, char separator, shl_error *error) {
    shl_classes words = {0};
    shl_sample_list unused = {0};
    const char *joined = NULL, *example = NULL;
    for (shl_cursor in = {l->sample_list->classes.data, l->sample_list->classes.size}; in.left;) {
        const char *name = shl_cursor_text(&in);
        example = strchr(name, separator) ? name : example;
        joined =
            joins_labels(l, name, separator, &words) || is_written_as_list(name) ? name : joined;
    }
    shl_status status = shl_classes_number(&words, NULL, &unused, error);
    size_t count = shl_classes_count(&words), names = shl_classes_count(&l->classes);
    shl_classes_free(&words);
    shl_sample_list_free(&unused);
    SHL_TRY(status);
    if (joined || (example && 2 * count <= names))
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "is '%.100s' one label or several? Give "
                        "--label-separator if several, or --named-labels if one",
                        joined ? joined : example);
    if (example && count <= names && separator != '/')
        shl_sample_list_note(l->sample_list,
                             "took '%.100s' for one label; --label-separator makes several of it",
                             example);
    return SHL_OK;
}

static shl_status number_names(shl_labels *l, shl_error *error) {
    const shl_choices *c = l->choices;
    SHL_TRY(shl_classes_number(&l->classes, c->classes, l->sample_list, error));
    SHL_TRY(shl_sample_list_check(l->sample_list, error));
    shl_classes_note_twins(&l->classes, l->sample_list);
    bool may_mislead = !c->classes && !c->list.labels_are_names && !c->list.labels_are_folders;
    for (const char *separator = ", +/"; may_mislead && *separator; separator++)
        SHL_TRY(check_separator(l, *separator, error));
    return SHL_OK;
}

shl_status shl_labels_settle(shl_labels *l, shl_listed_field *field, shl_error *error) {
    const shl_choices *c = l->choices;
    l->are_names = !are_several(l) || l->words > l->numbers || shl_labels_must_be_names(c);
    if (l->are_names)
        SHL_TRY(number_names(l, error));
    *field = (shl_listed_field){.field.dtype = SHL_I64};
    if (c->list.is_multi_hot && l->separator == SHL_BETWEEN_COLUMNS && !l->are_names &&
        l->greatest <= 1)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "the columns have a number for each class already; leave --multi-hot out");
    if (c->list.is_multi_hot) {
        uint64_t count = l->are_names ? shl_classes_count(&l->classes)
                         : c->classes ? c->classes->count
                                      : (uint64_t)l->greatest + 1;
        SHL_TRY(shl_limit_check(SHL_LIMIT_VALUE_BYTES, count, error));
        l->greatest = (int64_t)count - 1;
        *field = (shl_listed_field){{.dtype = SHL_U8, .ndim = 1, .shape = {(int64_t)count}},
                                    .origin = SHL_FROM_INDEXES};
    } else if (l->separator) {
        *field = (shl_listed_field){{.kind = SHL_FIELD_RAGGED,
                                     .dtype = l->has_fractions && !l->are_names ? SHL_F64 : SHL_I64,
                                     .ndim = 1},
                                    .origin = SHL_FROM_VALUE};
    }
    return l->part.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static shl_status number_part(const shl_labels *l, const char *part, uint64_t *label,
                              shl_error *error) {
    if (l->are_names)
        return shl_classes_find(&l->classes, part, strlen(part), label, error);
    shl_cell_number n;
    if (!read_number(l, part, &n))
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "the labels are numbers, but '%.100s' is none; mend it, or give "
                        "--named-labels",
                        part);
    if (l->choices->list.is_multi_hot && (!n.is_whole || n.whole < 0 || n.whole > l->greatest))
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "--multi-hot takes classes from 0 to %" PRId64 ", and not %.100s",
                        l->greatest, part);
    memcpy(label, l->has_fractions ? (void *)&n.real : &n.whole, sizeof *label);
    return SHL_OK;
}

static bool has_label(const shl_bytes *values, uint64_t label) {
    for (shl_cursor in = {values->data, values->size}; in.left;)
        if (shl_cursor_u64(&in) == label)
            return true;
    return false;
}

shl_status shl_labels_take(shl_labels *l, const char *text, uint64_t *word, shl_error *error) {
    if (l->are_names && strpbrk(text, "\r\n"))
        return SHL_FAIL(error, SHL_ERR_DATA, "the label spans several lines; is a quote missing?");
    l->values.size = 0;
    splitter s = split(text, l->separator);
    for (const char *part; (part = next_part(&s, &l->part));) {
        if (l->are_names && !*part)
            continue;
        SHL_TRY(number_part(l, part, word, error));
        if (l->choices->list.is_multi_hot && !l->are_names && has_label(&l->values, *word))
            return SHL_FAIL(error, SHL_ERR_DATA,
                            "it has the label %s twice; if it has a number for each class already, "
                            "leave --multi-hot out",
                            part);
        shl_bytes_put_u64(&l->values, *word);
    }
    if (are_several(l))
        *word = shl_sample_list_add_value(l->sample_list, l->values.data, l->values.size);
    return l->part.failed || l->values.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

void shl_labels_free(shl_labels *l) {
    shl_classes_free(&l->classes);
    shl_bytes_free(&l->part);
    shl_bytes_free(&l->values);
}

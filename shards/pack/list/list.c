/* Makes fields of a list's columns, and samples of its rows. */
#include "pack/list/list.h"

#include <ctype.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pack/classes.h"
#include "pack/list/columns.h"
#include "pack/list/text.h"

enum {
    FEWEST_TO_JUDGE = 20 /* samples, from which on labels should repeat */
};

typedef struct listing {
    shl_columns columns;
    shl_classes classes;
    shl_text root;
    shl_bytes order; /* the column of each field */
} listing;

static const char *cell(const listing *l, size_t row, size_t column) {
    return shl_table_cell(l->columns.table, row, column);
}

/* The next row from this one on that is a sample, or the table's height. */
static size_t sample_from(const listing *l, size_t row) {
    while (row < shl_table_height(l->columns.table) && !shl_columns_has_sample(&l->columns, row))
        row++;
    return row;
}

#define FOR_EACH_SAMPLE(l, row)                                \
    for (size_t(row) = sample_from(l, (l)->columns.first_row); \
         (row) < shl_table_height((l)->columns.table); (row) = sample_from(l, (row) + 1))

/* A repeated header and a line of totals have no path, and must not add a class. */
static bool lacks_path(const listing *l, size_t row) {
    const shl_columns *c = &l->columns;
    const char *path = cell(l, row, c->path);
    return !*path ||
           (shl_columns_has_header(c) && strcmp(path, cell(l, c->header, c->path)) == 0) ||
           (!c->choices->list.suffix && !c->choices->list.path_column && !strchr(path, '.') &&
            !strpbrk(path, "/\\"));
}

static bool lacks_value(const listing *l, size_t row, size_t column) {
    const shl_columns *c = &l->columns;
    const char *text = cell(l, row, column);
    if (column == c->label && c->choices->list.labels_are_names)
        return !*text;
    return shl_text_is_missing(text) || (column == c->label && strcasecmp(text, "nan") == 0);
}

/* By their values, not their spelling: a spreadsheet saves 2.0 as 2. */
static shl_dtype type_of(const listing *l, size_t column) {
    shl_cell_number number;
    FOR_EACH_SAMPLE(l, row) {
        if (!lacks_value(l, row, column) &&
            shl_text_number(cell(l, row, column), l->columns.decimal, &number) && !number.is_whole)
            return SHL_F64;
    }
    return SHL_I64;
}

static shl_status number_classes(listing *l, size_t column, shl_error *error) {
    const shl_columns *c = &l->columns;
    size_t samples = 0, classes = 0;
    FOR_EACH_SAMPLE(l, row) {
        samples++;
        if (!lacks_path(l, row) && !lacks_value(l, row, column))
            shl_classes_add(&l->classes, cell(l, row, column), strlen(cell(l, row, column)));
    }
    SHL_TRY(shl_classes_number(&l->classes, c->choices->labels_like, c->sample_list, error));
    shl_classes_note_twins(&l->classes, c->sample_list);
    for (shl_cursor in = {c->sample_list->classes.data, c->sample_list->classes.size}; in.left;
         classes++)
        shl_cursor_text(&in);
    if (c->is_label_guessed && !c->choices->labels_like && samples >= FEWEST_TO_JUDGE &&
        10 * classes > 9 * samples)
        return SHL_FAIL(
            error, SHL_ERR_DATA,
            "%s has another text on almost every line; --label-column %s makes classes of "
            "them, and --keep %s a field of text",
            c->all[column].name, c->all[column].name, c->all[column].name);
    return SHL_OK;
}

static shl_status add_field(listing *l, size_t i, shl_error *error) {
    const shl_columns *c = &l->columns;
    const shl_list_column *column = &c->all[i];
    shl_listed_field field = {.field.dtype = SHL_I64};
    if (column->role == SHL_ROLE_PATH) {
        const char *suffix = i == c->path ? c->choices->list.suffix : NULL;
        const char *example =
            suffix ? suffix : cell(l, column->words ? column->first_word : c->first_row, i);
        field = shl_field_for_files(
            shl_ending_of(example, NULL) == SHL_ENDING_NPY ? SHL_ENDING_NPY : SHL_ENDING_PICTURE);
    } else if (column->role == SHL_ROLE_NUMBER) {
        field.field.dtype = type_of(l, i);
    } else if (column->role == SHL_ROLE_TEXT) {
        field = (shl_listed_field){.field.kind = SHL_FIELD_BYTES, .origin = SHL_FROM_TEXT};
    } else {
        SHL_TRY(number_classes(l, i, error));
    }
    shl_kept kept = shl_choices_keep(c->choices, column->name);
    const char *usual = i == c->label                  ? "label"
                        : i != c->path                 ? column->name
                        : field.origin == SHL_FROM_NPY ? "array"
                                                       : "image";
    shl_bytes_put_u64(&l->order, i);
    return shl_sample_list_add_field(
        c->sample_list, strcmp(kept.name, column->name) ? kept.name : usual, field, error);
}

/* Returns what is wrong with it, or NULL. */
static const char *take_path(listing *l, const char *text, const char *suffix,
                             shl_location *location) {
    shl_path path;
    bool fits = shl_path_format(&path, NULL, "%s%s", text, suffix && *text ? suffix : "") == SHL_OK;
    for (char *c = path.text; (c = strchr(c, '\\'));)
        *c = '/';
    char *start = path.text;
    while (strncmp(start, "./", 2) == 0)
        start += 1 + strspn(start + 1, "/");
    char *to = start; /* a doubled backslash is one that was escaped */
    for (const char *from = start; *from; from++)
        if (*from != '/' || from[1] != '/')
            *to++ = *from;
    *to = '\0';
    bool is_absolute = *start == '/' && !l->columns.choices->list.root;
    start += *start == '/' && !is_absolute;
    *location =
        (shl_location){is_absolute ? 0 : l->root,
                       shl_sample_list_add_text(l->columns.sample_list, start), SHL_OWN_FILE};
    if (isalpha((unsigned char)*start) && strncmp(start + 1, ":/", 2) == 0)
        return "is on a Windows drive; write paths from the list's folder, or from --root";
    return !*start ? "is empty" : !fits ? "is too long" : NULL;
}

static shl_status take_cell(listing *l, size_t row, size_t field, shl_listed_sample *sample,
                            shl_error *error) {
    const shl_columns *c = &l->columns;
    size_t i = ((const uint64_t *)l->order.data)[field];
    const shl_listed_field *f = shl_sample_list_field_at(c->sample_list, field);
    const char *text = cell(l, row, i), *fault = NULL;
    uint64_t *word = &sample->words[f->word];
    shl_cell_number number;
    if (c->all[i].role == SHL_ROLE_PATH) {
        fault = take_path(l, text, i == c->path ? c->choices->list.suffix : NULL,
                          shl_sample_list_location(sample, f));
        fault = !fault && lacks_path(l, row) ? "names no picture" : fault;
    } else if (sample->fault)
        return SHL_OK;
    else if (c->all[i].role == SHL_ROLE_TEXT)
        *word = shl_sample_list_add_text(c->sample_list, text);
    else if (lacks_value(l, row, i))
        fault = *text && c->all[i].role == SHL_ROLE_CLASS
                    ? "has no value, unless --named-labels says so"
                    : "has no value";
    else if (c->all[i].role == SHL_ROLE_CLASS && strpbrk(text, "\r\n"))
        return SHL_FAIL(error, SHL_ERR_DATA, "the label spans several lines; is a quote missing?");
    else if (c->all[i].role == SHL_ROLE_CLASS)
        return shl_classes_find(&l->classes, text, strlen(text), word, error);
    else if (shl_text_number(text, c->decimal, &number) && !number.is_whole &&
             !text[strspn(text, "+-0123456789")])
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "'%s' is too large for an i64; leave its column out of --keep", text);
    else if (shl_text_number(text, c->decimal, &number))
        memcpy(word, f->field.dtype == SHL_I64 ? (void *)&number.whole : &number.real,
               sizeof *word);
    else
        return SHL_FAIL(error, SHL_ERR_DATA, "'%.100s' is no number with the decimal mark '%c'",
                        text, c->decimal);
    if (fault && !sample->fault)
        sample->fault = shl_sample_list_add_fault(
            c->sample_list, "%s %s", c->all[i].role == SHL_ROLE_PATH ? "the path" : c->all[i].name,
            fault);
    return SHL_OK;
}

static shl_status fill(listing *l, shl_error *error) {
    shl_columns *c = &l->columns;
    SHL_TRY(shl_columns_find(c, error));
    SHL_TRY(add_field(l, c->path, error));
    if (c->label != SHL_NO_COLUMN)
        SHL_TRY(add_field(l, c->label, error));
    for (size_t i = 0; i < c->width; i++)
        if (c->all[i].role != SHL_ROLE_NONE && i != c->path && i != c->label)
            SHL_TRY(add_field(l, i, error));
    FOR_EACH_SAMPLE(l, row) {
        shl_listed_sample *sample = shl_sample_list_add_sample(c->sample_list);
        if (!sample || l->order.failed)
            return SHL_FAIL_MEMORY(error);
        sample->line = shl_table_row_at(c->table, row)->line;
        for (size_t field = 0; field < shl_sample_list_field_count(c->sample_list); field++)
            SHL_TRY(SHL_WITHIN(take_cell(l, row, field, sample, error), error, "line %" PRIu64 ": ",
                               sample->line));
        sample->name =
            shl_sample_list_location(sample, shl_sample_list_field_at(c->sample_list, 0))->offset;
    }
    return shl_sample_list_check(c->sample_list, error);
}

shl_status shl_list_parse(shl_sample_list *sample_list, const shl_choices *choices, shl_value file,
                          shl_error *error) {
    shl_path folder;
    SHL_TRY(shl_path_format(&folder, error, "%s", *choices->paths.items));
    sample_list->head.source = shl_sample_list_add_text(sample_list, folder.text);
    shl_table table = {0};
    listing l = {{&table, choices, sample_list}};
    l.root = shl_sample_list_add_text(sample_list, choices->list.root ? choices->list.root
                                                                      : dirname(folder.text));
    shl_status status = shl_table_read(&table, file, &choices->list, error);
    if (status == SHL_OK)
        status = fill(&l, error);
    free(l.columns.all);
    shl_classes_free(&l.classes);
    shl_bytes_free(&l.order);
    shl_table_free(&table);
    return status;
}

shl_status shl_read_list(shl_sample_list *sample_list, const shl_choices *choices,
                         shl_error *error) {
    const char *path = *choices->paths.items;
    shl_bytes file = {0};
    shl_status status = shl_file_read(path, PTRDIFF_MAX / 8, &file, error);
    if (status == SHL_OK)
        status = SHL_WITHIN(
            shl_list_parse(sample_list, choices, (shl_value){file.data, file.size}, error), error,
            "%s: ", path);
    shl_bytes_free(&file);
    return status;
}

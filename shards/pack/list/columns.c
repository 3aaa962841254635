/* Gives each column its role, and refuses where two readings would give other samples. */
#include "pack/list/columns.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/limits.h"
#include "pack/list/text.h"

static shl_status measure(shl_columns *c, shl_error *error) {
    c->width = shl_columns_has_header(c) ? shl_table_width(c->table, c->header) : 0;
    for (size_t row = c->first_row; row < shl_table_height(c->table); row++) {
        if (!shl_columns_has_sample(c, row) || shl_table_width(c->table, row) <= c->width)
            continue;
        if (shl_columns_has_header(c))
            return SHL_FAIL_AT(c, row, error,
                               "it has %zu cells, but the header has %zu; put quotes round a "
                               "cell that holds the delimiter",
                               shl_table_width(c->table, row), c->width);
        c->width = shl_table_width(c->table, row);
    }
    SHL_TRY(shl_limit_check(SHL_LIMIT_FIELDS, c->width, error));
    if (!(c->all = calloc(c->width + 1, sizeof *c->all)))
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; i < c->width; i++) {
        shl_list_column *column = &c->all[i];
        const char *name = shl_columns_has_header(c) ? shl_table_cell(c->table, c->header, i) : "";
        name += i == 0 ? strspn(name, "# ") : 0; /* as NumPy writes a header */
        column->is_named = *name && strncmp(name, "Unnamed: ", 9) != 0;
        if (column->is_named)
            snprintf(column->name, sizeof column->name, "%s", name);
        else
            snprintf(column->name, sizeof column->name, "column%zu", i + 1);
    }
    for (size_t row = c->first_row; row < shl_table_height(c->table); row++)
        for (size_t i = 0; shl_columns_has_sample(c, row) && i < shl_table_width(c->table, row);
             i++)
            if (shl_text_is_number(shl_table_cell(c->table, row, i)))
                c->all[i].numbers++;
            else if (!shl_text_is_missing(shl_table_cell(c->table, row, i)) &&
                     c->all[i].words++ == 0)
                c->all[i].first_word = row;
    return SHL_OK;
}

static bool holds_paths(const shl_columns *c, size_t i) {
    return i == c->path ||
           (c->all[i].words && shl_is_path(shl_table_cell(c->table, c->all[i].first_word, i)));
}

/* A column without a header among others with one is an index, as pandas and R write it. */
static bool is_candidate(const shl_columns *c, size_t i) {
    return !holds_paths(c, i) && c->all[i].numbers + c->all[i].words > 0 &&
           (c->all[i].is_named || !shl_columns_has_header(c));
}

static size_t find_column(const shl_columns *c, const char *name) {
    for (size_t i = 0; i < c->width; i++)
        if (strcasecmp(c->all[i].name, name) == 0 && i != c->path)
            return i;
    return SHL_NO_COLUMN;
}

/* Without a name to go by: the only other column, or the only one of words. */
static shl_status guess_label(shl_columns *c, shl_error *error) {
    size_t others = 0, worded = 0, last = SHL_NO_COLUMN, last_worded = SHL_NO_COLUMN;
    for (size_t i = 0; i < c->width; i++) {
        if (!is_candidate(c, i))
            continue;
        if (!shl_columns_has_header(c) && (c->label == SHL_NO_COLUMN || c->label < c->path))
            c->label = i; /* the first after the path, or else the last before it */
        others++;
        last = i;
        if (c->all[i].words > c->all[i].numbers &&
            !strstr(shl_table_cell(c->table, c->all[i].first_word, i), "://")) {
            worded++;
            last_worded = i;
        }
    }
    if (shl_columns_has_header(c) && worded > 1)
        return SHL_FAIL_AT(c, c->header, error,
                           "%zu columns could hold the label, such as '%s'; name "
                           "one in --label-column",
                           worded, c->all[last_worded].name);
    c->label = !shl_columns_has_header(c) ? c->label : others == 1 ? last : last_worded;
    if (c->label != SHL_NO_COLUMN && others > 1)
        shl_sample_list_note(c->sample_list, "took %s for the label; --label-column names another",
                             c->all[c->label].name);
    return SHL_OK;
}

static void find_label_by_name(shl_columns *c) {
    size_t named = 0;
    for (size_t i = 0; i < c->width; i++) {
        int rank = is_candidate(c, i) ? shl_rank_as_label(c->all[i].name) : -1;
        if (rank >= 0 && (named++ == 0 || rank < shl_rank_as_label(c->all[c->label].name)))
            c->label = i;
    }
    if (named > 1)
        shl_sample_list_note(c->sample_list, "took %s for the label; --label-column names another",
                             c->all[c->label].name);
}

static shl_status find_label(shl_columns *c, shl_error *error) {
    const char *asked = c->choices->list.label_column;
    c->label = asked ? find_column(c, asked) : SHL_NO_COLUMN;
    if (asked && c->label == SHL_NO_COLUMN)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "--label-column names '%s', but there is no such column", asked);
    if (!asked)
        find_label_by_name(c);
    if (c->label != SHL_NO_COLUMN || (c->choices->keep.count && shl_columns_has_header(c)))
        return SHL_OK;
    c->is_label_guessed = shl_columns_has_header(c);
    SHL_TRY(guess_label(c, error));
    for (size_t row = c->first_row; c->table->delimiter == ' ' && !shl_columns_has_header(c) &&
                                    c->label != SHL_NO_COLUMN && row < shl_table_height(c->table);
         row++)
        if (shl_columns_has_sample(c, row) && shl_table_width(c->table, row) > c->label + 1 &&
            !shl_text_is_number(shl_table_cell(c->table, row, c->label)))
            return SHL_FAIL_AT(
                c, row, error,
                "is '%.100s %.100s' one label, or a label and a number? Put quotes round "
                "such a label, or add a header",
                shl_table_cell(c->table, row, c->label),
                shl_table_cell(c->table, row, c->label + 1));
    return SHL_OK;
}

/* Folders named 1, 2 and 10 give classes of those names, whose labels are 0, 2 and 1. */
static bool are_classes_numerals(const shl_dataset_info *like) {
    for (size_t i = 0; like && i < like->class_count; i++)
        if (isdigit((unsigned char)*like->classes[i]) && shl_text_is_number(like->classes[i]))
            return true;
    return false;
}

static shl_status choose_role(shl_columns *c, size_t i, shl_error *error) {
    shl_list_column *column = &c->all[i];
    bool is_label = i == c->label, is_kept = shl_choices_keep(c->choices, column->name).is_kept;
    bool is_wanted = c->choices->keep.count ? is_kept : is_candidate(c, i);
    if (i == c->path || (!is_label && holds_paths(c, i)))
        column->role =
            i == c->path || is_kept || !c->choices->keep.count ? SHL_ROLE_PATH : SHL_ROLE_NONE;
    else if (is_label && (column->words > column->numbers || c->choices->list.labels_are_names ||
                          are_classes_numerals(c->choices->labels_like)))
        column->role = SHL_ROLE_CLASS;
    else if (!is_label && !is_wanted)
        column->role = SHL_ROLE_NONE;
    else if (column->words > column->numbers && is_kept)
        column->role = SHL_ROLE_TEXT;
    else if (column->words > column->numbers)
        shl_sample_list_note(c->sample_list,
                             "passed over the column %s, which holds text; --keep takes it",
                             column->name);
    else if (column->words)
        return SHL_FAIL_AT(c, column->first_word, error,
                           "%s has numbers, but '%.100s' is none; mend it, or %s", column->name,
                           shl_table_cell(c->table, column->first_word, i),
                           is_label ? "give --named-labels" : "leave the column out of --keep");
    else
        column->role = SHL_ROLE_NUMBER;
    return SHL_OK;
}

typedef struct sighting {
    size_t row;
    const char *cell;
} sighting;

/* 1,234 can be read both ways, so other cells must tell: 0,5 or 1,234.5. */
static shl_status find_decimal(shl_columns *c, shl_error *error) {
    sighting point = {0}, comma = {0}, unclear = {0};
    for (size_t row = c->first_row; row < shl_table_height(c->table); row++)
        for (size_t i = 0; shl_columns_has_sample(c, row) && i < shl_table_width(c->table, row);
             i++) {
            const char *text = shl_table_cell(c->table, row, i);
            if (i == c->label && c->all[i].role == SHL_ROLE_NUMBER &&
                strpbrk(text, c->table->delimiter == ',' ? " ," : " "))
                return SHL_FAIL_AT(
                    c, row, error,
                    "is the label '%s' one number or several? Give --decimal, or --named-labels",
                    text);
            if (c->all[i].role != SHL_ROLE_NUMBER || !strpbrk(text, ".,"))
                continue;
            shl_cell_number number;
            bool as_point = shl_text_number(text, '.', &number),
                 as_comma = shl_text_number(text, ',', &number);
            sighting *seen = as_point && as_comma ? &unclear : as_point ? &point : &comma;
            /* Only where lists have semicolons do points stand between thousands. */
            if (!seen->cell &&
                (seen != &unclear || strchr(text, ',') || c->table->delimiter == ';'))
                *seen = (sighting){row, text};
        }
    c->decimal = comma.cell ? ',' : '.';
    if (point.cell && comma.cell)
        return SHL_FAIL_AT(c, SHL_MAX(point.row, comma.row), error,
                           "'%s' has a decimal point, but '%s' a decimal comma", point.cell,
                           comma.cell);
    if (unclear.cell && !point.cell && !comma.cell)
        return SHL_FAIL_AT(c, unclear.row, error,
                           "does '%s' have decimals or thousands? Give --decimal "
                           "point or --decimal comma",
                           unclear.cell);
    return SHL_OK;
}

static shl_status check_kept(const shl_columns *c, shl_error *error) {
    shl_bytes names = {0};
    for (size_t i = 0; i < c->width; i++)
        shl_bytes_put_text(&names, c->all[i].name);
    shl_status status = shl_choices_check_kept(c->choices, &names, error);
    shl_bytes_free(&names);
    return status;
}

shl_status shl_columns_find(shl_columns *c, shl_error *error) {
    SHL_TRY(shl_columns_find_start(c, error));
    SHL_TRY(measure(c, error));
    SHL_TRY(check_kept(c, error));
    SHL_TRY(find_label(c, error));
    if (c->label == SHL_NO_COLUMN && c->width > c->path + 1)
        shl_sample_list_note(c->sample_list, "no column is the label; --label-column names one");
    for (size_t i = 0; i < c->width; i++)
        SHL_TRY(choose_role(c, i, error));
    c->decimal = c->choices->list.decimal;
    return c->decimal ? SHL_OK : find_decimal(c, error);
}

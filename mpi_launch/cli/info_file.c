/* Lists a file's datasets, and suggests a command that reads them. */
#include "cli/info_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "dataset/chunked/filters.h"
#include "dataset/hdf5/library/inventory.h"

enum {
    SHOWN = 40,
    SUGGESTED = 4
};

static const char *type_name(const shl_form *form) {
    return form->is_text ? "text" : shl_dtype_name(shl_form_dtype(form));
}

static json_t *lengths_json(const int64_t *lengths, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(lengths[i]));
    return list;
}

static json_t *item_json(const shl_inventory_item *item) {
    const shl_form *form = &item->form;
    if (item->problem.status != SHL_OK)
        return json_pack("{s:o, s:s, s:o}", "path", cli_json_text(item->path), "read", "no",
                         "reason", cli_json_text(item->problem.message));
    json_t *filters = json_array();
    for (int i = 0; i < form->filter_count; i++) {
        const char *name = shl_filter_name(form->filters[i].id);
        json_array_append_new(filters, name ? json_string(name)
                                            : json_sprintf("filter %d", form->filters[i].id));
    }
    return json_pack(
        "{s:o, s:s, s:o, s:b, s:b, s:b, s:s, s:o*, s:o, s:s, s:o}", "path",
        cli_json_text(item->path), "dtype", type_name(form), "shape",
        lengths_json(form->dims, form->rank - form->is_complex), "variable_length", form->varies,
        "big_endian", form->swaps, "packed", form->is_packed, "layout", item->layout, "chunks",
        form->is_chunked ? lengths_json(form->chunk, form->file_rank) : NULL, "filters", filters,
        "read", form->route == SHL_ROUTE_LIBRARY ? "library" : "direct", "reason",
        cli_json_text(form->reason));
}

static void append_lengths(shl_error *line, const int64_t *lengths, int count) {
    for (int i = 0; i < count; i++)
        shl_error_append(line, "%s%" PRId64 "%s", i ? ", " : " (", lengths[i],
                         i + 1 == count ? ")" : "");
}

static void print_item(const shl_inventory_item *item) {
    const shl_form *form = &item->form;
    shl_error line = {0}; /* which keeps control characters off the terminal */
    shl_error_append(&line, "%s: ", item->path);
    if (item->problem.status != SHL_OK) {
        printf("%s%s\n", line.message, item->problem.message);
        return;
    }
    shl_error_append(&line, "%s%s%s%s", form->varies ? "variable-length " : "",
                     form->is_packed ? "packed " : "", form->swaps ? "big-endian " : "",
                     type_name(form));
    append_lengths(&line, form->dims, form->rank - form->is_complex);
    shl_error_append(&line, ", %s", item->layout);
    append_lengths(&line, form->chunk, form->is_chunked ? form->file_rank : 0);
    for (int i = 0; i < form->filter_count; i++)
        shl_error_append(&line, ", %s",
                         shl_filter_name(form->filters[i].id) ? shl_filter_name(form->filters[i].id)
                                                              : "a plugin's filter");
    printf("%s; read %s%s\n", line.message,
           form->route == SHL_ROUTE_LIBRARY ? "through HDF5: " : "directly", form->reason);
}

static void append_word(shl_error *line, const char *word) {
    bool is_plain = !word[strspn(
        word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:")];
    shl_error_append(line, is_plain ? " " : " '");
    for (; *word; word++)
        shl_error_append(line, *word == '\'' ? "'\\''" : "%c", *word);
    shl_error_append(line, "%s", is_plain ? "" : "'");
}

static double size_of(const shl_inventory_item *item) {
    double size = item->problem.status == SHL_OK && item->form.file_rank > 0
                      ? (double)item->form.element_size
                      : 0;
    for (int axis = 0; axis < item->form.file_rank; axis++)
        size *= (double)item->form.dims[axis];
    return size;
}

static void suggest_field(shl_error *line, const shl_inventory_item *item, size_t group_length,
                          int number) {
    shl_error word = {0};
    const char *name = strrchr(item->path, '/') + 1;
    bool is_usable = !strpbrk(name, ".=") && group_length + strlen(name) + 1 == strlen(item->path);
    shl_error_append(&word, is_usable ? "%s" : "field%.0s%d", name, number);
    size_t length = strlen(word.message);
    shl_error_append(&word, "=%s", item->path + (group_length ? group_length + 1 : 0));
    shl_error_append(line, " --field");
    append_word(line, word.message);
    snprintf(word.message + length, sizeof word.message - length, ".unpack=true");
    if (item->form.is_packed) {
        shl_error_append(line, " --set");
        append_word(line, word.message);
    }
}

/* The length of the name of a top-level group, if it looks like one of many with a sample each. */
static size_t find_sample_group(const shl_inventory_item *items, size_t count, const char *path) {
    const char *rest = strchr(path + 1, '/');
    size_t alike = 0;
    for (size_t i = 0; rest && i < count; i++)
        alike +=
            strchr(items[i].path + 1, '/') && strcmp(strchr(items[i].path + 1, '/'), rest) == 0;
    return alike >= 3 && strpbrk(path, "0123456789") && strpbrk(path, "0123456789") < rest
               ? (size_t)(rest - path)
               : 0;
}

/* The largest dataset, with others that have as many rows. */
static shl_error suggest(const shl_inventory_item *items, size_t count, const char *data) {
    shl_error line = {0};
    const shl_inventory_item *largest = items;
    for (size_t i = 0; i < count; i++)
        largest = size_of(&items[i]) > size_of(largest) ? &items[i] : largest;
    if (count == 0 || size_of(largest) == 0)
        return line;
    size_t group = find_sample_group(items, count, largest->path);
    shl_error_append(&line, "shardline run");
    append_word(&line, data);
    suggest_field(&line, largest, group, 0);
    for (int i = 0, taken = 1; i < (int)count && taken < SUGGESTED && !group; i++)
        if (&items[i] != largest && size_of(&items[i]) > 0 &&
            items[i].form.dims[0] == largest->form.dims[0] && !items[i].form.varies)
            suggest_field(&line, &items[i], 0, taken++);
    if (group) {
        shl_error pattern = {0};
        shl_error_append(&pattern, "groups=%.*s[0-9]*", (int)strcspn(largest->path, "0123456789"),
                         largest->path);
        shl_error_append(&line, " --set sample_axes=0 --set");
        append_word(&line, pattern.message);
    }
    return line;
}

shl_status info_file(const char *path, const char *data, bool as_json, shl_error *error) {
    static const char matlab[] = "this is a MATLAB file, whose axes are the reverse of those in "
                                 "MATLAB; \"transpose\" turns them back";
    shl_inventory inventory = {0};
    shl_status status =
        SHL_WITHIN(shl_inventory_take(&inventory, path, error), error, "%s: ", path);
    const shl_inventory_item *items = (const shl_inventory_item *)inventory.items.data;
    size_t count = inventory.items.size / sizeof *items;
    shl_error command = suggest(items, count, data);
    if (status == SHL_OK && as_json) {
        json_t *list = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(list, item_json(&items[i]));
        status =
            cli_print_json(json_pack("{s:o, s:o, s:s, s:o}", "path", cli_json_text(path),
                                     "datasets", list, "note", inventory.is_matlab ? matlab : "",
                                     "suggestion", cli_json_text(command.message)),
                           error);
    } else if (status == SHL_OK) {
        for (size_t i = 0; i < SHL_MIN(count, SHOWN); i++)
            print_item(&items[i]);
        if (count > SHOWN || count == 0)
            printf(count ? "and %zu more, which --json lists\n" : "%.0zuit has no datasets\n",
                   count ? count - SHOWN : 0);
        if (inventory.is_matlab)
            printf("\nNote: %s.\n", matlab);
        if (*command.message)
            printf("\nTry:\n  %s\n", command.message);
    }
    shl_inventory_free(&inventory);
    return status;
}

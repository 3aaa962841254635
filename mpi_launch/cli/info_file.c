/* Lists a file's datasets, and suggests a command that reads them. */
#include "cli/info_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "cli/info_suggest.h"
#include "dataset/chunked/filters.h"
#include "dataset/described/inventory.h"

enum {
    SHOWN = 40,
    SHOWN_LEFT_OUT = 8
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

/* Scripts take the last line for a command. */
static void print_advice(const json_t *commands, const json_t *left_out) {
    size_t count = json_array_size(left_out);
    for (size_t i = 0; i < SHL_MIN(count, SHOWN_LEFT_OUT); i++) {
        const json_t *entry = json_array_get(left_out, i);
        printf("%s  %s: %s\n", i ? "" : "\nNo command is suggested for:\n",
               json_string_value(json_object_get(entry, "path")),
               json_string_value(json_object_get(entry, "reason")));
    }
    if (count > SHOWN_LEFT_OUT)
        printf("  and %zu more, which --json lists\n", count - SHOWN_LEFT_OUT);
    for (size_t i = 0; i < json_array_size(commands); i++)
        printf("%s  %s\n",
               i == 0   ? "\nTry:\n"
               : i == 1 ? "\nAnd for its other samples:\n"
                        : "",
               json_string_value(json_array_get(commands, i)));
}

static shl_status report(const data_options *data, const shl_bytes *listing, const char *path,
                         const shl_inventory *inventory, bool as_json, shl_error *error) {
    static const char matlab[] = "this is a MATLAB file, whose axes are the reverse of those in "
                                 "MATLAB; \"transpose\" turns them back";
    const shl_inventory_item *items = (const shl_inventory_item *)inventory->items.data;
    json_t *list = json_array(), *commands = json_array(), *left_out = json_array();
    size_t count = 0;
    for (size_t i = 0; i < inventory->items.size / sizeof *items; i++) {
        if (*items[i].member)
            continue;
        if (as_json)
            json_array_append_new(list, item_json(&items[i]));
        else if (count++ < SHOWN)
            print_item(&items[i]);
    }
    info_suggest(data, listing, commands, left_out);
    const char *first = json_string_value(json_array_get(commands, 0));
    json_t *json =
        json_pack("{s:o, s:o, s:s, s:s, s:o, s:o}", "path", cli_json_text(path), "datasets", list,
                  "note", inventory->is_matlab ? matlab : "", "suggestion", first ? first : "",
                  "suggestions", commands, "left_out", left_out);
    if (as_json || !json)
        return cli_print_json(json, error);
    if (count > SHOWN || count == 0)
        printf(count ? "and %zu more, which --json lists\n" : "%.0zuit has no datasets\n",
               count ? count - SHOWN : 0);
    if (inventory->is_matlab)
        printf("\nNote: %s.\n", matlab);
    print_advice(commands, left_out);
    json_decref(json);
    return SHL_OK;
}

shl_status info_file(const data_options *data, const shl_bytes *listing, bool as_json,
                     shl_error *error) {
    const char *path = (const char *)listing->data + sizeof(uint64_t);
    if (listing->size > sizeof(uint64_t) + strlen(path) + 1 || strcmp(path, *data->paths) != 0)
        cli_warn("listing the first file, %s", path);
    shl_inventory inventory = {0};
    shl_status status = shl_inventory_take(&inventory, path, error);
    if (status == SHL_OK)
        status = report(data, listing, path, &inventory, as_json, error);
    shl_inventory_free(&inventory);
    return status;
}

/* Finds each array in turn. */
#include "dataset/described/inventory.h"

#include <stdio.h>

#include "dataset/described/stores.h"
#include "dataset/formats/stored_array.h"

/* NOLINTNEXTLINE(misc-no-recursion): a member's name bounds the depth */
static void add_item(shl_inventory *inventory, shl_store *store, const char *path,
                     const char *member) {
    shl_inventory_item item = {path};
    shl_stored_array array = {0};
    snprintf(item.member, sizeof item.member, "%s", member);
    item.problem.status = shl_store_find(
        store, &(shl_wanted){"", path, *member ? member : NULL, .is_form_only = true}, &array,
        &item.problem);
    item.layout = item.problem.status == SHL_OK ? array.layout : "";
    item.form = array.form;
    item.is_dimension = array.is_dimension;
    for (int axis = 0; axis < array.form.file_rank; axis++)
        item.dimensions[axis] = *array.dimensions[axis] ? shl_hash(array.dimensions[axis],
                                                                   strlen(array.dimensions[axis]))
                                                        : 0;
    shl_bytes_put(&inventory->items, &item, sizeof item);
    for (shl_cursor in = {array.members.data, array.members.size};
         item.problem.status == SHL_ERR_ARGUMENT && in.left;) {
        const char *inner = shl_cursor_text(&in);
        if (strlen(inner) > strlen(member) && strncmp(inner, member, strlen(member)) == 0)
            add_item(inventory, store, path, inner);
    }
    inventory->items.failed |= array.members.failed;
    shl_stored_array_free(&array);
}

static shl_status list_items(void *context, shl_store *store, shl_error *error) {
    shl_inventory *inventory = context;
    SHL_TRY(SHL_WITHIN(store->format->list(store, &inventory->paths, &inventory->groups, error),
                       error, "%s: ", store->path));
    inventory->is_matlab = store->is_matlab;
    for (shl_cursor in = {inventory->paths.data, inventory->paths.size}; in.left;)
        add_item(inventory, store, shl_cursor_text(&in), "");
    return inventory->items.failed || inventory->paths.failed || inventory->groups.failed
               ? SHL_FAIL_MEMORY(error)
               : SHL_OK;
}

shl_status shl_inventory_take(shl_inventory *inventory, const char *path, shl_error *error) {
    return shl_store_visit(path, list_items, inventory, error);
}

void shl_inventory_free(shl_inventory *inventory) {
    shl_bytes_free(&inventory->items);
    shl_bytes_free(&inventory->paths);
    shl_bytes_free(&inventory->groups);
}

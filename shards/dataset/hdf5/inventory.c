/* Opens each dataset in turn. */
#include "dataset/hdf5/inventory.h"

#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "dataset/hdf5/dimensions.h"
#include "dataset/hdf5/links.h"
#include "dataset/hdf5/opened.h"

static const char *name_layout(const shl_opened *o) {
    if (o->layout == H5D_CONTIGUOUS)
        return H5Pget_external_count(o->creation) > 0 ? "external" : "contiguous";
    return o->layout == H5D_CHUNKED ? "chunked" : o->layout == H5D_COMPACT ? "compact" : "virtual";
}

static void name_dimensions(shl_inventory_item *item, const shl_opened *o) {
    for (int axis = 0; axis < o->form.file_rank; axis++) {
        char name[128] = "";
        if (o->scales[axis])
            shl_h5_name_scale(o->dataset, o->scales[axis], name, sizeof name);
        item->dimensions[axis] = *name ? shl_hash(name, strlen(name)) : 0;
    }
}

static void add_item(shl_inventory *inventory, shl_session *session, hid_t file, const char *path,
                     const char *member) {
    shl_inventory_item item = {path};
    snprintf(item.member, sizeof item.member, "%s", member);
    shl_opened opened;
    shl_status status = shl_opened_init(
        &opened, session, file, &(shl_wanted){path, *member ? member : NULL}, &item.problem);
    item.problem.status =
        status == SHL_OK ? shl_opened_check_sources(&opened, &item.problem) : status;
    item.layout = status == SHL_OK ? name_layout(&opened) : "";
    item.form = opened.form;
    item.is_dimension =
        opened.dataset > 0 ? shl_h5_is_scale(session, opened.dataset) : opened.is_placeholder;
    name_dimensions(&item, &opened);
    shl_bytes_put(&inventory->items, &item, sizeof item);
    shl_bytes members = {0};
    if (status == SHL_ERR_ARGUMENT)
        shl_h5_list_members(opened.type, member, &members);
    shl_opened_close(&opened);
    for (shl_cursor in = {members.data, members.size}; in.left;)
        add_item(inventory, session, file, path, shl_cursor_text(&in));
    inventory->items.failed |= members.failed;
    shl_bytes_free(&members);
}

/* A variable that is stored under another name comes under its own. */
static shl_status list_items(shl_inventory *inventory, shl_session *session, hid_t file,
                             shl_error *error) {
    SHL_TRY(shl_h5_list_links(file, &inventory->paths, &inventory->groups, error));
    for (shl_cursor in = {inventory->paths.data, inventory->paths.size}; in.left;) {
        char *path = (char *)shl_cursor_text(&in), *name = strrchr(path, '/') + 1;
        size_t prefix = strlen(SHL_NON_COORDINATE);
        if (strncmp(name, SHL_NON_COORDINATE, prefix) == 0) {
            memmove(name, name + prefix, strlen(name + prefix) + 1);
            if (H5Lexists(file, path, H5P_DEFAULT) > 0)
                continue;
        }
        add_item(inventory, session, file, path, "");
    }
    return inventory->items.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static shl_status describe(void *context, shl_session *session, hid_t file, shl_error *error) {
    shl_inventory *inventory = context;
    shl_input input;
    char start[6] = "";
    SHL_TRY(shl_session_input(session, file, &input, error));
    SHL_TRY(shl_input_read(&input, start, sizeof start, 0, error));
    inventory->is_matlab = memcmp(start, "MATLAB", sizeof start) == 0;
    return list_items(inventory, session, file, error);
}

shl_status shl_inventory_take(shl_inventory *inventory, const char *path, shl_error *error) {
    return shl_session_visit(path, describe, inventory, error);
}

void shl_inventory_free(shl_inventory *inventory) {
    shl_bytes_free(&inventory->items);
    shl_bytes_free(&inventory->paths);
    shl_bytes_free(&inventory->groups);
}

/* Opens each dataset in turn. */
#include "dataset/hdf5/library/inventory.h"

#include <string.h>

#include "dataset/hdf5/library/links.h"
#include "dataset/hdf5/library/opened.h"

static const char *name_layout(const shl_opened *o) {
    if (o->layout == H5D_CONTIGUOUS)
        return H5Pget_external_count(o->creation) > 0 ? "external" : "contiguous";
    return o->layout == H5D_CHUNKED ? "chunked" : o->layout == H5D_COMPACT ? "compact" : "virtual";
}

static shl_status list_items(shl_inventory *inventory, shl_session *session, hid_t file,
                             shl_error *error) {
    SHL_TRY(shl_h5_list_leaves(file, &inventory->paths, error));
    for (shl_cursor in = {inventory->paths.data, inventory->paths.size}; in.left;) {
        shl_inventory_item item = {shl_cursor_text(&in)};
        shl_opened opened;
        shl_status status =
            shl_opened_init(&opened, session, file, &(shl_wanted){item.path}, &item.problem);
        item.problem.status =
            status == SHL_OK ? shl_opened_check_sources(&opened, &item.problem) : status;
        item.layout = status == SHL_OK ? name_layout(&opened) : "";
        item.form = opened.form;
        shl_opened_close(&opened);
        shl_bytes_put(&inventory->items, &item, sizeof item);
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
}

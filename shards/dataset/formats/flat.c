/* Reads a table of offsets or lengths, and checks that it accounts for all of its array. */
#include <inttypes.h>

#include "base/hash.h"
#include "dataset/formats/store.h"
#include "dataset/formats/stored_array.h"

static shl_status read_table(shl_store *store, const shl_wanted *wanted, shl_stored_array *array,
                             shl_bytes *table, shl_error *error) {
    shl_status status = shl_store_find(store, wanted, array, error);
    SHL_TRY(status == SHL_END ? SHL_FAIL(error, SHL_ERR_DATA, "there is no such dataset") : status);
    const shl_form *form = &array->form;
    size_t count = 1;
    int long_axes = 0;
    for (int axis = 0; axis < form->rank; axis++) {
        count *= (size_t)form->dims[axis];
        long_axes += form->dims[axis] > 1;
    }
    if (form->dtype > SHL_I64 || form->varies || form->is_text || long_axes > 1 ||
        form->route == SHL_ROUTE_SHARDS)
        return SHL_FAIL(error, SHL_ERR_DATA, "it must be one row of whole numbers");
    return store->format->read_integers
               ? store->format->read_integers(store, count, table, error)
               : shl_stored_array_read(array, store, NULL, SHL_I64, table, error);
}

static shl_status make_offsets(const shl_flat *flat, const shl_bytes *table, int64_t total,
                               shl_stored_array *array, shl_error *error) {
    const int64_t *entries = (const int64_t *)table->data;
    size_t count = table->size / sizeof *entries, first = !flat->has_lengths;
    if (first && (count == 0 || entries[0] != 0))
        return SHL_FAIL(
            error, SHL_ERR_DATA,
            "offsets must start with 0; if these are lengths, name them as \"lengths\"");
    int64_t end = 0;
    array->offsets.size = 0;
    shl_bytes_put_u64(&array->offsets, 0);
    for (size_t i = first; i < count; i++) {
        if (flat->has_lengths ? entries[i] < 0 || entries[i] > total - end
                              : entries[i] < end || entries[i] > total)
            return SHL_FAIL(
                error, SHL_ERR_DATA,
                "sample %zu starts at %" PRId64 " and has the %s %" PRId64
                ", in an array of %" PRId64 "; mend the table, which may have overflowed its type",
                i - first, end, flat->has_lengths ? "length" : "end", entries[i], total);
        end = flat->has_lengths ? end + entries[i] : entries[i];
        shl_bytes_put_u64(&array->offsets, (uint64_t)end);
    }
    if (end != total)
        return SHL_FAIL(
            error, SHL_ERR_DATA,
            "its last sample ends at %" PRId64 ", but the array at %" PRId64
            "; %s\"along\" names another axis",
            end, total,
            flat->has_lengths ? "" : "offsets need one entry more than there are samples, and ");
    return array->offsets.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

static shl_status find_flat(shl_store *store, const shl_wanted *wanted, const shl_flat *flat,
                            shl_bytes *table, shl_stored_array *array, shl_error *error) {
    shl_wanted form_only = *wanted;
    form_only.is_form_only = true;
    SHL_TRY(shl_store_find(store, &form_only, array, error));
    SHL_TRY(SHL_WITHIN(
        read_table(store, &(shl_wanted){wanted->group, flat->table}, array, table, error), error,
        "its table %s: ", flat->table));
    SHL_TRY(shl_store_find(store, wanted, array, error));
    const shl_form *form = &array->form;
    if (flat->axis < -form->file_rank || flat->axis >= form->file_rank || form->varies ||
        form->route == SHL_ROUTE_SHARDS)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "it has no axis %d of numbers for a table to divide", flat->axis);
    array->flat_axis = (flat->axis + form->file_rank) % form->file_rank;
    return SHL_WITHIN(make_offsets(flat, table, form->dims[array->flat_axis], array, error), error,
                      "its table %s: ", flat->table);
}

shl_status shl_store_find_flat(shl_store *store, const shl_wanted *wanted, const shl_flat *flat,
                               shl_stored_array *array, shl_error *error) {
    shl_bytes table = {0};
    shl_status status = flat->table ? find_flat(store, wanted, flat, &table, array, error)
                                    : shl_store_find(store, wanted, array, error);
    shl_bytes_free(&table);
    if (status != SHL_OK || array->offsets.size == 0)
        return status;
    const uint64_t *offsets = (const uint64_t *)array->offsets.data;
    for (size_t i = 1; i < array->offsets.size / sizeof *offsets; i++)
        array->longest = SHL_MAX(array->longest, offsets[i] - offsets[i - 1]);
    array->hash = shl_hash_more(array->hash, offsets, array->offsets.size);
    return array->form.rank + 2 < SHL_MAX_RANK
               ? SHL_OK
               : SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "it has too many axes for a table");
}
